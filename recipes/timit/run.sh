#!/usr/bin/env bash
# The recipe on timit-sample. Add --corpus PATH for your own copy; every option of ../../run.sh works.
exec "$(dirname -- "$0")/../../run.sh" --corpus timit-sample "$@"
