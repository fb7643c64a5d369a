#!/usr/bin/env bash
# The recipe: from a corpus to a phone error rate. ./run.sh --help lists the options.
set -euo pipefail
root=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
. "$root/path.sh"

# Checks the options, locks the experiment and works out which stages are due.
# Sets $config, $nj, $exp and the folders that experiments share:
# $data, $feats, $cmvn, $ali and $stack.
. "$root/steps/begin.sh"

if stage 0 "prepare: data directories, phone tables, phone bigram"; then
  "$root/local/prepare_data.sh" --config "$config" "$data"
fi

if stage 1 "features: log-mel filterbanks with deltas"; then
  "$root/steps/make_features.sh" --config "$config" --nj "$nj" "$data" "$feats"
fi

if stage 2 "normalise: CMVN and splicing"; then
  "$root/steps/compute_cmvn.sh" --config "$config" "$data" "$feats" "$cmvn"
fi

if stage 3 "align: one HMM state a frame"; then
  "$root/steps/align.sh" --config "$config" "$data" "$feats" "$ali"
fi

if stage 4 "pretrain: RBMs or auto-encoders"; then
  "$root/steps/pretrain.sh" --config "$config" "$data" "$feats" "$cmvn" "$stack"
fi

if stage 5 "finetune: the acoustic model"; then
  "$root/steps/finetune.sh" --config "$config" "$data" "$feats" "$cmvn" "$ali" "$stack" "$exp"
fi

if stage 6 "decode: Viterbi, with weights tuned on dev"; then
  "$root/steps/decode.sh" --config "$config" "$data" "$feats" "$cmvn" "$exp"
fi

if stage 7 "score: phone error rates"; then
  "$root/steps/score.sh" --config "$config" "$data" "$exp"
fi
