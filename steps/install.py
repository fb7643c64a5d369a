"""Create `.venv` with the tested versions, or finish an install that was cut short.

Usage: install.py CHECKOUT. It runs before anything is installed, so it uses no library.
"""

import fcntl
import hashlib
import subprocess
import sys
from pathlib import Path


def main(root: Path) -> None:
    venv, constraints = root / ".venv", root / "constraints.txt"
    if not constraints.exists():
        sys.exit("error: set ASRDNN_PYTHON to a Python that has asrdnn")
    python, finished = venv / "bin" / "python", venv / "finished"
    # The path counts too: an editable install does not survive a move.
    wanted = hashlib.sha256(
        bytes(root.resolve()) + constraints.read_bytes() + (root / "pyproject.toml").read_bytes()
    ).hexdigest()
    with constraints.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if python.exists() and finished.exists() and finished.read_text() == wanted:
            return
        print(f"installing asrdnn into {venv}; this takes a few minutes, once", file=sys.stderr)
        # pip cannot tell a package that was half unpacked from a whole one, so start clean.
        create = [sys.executable, "-m", "venv", "--clear", str(venv)]
        install = [
            str(python),
            "-m",
            "pip",
            "install",
            "-q",
            "-c",
            constraints.name,
            "-e",
            ".[demo]",
        ]
        for command in (create, install):
            if subprocess.run(command, cwd=root, stdout=sys.stderr).returncode:
                sys.exit("error: the install failed, for the reason above. Run again to retry.")
        finished.write_text(wanted)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except KeyboardInterrupt:
        sys.exit("interrupted: run again to install")
