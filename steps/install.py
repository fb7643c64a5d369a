"""Create `.venv` with the tested versions, or finish an install that was cut short.

Usage: install.py CHECKOUT. It runs before anything is installed, so it uses no library.
"""

import fcntl
import hashlib
import platform
import subprocess
import sys
from pathlib import Path


def why_not_installable() -> str | None:
    if platform.system() != "Darwin":
        return None
    if platform.machine() != "arm64":
        return (
            "torch is not built for Intel Macs. On Apple silicon, use a Python for arm64. "
            "On an Intel Mac, run asrdnn in a Linux container"
        )
    if int(platform.mac_ver()[0].partition(".")[0]) < 14:
        return (
            "the tested torch and av need macOS 14. Upgrade macOS, or take older ones: run "
            "`pip install --prefer-binary '.[languages]'` in an environment of your own"
        )
    return None


def main(root: Path) -> None:
    venv, constraints = root / ".venv", root / "constraints.txt"
    if not constraints.exists():
        sys.exit("error: set ASRDNN_PYTHON to a Python that has asrdnn")
    if reason := why_not_installable():
        sys.exit(f"error: {reason}.")
    python, finished = venv / "bin" / "python", venv / "finished"
    # The path counts too: an editable install does not survive a move.
    wanted = hashlib.sha256(
        bytes(root.resolve()) + constraints.read_bytes() + (root / "pyproject.toml").read_bytes()
    ).hexdigest()

    def is_installed() -> bool:
        return python.exists() and finished.exists() and finished.read_text() == wanted

    if is_installed():  # the folder may then be read-only
        return
    # NFS locks only a file that is open for writing.
    with (root / ".venv.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if is_installed():
            return
        print(f"installing asrdnn into {venv}; this takes a few minutes, once", file=sys.stderr)
        # pip cannot tell a package that was half unpacked from a whole one, so start clean.
        create = [sys.executable, "-m", "venv", "--clear", str(venv)]
        pip = [str(python), "-m", "pip"]
        install = [*pip, "install", "-q", "-c", constraints.name, "-e", ".[languages]"]
        for command in (create, install):
            if subprocess.run(command, cwd=root, stdout=sys.stderr).returncode:
                sys.exit("error: the install failed, for the reason above. Run again to retry.")
        finished.write_text(wanted)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except KeyboardInterrupt:
        sys.exit("interrupted: run again to install")
