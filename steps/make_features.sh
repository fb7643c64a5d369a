#!/usr/bin/env bash
# The features of one data directory.
#   make_features.sh [--nj N] [--copies] DATA FEATS
# --help lists the options, and asrdnn/steps/make_features.py does the work.
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/launch.sh"
export ASRDNN_JOBS_CMD=$feature_cmd OPENBLAS_NUM_THREADS=1  # the jobs share the cores
run_step local make-features "$@"
