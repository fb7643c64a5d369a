#!/usr/bin/env bash
# The recipe on mini-librispeech. Add --corpus PATH for your own copy; every option of ../../run.sh works.
root=$(dirname -- "$0")/../..
if [ . -ef "$(dirname -- "$0")" ]; then  # the RESULTS.md in this folder is not a run's
  set -- --work "$root" "$@"
fi
exec "$root/run.sh" --corpus mini-librispeech "$@"
