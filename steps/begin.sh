# shellcheck shell=bash disable=SC2034
# Sourced by run.sh. The first time through, it hands the options to `asrdnn run`, which checks
# them, holds the experiment's lock, and starts run.sh again with the plan in the environment.
if [ -z "${ASRDNN_DUE:-}" ]; then
  ASRDNN_SCRIPT=$0 exec "$ASRDNN_PYTHON" -P -m asrdnn run "$@"
fi

data=$ASRDNN_PREPARE_DIR
feats=$ASRDNN_FEATURES_DIR
cmvn=$ASRDNN_NORMALISE_DIR
ali=$ASRDNN_ALIGN_DIR
stack=$ASRDNN_PRETRAIN_DIR
exp=$ASRDNN_FINETUNE_DIR
config=$exp/config.yaml
nj=$ASRDNN_NJ

# stage N TITLE: true, after printing the title, if stage N is due.
stage() {
  case " $ASRDNN_DUE " in
    *" $1 "*) echo "$(date '+%H:%M:%S') stage $1, $2" >&2 ;;
    *) return 1 ;;
  esac
}
