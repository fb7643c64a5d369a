"""The wheel, `asrdnn init`, and how `run.sh` finds its Python."""

import runpy
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import made
import pytest
from made import ROOT, run

from asrdnn import __version__
from asrdnn.compiled import compiled


def test_the_wheel_runs_outside_the_checkout_and_so_does_an_edited_copy(corpus, work, tmp_path):
    source = tmp_path / "source"
    for name in run(["git", "ls-files"], cwd=ROOT).stdout.splitlines():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, source / name)
    run([sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source])
    shutil.rmtree(source)
    venv.create(tmp_path / "env", symlinks=True)
    python, (wheel,) = tmp_path / "env/bin/python", tmp_path.glob(f"asrdnn-{__version__}-*.whl")
    run(
        [
            sys.executable,
            "-m",
            "pip",
            "--python",
            python,
            "install",
            "--no-compile",
            "--no-deps",
            wheel,
        ]
    )
    # The libraries are borrowed. Their folder's own .pth files, which lead here, are not read.
    (packages,) = (tmp_path / "env/lib").glob("*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    outside = ["env", "-u", "ASRDNN_PYTHON", "-u", "ASRDNN_ROOT", "-u", "PYTHONPATH"]
    found = run([*outside, python, "-c", "import asrdnn; print(asrdnn.__file__)"], cwd=tmp_path)
    assert Path(found.stdout).is_relative_to(packages)

    asrdnn, options = tmp_path / "env/bin/asrdnn", made.recipe_command(corpus, "new")[1:]
    run([*outside, asrdnn, "run", *options, "--stop-stage", "0"], cwd=tmp_path)
    assert list((tmp_path / "new").rglob("wav.scp"))
    run([*outside, asrdnn, "init", "my recipe"], cwd=tmp_path)
    script = tmp_path / "my recipe/run.sh"
    script.write_text(script.read_text() + 'echo "my own stage, on $exp"\n')
    done = run([*outside, script, "--work", work, "--exp", "e", "--stage", "7"], cwd=tmp_path)
    assert f"my own stage, on {tmp_path}/work/exp/e" in done.stdout
    assert "%PER" in done.stdout


def test_kernels_run_where_no_folder_can_be_written_in(monkeypatch):
    def read_only(*_, **__):
        raise PermissionError

    def doubled(number):
        return 2 * number

    monkeypatch.setattr("os.makedirs", read_only)  # permissions would not hold root back
    assert compiled(doubled)(21) == 42


def test_too_old_a_python_is_named(tmp_path):
    for name in ("run.sh", "path.sh"):
        shutil.copy(ROOT / name, tmp_path)
    for name in ("bash", "dirname"):
        (tmp_path / name).symlink_to(shutil.which(name))
    (tmp_path / "python3").write_text('#!/bin/sh\n[ "$1" = -V ] && echo Python 3.8.10\nexit 1\n')
    (tmp_path / "python3").chmod(0o755)
    done = run([tmp_path / "run.sh"], 1, PATH=str(tmp_path), ASRDNN_PYTHON="")
    assert "3.11.4 to 3.13, and python3 is Python 3.8.10" in done.stderr


def test_an_install_that_did_not_finish_is_begun_again(tmp_path, monkeypatch):
    def without_pip(command, **options):
        return really_run(command + ["--without-pip"] * ("venv" in command), **options)

    really_run = subprocess.run
    monkeypatch.setattr("subprocess.run", without_pip)
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv/half unpacked").touch()
    (tmp_path / "constraints.txt").touch()
    (tmp_path / "pyproject.toml").touch()
    with pytest.raises(SystemExit, match="Run again to retry"):
        runpy.run_path(ROOT / "steps/install.py")["main"](tmp_path)
    assert not (tmp_path / ".venv/half unpacked").exists()
    assert not (tmp_path / ".venv/finished").exists()


def test_the_install_locks_a_file_that_is_open_for_writing_as_nfs_demands(tmp_path, monkeypatch):
    def lock(file, _):
        raise SystemExit(f"writable: {file.writable()}")

    for name in ("constraints.txt", "pyproject.toml"):
        (tmp_path / name).touch()
    monkeypatch.setattr("fcntl.flock", lock)
    with pytest.raises(SystemExit, match="writable: True"):
        runpy.run_path(ROOT / "steps/install.py")["main"](tmp_path)


@pytest.mark.parametrize(
    ("machine", "version", "message"),
    [("x86_64", "15.1", "Intel Macs"), ("arm64", "13.6", "need macOS 14.*--prefer-binary")],
)
def test_a_mac_without_a_torch_is_told_so(tmp_path, monkeypatch, machine, version, message):
    (tmp_path / "constraints.txt").touch()
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    monkeypatch.setattr("platform.machine", lambda: machine)
    monkeypatch.setattr("platform.mac_ver", lambda: (version, (), machine))
    with pytest.raises(SystemExit, match=message):
        runpy.run_path(ROOT / "steps/install.py")["main"](tmp_path)
