#!/usr/bin/env bash
# Decodes dev and test with the model in EXP, into EXP/decode_{dev,test}.
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/launch.sh"
step_options 6_decode "DATA FEATS CMVN EXP" "$@"

run_stage "$train_cmd" decode "${folders[@]}" "${folders[3]}"
