#!/usr/bin/env bash
# Rebuilds the ready model for any language, and leaves it in WORK/multilingual.
#   recipes/multilingual/run.sh TRAIN_CLEAN_5 WORK
set -euo pipefail
name=multilingual
root=$(CDPATH='' cd -- "$(dirname -- "$0")/../.." && pwd)
. "$root/recipes/ready.sh"
touch "$2/$name/any_language"
touch "$out/any_language"  # so that `align` reads its texts and lexicons as IPA
