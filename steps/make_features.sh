#!/usr/bin/env bash
# Computes features in --nj jobs, then merges them into one archive for each set.
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/launch.sh"
step_options 1_features "DATA FEATS" "$@"

shards=$(dirname -- "$config")/.shards
rm -rf -- "$shards"
trap 'rm -rf -- "$shards"' EXIT

# A job with no utterance would only cost its start.
utterances=$(wc -l <"${folders[0]}/train/utt2spk")
nj=$((nj < utterances ? nj : utterances))

pids=()
for ((job = 1; job <= nj; job++)); do
  OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
    run_stage "$feature_cmd" features --shards "$shards" --shard "$job" "$nj" "${folders[@]}" &
  pids+=($!)
done
status=0
for pid in "${pids[@]}"; do
  wait "$pid" || status=$?
done
[ "$status" -eq 0 ] || exit "$status"
run_stage local features --shards "$shards" "${folders[@]}"
