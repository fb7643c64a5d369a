#!/usr/bin/env bash
# Stage 0, for TIMIT, LibriSpeech, Kaldi data directories or a folder of recordings.
# The config names the corpus, and its files tell which kind it is (asrdnn/corpus/kinds.py).
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/../steps/launch.sh"
step_options 0_prepare "DATA" "$@"

run_stage local prepare "${folders[@]}"
