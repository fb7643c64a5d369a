#!/usr/bin/env bash
# Decodes a data directory into hypotheses and their times.
#   decode.sh [--nj N] [--lm ARPA] [--lexicon FILE] MODEL DATA OUT
# --help lists the options, and asrdnn/steps/decode.py does the work.
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/launch.sh"
run_search decode "$@"
