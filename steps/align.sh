#!/usr/bin/env bash
# One state a frame: from phone times, a flat start, a trained model or an import.
#   align.sh [--nj N] [--model MODEL] [--like ALI] DATA FEATS ALI
# --help lists the options, and asrdnn/steps/align.py does the work.
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/launch.sh"
export ASRDNN_JOBS_CMD=${align_cmd:-local}
run_step local align "$@"
