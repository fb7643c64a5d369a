#!/usr/bin/env bash
# One state a frame: from phone times, from a flat start, or imported.
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/launch.sh"
step_options 3_align "DATA FEATS ALI" "$@"

run_stage local align "${folders[@]}"
