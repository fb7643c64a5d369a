#!/usr/bin/env bash
# The mean and variance of the training features, and of each speaker's.
#   compute_cmvn.sh FEATS CMVN
# --help lists the options, and asrdnn/steps/compute_cmvn.py does the work.
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/launch.sh"
run_step local compute-cmvn "$@"
