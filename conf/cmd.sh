# shellcheck shell=bash disable=SC2034
# Where jobs run. Each value is `local`, or `slurm` followed by options for srun:
#   train_cmd="slurm --partition=gpu --gres=gpu:1 --mem=16G"
# Every machine must see this folder, its Python and the work directory under the same paths.

feature_cmd=${ASRDNN_FEATURE_CMD:-local}  # each of the --nj feature jobs
align_cmd=${ASRDNN_ALIGN_CMD:-local}      # each of the --nj jobs that align transcripts
train_cmd=${ASRDNN_TRAIN_CMD:-local}      # stages 4 and 5, and stage 6 if decode_cmd is local
decode_cmd=${ASRDNN_DECODE_CMD:-local}    # each of the --nj jobs that decode
study_cmd=${ASRDNN_STUDY_CMD:-local}      # each run of a study; its stages then run in place

# Options for torchrun, to fine-tune a convolutional model in several processes:
#   torchrun_options="--standalone --nproc-per-node=4"
torchrun_options=${ASRDNN_TORCHRUN_OPTIONS:-}
