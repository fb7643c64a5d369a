#!/usr/bin/env bash
# Pre-trains the hidden layers, one after another.
#   pretrain.sh FEATS CMVN STACK
# --help lists the options, and asrdnn/steps/pretrain.py does the work.
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/launch.sh"
run_step "$train_cmd" pretrain "$@"
