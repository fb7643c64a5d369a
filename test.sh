#!/usr/bin/env bash
# Installs what the tests need, and runs them. Any arguments go to pytest.
set -euo pipefail
cd -- "$(dirname -- "$0")"
. ./path.sh

if ! "$ASRDNN_PYTHON" -c 'import build, hypothesis, mypy, xdist' 2>/dev/null; then
  if [ "$ASRDNN_PYTHON" != "$ASRDNN_ROOT/.venv/bin/python" ]; then
    echo "error: this environment lacks the test tools: $ASRDNN_PYTHON -m pip install -e '.[languages,dev]'" >&2
    exit 1
  fi
  "$ASRDNN_PYTHON" -m pip install -q -c constraints.txt -e '.[languages,dev]'
fi
exec "$ASRDNN_PYTHON" -m pytest -n auto --maxprocesses 8 "$@"
