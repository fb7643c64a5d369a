#!/usr/bin/env bash
# For normalise.cmvn=fmllr: the model that adapts features to a speaker. It joins the files in CMVN.
#   train_fmllr.sh FEATS ALI CMVN
# --help lists the options, and asrdnn/steps/train_fmllr.py does the work.
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/launch.sh"
run_step local train-fmllr "$@"
