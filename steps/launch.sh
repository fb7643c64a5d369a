# shellcheck shell=bash disable=SC2034
# Sourced by every step: its options, and running a job where conf/cmd.sh says.
set -euo pipefail
here=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=path.sh
. "$here/../path.sh"
# shellcheck source=conf/cmd.sh
. "$ASRDNN_ROOT/conf/cmd.sh"
if [ -n "${ASRDNN_IN_STUDY:-}" ]; then
  feature_cmd=local train_cmd=local
fi
asrdnn=("$ASRDNN_PYTHON" -P -m asrdnn)

# step_options LOG_NAME "FOLDER NAMES" "$@": sets $config, $nj, $log and the array $folders.
step_options() {
  local log_name=$1 names
  read -r -a names <<<"$2"
  shift 2
  config='' nj=1
  while [ $# -gt 1 ]; do
    case $1 in
      --config) config=$2 ;;
      --nj) nj=$2 ;;
      *) break ;;
    esac
    shift 2
  done
  if [ -z "$config" ] || [ $# -ne ${#names[@]} ]; then
    echo "usage: $0 --config EXP/config.yaml ${names[*]}" >&2
    exit 2
  fi
  folders=("$@")
  log=$(dirname -- "$config")/log/$log_name.log
}

# launch WHERE LOG COMMAND...
launch() {
  local where job_log=$2 status=0
  read -r -a where <<<"$1"
  shift 2
  case ${where[0]:-} in
    local) "$@" || status=$? ;;
    slurm)
      where[0]=--quit-on-interrupt
      srun --quiet --ntasks=1 --job-name=asrdnn "${where[@]}" "$@" </dev/null || status=$?
      ;;
    *)
      echo "error: conf/cmd.sh: '${where[0]:-}' is neither local nor slurm" >&2
      return 2
      ;;
  esac
  if [ "$status" -ne 0 ] && [ "$status" -ne 130 ]; then
    { echo "the job ended with status $status" >>"$job_log"; } 2>/dev/null || true
    echo "the job failed with status $status; its log is $job_log" >&2
  fi
  return "$status"
}

# run_stage WHERE NAME ARGUMENTS...
run_stage() {
  launch "$1" "$log" "${asrdnn[@]}" stage --config "$config" --log "$log" "${@:2}"
}
