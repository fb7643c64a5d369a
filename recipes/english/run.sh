#!/usr/bin/env bash
# Rebuilds the ready English model, and leaves it in WORK/english. See docs/ready.md.
#   recipes/english/run.sh TRAIN_CLEAN_5 WORK
set -euo pipefail
name=english
root=$(CDPATH='' cd -- "$(dirname -- "$0")/../.." && pwd)
. "$root/recipes/ready.sh"
