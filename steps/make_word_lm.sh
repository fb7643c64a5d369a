#!/usr/bin/env bash
# A word language model from a text, as OUT/words.arpa.
#   make_word_lm.sh [--order N] TEXT OUT
# --help lists the options, and asrdnn/steps/make_word_lm.py does the work.
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/launch.sh"
run_step local make-word-lm "$@"
