#!/usr/bin/env bash
# Trains the acoustic model on the alignments.
#   finetune.sh [--stack STACK] [--dev-feats FEATS --dev-ali ALI] FEATS CMVN ALI MODEL
# --help lists the options, and asrdnn/steps/finetune.py does the work.
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/launch.sh"
# glibc would give each step's tensors back to the system, which must then clear them again.
export MALLOC_MMAP_THRESHOLD_=$((1 << 25)) MALLOC_TRIM_THRESHOLD_=$((1 << 30))
if [ -n "$torchrun_options" ]; then
  read -r -a options <<<"$torchrun_options"
  command=("$ASRDNN_PYTHON" -P -m torch.distributed.run "${options[@]}" --no-python -- "${asrdnn[@]}")
fi
run_step "$train_cmd" finetune "$@"
