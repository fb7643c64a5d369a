#!/usr/bin/env bash
# Trains the acoustic model on the alignments.
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/launch.sh"
step_options 5_finetune "DATA FEATS CMVN ALI STACK EXP" "$@"

if [ -n "$torchrun_options" ]; then
  read -r -a options <<<"$torchrun_options"
  asrdnn=("$ASRDNN_PYTHON" -P -m torch.distributed.run "${options[@]}" --no-python -- "${asrdnn[@]}")
fi
run_stage "$train_cmd" finetune "${folders[@]}"
