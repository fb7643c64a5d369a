# shellcheck shell=bash disable=SC2034
# Where jobs run. Each value is `local`, or `slurm` followed by options for srun:
#   train_cmd="slurm --partition=gpu --gres=gpu:1 --mem=16G"
# Every machine must see this folder, its Python and the work directory under the same paths.

feature_cmd=${ASRDNN_FEATURE_CMD:-local}  # each of the --nj feature jobs
train_cmd=${ASRDNN_TRAIN_CMD:-local}      # stages 4, 5 and 6
study_cmd=${ASRDNN_STUDY_CMD:-local}      # each run of a study; its stages then run in place

# Options for torchrun, to fine-tune a convolutional model in several processes:
#   torchrun_options="--standalone --nproc-per-node=4"
torchrun_options=${ASRDNN_TORCHRUN_OPTIONS:-}
