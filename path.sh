# shellcheck shell=bash
# Sets ASRDNN_PYTHON to a Python that has asrdnn. The first of these is used:
#   1. ASRDNN_PYTHON, if it is set;
#   2. the Python that made this copy with `asrdnn init`;
#   3. python3, if it has asrdnn already;
#   4. .venv in this folder, which is created or repaired when it has to be.
ASRDNN_ROOT=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)

asrdnn_is_in() {
  "$1" -P -c 'import importlib.util as u, sys; sys.exit(not u.find_spec("asrdnn"))' 2>/dev/null
}

asrdnn_install() {
  local python
  for python in python3 python3.13 python3.12 python3.11; do
    if "$python" -c 'import sys; sys.exit(not (3, 11, 4) <= sys.version_info < (3, 14))' 2>/dev/null; then
      "$python" "$ASRDNN_ROOT/steps/install.py" "$ASRDNN_ROOT"
      return
    fi
  done
  echo "error: asrdnn needs Python 3.11.4 to 3.13, and python3 is $(python3 -V 2>&1)." \
    "Install one of those, or put it first on PATH." >&2
  return 1
}

if [ -z "${ASRDNN_RUN:-}" ]; then  # inside a run, it has been found already
  if [ -z "${ASRDNN_PYTHON:-}" ] && [ -f "$ASRDNN_ROOT/.python" ]; then
    ASRDNN_PYTHON=$(cat "$ASRDNN_ROOT/.python")
  fi
  if [ -n "${ASRDNN_PYTHON:-}" ]; then
    asrdnn_is_in "$ASRDNN_PYTHON" || {
      echo "error: $ASRDNN_PYTHON has no asrdnn. Set ASRDNN_PYTHON to a Python that has." >&2
      return 1
    }
  elif [ "$(command -v python3)" != "$ASRDNN_ROOT/.venv/bin/python3" ] && asrdnn_is_in python3; then
    ASRDNN_PYTHON=$(command -v python3)
  else
    asrdnn_install || return 1
    ASRDNN_PYTHON=$ASRDNN_ROOT/.venv/bin/python
  fi
fi
export ASRDNN_ROOT ASRDNN_PYTHON
