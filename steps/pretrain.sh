#!/usr/bin/env bash
# Pre-trains the hidden layers, one after another.
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/launch.sh"
step_options 4_pretrain "DATA FEATS CMVN STACK" "$@"

run_stage "$train_cmd" pretrain "${folders[@]}"
