#!/usr/bin/env bash
# CMVN statistics of the training set and of each speaker.
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/launch.sh"
step_options 2_normalise "DATA FEATS CMVN" "$@"

run_stage local normalise "${folders[@]}"
