#!/usr/bin/env bash
# Finds the decoding weights with the fewest errors on DATA.
#   tune.sh [--nj N] [--lm ARPA] [--lexicon FILE] [--update-model] MODEL DATA OUT
# --help lists the options, and asrdnn/steps/tune.py does the work.
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/launch.sh"
run_search tune "$@"
