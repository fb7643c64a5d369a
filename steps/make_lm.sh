#!/usr/bin/env bash
# The phone language model, as OUT/lm.arpa.
#   make_lm.sh [--model MODEL] DATA OUT
# --help lists the options, and asrdnn/steps/make_lm.py does the work.
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/launch.sh"
run_step local make-lm "$@"
