#!/usr/bin/env bash
# Scores the hypotheses in OUT, and writes OUT/per.
#   score.sh DATA OUT
# --help lists the options, and asrdnn/steps/score.py does the work.
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/launch.sh"
run_step local score "$@"
