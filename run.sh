#!/usr/bin/env bash
# The recipe: from a corpus to a phone error rate. ./run.sh --help lists the options.
# It runs from top to bottom, and a step that is up to date skips itself. See docs/editing.md.
set -euo pipefail
root=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
. "$root/path.sh"

# Checks the options and locks the experiment. Sets $exp, $config, $nj, $passes, $fmllr and $graph,
# and the folders that experiments share: $data, $feats, $cmvn, $ali and $stack.
. "$root/steps/begin.sh"
steps=$root/steps

if stage 0 "prepare: data directories and phone tables"; then
  "$root/local/prepare_data.sh" --config "$config" "$data"
fi

if stage 1 "features: log-mel filterbanks, or an encoder's outputs"; then
  "$steps/make_features.sh" --config "$config" --nj "$nj" --copies "$data/train" "$feats/train"
  for set in dev $(test_sets); do
    "$steps/make_features.sh" --config "$config" --nj "$nj" "$data/$set" "$feats/$set"
  done
fi

if stage 2 "normalise: CMVN and splicing"; then
  "$steps/compute_cmvn.sh" --config "$config" "$feats/train" "$cmvn"
fi

if stage 3 "align: one HMM state a frame"; then
  "$steps/align.sh" --config "$config" --nj "$nj" "$data/train" "$feats/train" "$ali/train"
  "$steps/align.sh" --config "$config" --nj "$nj" --like "$ali/train" \
    "$data/dev" "$feats/dev" "$ali/dev"
  if [ -n "$fmllr" ]; then  # normalise.cmvn: the features are adapted to each speaker
    "$steps/train_fmllr.sh" --config "$config" "$feats/train" "$ali/train" "$cmvn"
  fi
fi

if stage 4 "pretrain: RBMs or auto-encoders"; then
  "$steps/pretrain.sh" --config "$config" "$feats/train" "$cmvn" "$stack"
fi

if stage 5 "finetune: the acoustic model"; then
  for ((pass = 1; pass <= passes; pass++)); do  # align.passes: train a network, and realign with it
    "$steps/finetune.sh" --config "$config" --stack "$stack" --dev-feats "$feats/dev" \
      --dev-ali "$ali/dev" --to-align "$feats/train" "$cmvn" "$ali/train" "$exp/pass$pass"
    ali=$exp/pass$pass/ali
    "$steps/align.sh" --config "$config" --nj "$nj" --model "$exp/pass$pass" \
      "$data/train" "$feats/train" "$ali/train"
    "$steps/align.sh" --config "$config" --nj "$nj" --model "$exp/pass$pass" --like "$ali/train" \
      "$data/dev" "$feats/dev" "$ali/dev"
  done
  "$steps/finetune.sh" --config "$config" --stack "$stack" --dev-feats "$feats/dev" \
    --dev-ali "$ali/dev" "$feats/train" "$cmvn" "$ali/train" "$exp"
fi

if stage 6 "decode: Viterbi, with weights tuned on dev"; then
  "$steps/make_lm.sh" --config "$config" --model "$exp" "$data/train" "$exp"
  if [ -n "$graph" ]; then  # decode.word_lm: words are decoded too, with the model's own graph
    "$steps/make_graph.sh" --config "$config" --data "$data/train" "$exp" "$graph"
  fi
  "$steps/tune.sh" --config "$config" --nj "$nj" --update-model --feats "$feats/dev" \
    "$exp" "$data/dev" "$exp/decode_dev"
  for set in $(test_sets); do
    "$steps/decode.sh" --config "$config" --nj "$nj" --feats "$feats/$set" \
      "$exp" "$data/$set" "$exp/decode_$set"
  done
fi

if stage 7 "score: phone and word error rates"; then
  for set in dev $(test_sets); do
    "$steps/score.sh" --config "$config" "$data/$set" "$exp/decode_$set"
  done
fi
