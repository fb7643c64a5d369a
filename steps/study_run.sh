#!/usr/bin/env bash
# One run of a study, where conf/cmd.sh says.  Usage: study_run.sh LOG OPTIONS-OF-RUN.SH...
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/launch.sh"
log=$1
shift

if [ "$study_cmd" = local ]; then  # the runs share this machine's cores
  export OMP_NUM_THREADS=${OMP_NUM_THREADS:-$ASRDNN_STUDY_THREADS}
fi
side_by_side=1
# shellcheck disable=SC2094  # both only append
launch "$study_cmd" "$log" "$ASRDNN_ROOT/run.sh" "$@" >>"$log" 2>&1
