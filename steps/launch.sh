#!/usr/bin/env bash
# shellcheck disable=SC2034
# Sourced by every step, to run it where conf/cmd.sh says.
# As a command, it starts one job: launch.sh WHERE LOG COMMAND...
set -euo pipefail
here=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=path.sh
. "$here/../path.sh"
# shellcheck source=conf/cmd.sh
. "$ASRDNN_ROOT/conf/cmd.sh"
if [ -n "${ASRDNN_IN_STUDY:-}" ]; then
  feature_cmd=local align_cmd=local train_cmd=local decode_cmd=local
fi
asrdnn=("$ASRDNN_PYTHON" -P -m asrdnn)
command=("${asrdnn[@]}")
side_by_side=
needs_card=1

# launch WHERE LOG COMMAND...
launch() {
  local where job_log=$2 status=0
  read -r -a where <<<"$1"
  shift 2
  case ${where[0]:-} in
    local) "$@" || status=$? ;;
    slurm)
      where[0]=--quit-on-interrupt
      # Inside an allocation, one job would take all its processors, memory or cards, and the
      # others would wait.
      if [ -n "$side_by_side" ] && [ -n "${SLURM_JOB_ID:-}" ]; then
        [[ -z ${SLURM_MEM_PER_NODE:-} || ${where[*]} == *--mem* ]] || where+=(--mem=0)
        if [[ -z $needs_card && ! ${where[*]} =~ \ (--gres|--gpus|--tres|-G) ]]; then
          where+=(--gres=none)
          # srun would read these as options of its own.
          unset SLURM_GPUS SLURM_GPUS_PER_NODE SLURM_GPUS_PER_TASK SLURM_TRES_PER_TASK \
            SLURM_NTASKS_PER_GPU SLURM_CPUS_PER_GPU SLURM_MEM_PER_GPU SLURM_GPU_BIND
        fi
        where=(--exact --nodes=1 "${where[@]}")
      fi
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

# Inside run.sh, the process beside it can tell sooner than a new Python starts.
# is_up_to_date NAME ARGUMENTS...
is_up_to_date() {
  [ -n "${ASRDNN_RUN:-}" ] && [ -p /dev/fd/18 ] || return 1
  local question answer=''
  question=$(mktemp -d) && mkfifo "$question/answer" || return 1
  printf '%s\0' "$PWD" "${ASRDNN_FORCE:-}" "$@" >"$question/step"
  { (echo "$question" >&18) && read -r -t 3600 answer; } <>"$question/answer" 2>/dev/null || true
  rm -r -- "$question"
  [ "$answer" = yes ]
}

# run_step WHERE NAME ARGUMENTS...
run_step() {
  local place=$1 name=$2 said status=0
  shift 2
  if is_up_to_date "$name" "$@"; then
    return
  fi
  if [ "$place" = local ] && [ "${#command[@]}" -eq "${#asrdnn[@]}" ]; then
    exec "${asrdnn[@]}" step "$name" "$@"
  fi
  # A step that is up to date, or that refuses its arguments, must not wait in a queue.
  said=$("${asrdnn[@]}" step "$name" --check "$@") || status=$?
  if [ "$status" -ne 10 ]; then
    [ -z "$said" ] || echo "$said"
    return "$status"
  fi
  launch "$place" "$said" "${command[@]}" step "$name" "$@"
}

# A step that sends its jobs to a cluster waits for them here, and not in a job of its own.
# run_search NAME ARGUMENTS...
run_search() {
  export ASRDNN_JOBS_CMD=${decode_cmd:-local}
  if [ "$ASRDNN_JOBS_CMD" = local ]; then run_step "$train_cmd" "$@"; else run_step local "$@"; fi
}

if [ "${BASH_SOURCE[0]}" = "$0" ]; then
  side_by_side=1 needs_card=${ASRDNN_JOBS_NEED_CARD:-}
  launch "$@"
fi
