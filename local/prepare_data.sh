#!/usr/bin/env bash
# Data directories from a corpus of any kind. Its files tell which kind it is.
#   prepare_data.sh [CORPUS] DATA
# --help lists the options, and asrdnn/steps/prepare_data.py does the work.
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/../steps/launch.sh"
run_step local prepare-data "$@"
