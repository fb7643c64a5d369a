#!/usr/bin/env bash
# The recipe on mini-librispeech. Add --corpus PATH for your own copy; every option of ../../run.sh works.
exec "$(dirname -- "$0")/../../run.sh" --corpus mini-librispeech "$@"
