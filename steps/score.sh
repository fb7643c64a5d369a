#!/usr/bin/env bash
# Scores the hypotheses in EXP/decode_{dev,test}, and writes a PER file in each.
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/launch.sh"
step_options 7_score "DATA EXP" "$@"

run_stage local score "${folders[@]}" "${folders[1]}"
