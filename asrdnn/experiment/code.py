"""The code that made a result, and the difference between an edit and an upgrade.

Within one release, any change to the code that a step used is an edit, and outdates the step.
A record of another release is taken over: from then on it is held against this release's code.
"""

import base64
import hashlib
import re
import subprocess
import sys
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import metadata
from pathlib import Path

from asrdnn import __version__
from asrdnn.filenames import ADAPTER, TENSORS
from asrdnn.fingerprints import Fingerprint, digest_of
from asrdnn.layout import PACKAGE, recipe_root
from asrdnn.reachability import Sources, code_of, module_name, package_sources, reached_from

# In git's log of how HEAD has moved: a pull, or its second half done by hand.
_PULLS = "^pull|^(merge|rebase|reset|checkout).*(origin/|upstream/|FETCH_HEAD)"


@dataclass(frozen=True)
class Code:
    step: str
    unused: str = ""  # packages that the step can reach, but not with its inputs and settings
    release: str = ""
    modules: dict[str, str] = field(default_factory=dict)  # a digest of the part that was used
    script: str = ""  # the path of the step's own script
    script_digest: str = ""
    inherited: bool = False  # it was really made by other code, before an upgrade

    @classmethod
    def unknown(
        cls, step: str, inputs: Mapping[str, Fingerprint], settings: Mapping[str, object]
    ) -> "Code":
        """That of a release which did not record its code."""
        has_model = any(role.endswith(TENSORS) for role in inputs)
        if step in ("compute_cmvn", "align", "train_fmllr") and not has_model:
            return cls(step, "asrdnn.nnet")  # they run no network, but for one that they are given
        if step not in ("pretrain", "finetune"):
            return cls(step)
        # Training aligns only to adapt to speakers, and decodes only for sMBR.
        adapts = any(role.endswith(ADAPTER) and file.sha256 for role, file in inputs.items())
        used = {
            "asrdnn.alignment": adapts,
            "asrdnn.nnet.smbr": settings.get("finetune.smbr_epochs"),
        }
        return cls(step, " ".join(name for name in used if not used[name]))

    def as_it_is_now(self) -> "Code":
        modules = code_of(f"asrdnn.steps.{self.step}", self.unused)
        return Code(self.step, self.unused, _release(), modules, *_script_of(self.step))

    def within(self, loaded: Collection[str]) -> "Code":
        """A module that no process of the step has loaded was not used."""
        used = {k: v for k, v in self.modules.items() if k.partition(":")[0] in loaded}
        return replace(self, modules=used)

    def taken_over(self) -> "Code":
        """As a record of this release. What was edited before it was first seen still counts."""
        if self.release == _release():
            return self
        new = self.as_it_is_now()
        if self.script:
            new = replace(new, script=self.script, script_digest=_digest(self.script))
        if self.modules and self.modules.items() <= new.modules.items():
            modules = self.modules
        else:
            shipped = _shipped_code(self.step, self.unused)
            modules = {
                name: digest if self.modules.get(name) == digest else shipped.get(name, digest)
                for name, digest in new.modules.items()
            }
        same = (modules, new.script_digest) == (self.modules, self.script_digest)
        return replace(new, modules=modules, inherited=self.inherited or not same)

    def in_this_recipe(self) -> "Code":
        """Another copy of the recipe, such as a newer one, may have come to use the result."""
        own, (script, digest) = self.taken_over(), _script_of(self.step)
        inherited = own.inherited or digest != own.script_digest
        return replace(own, script=script, script_digest=digest, inherited=inherited)

    def edited(self) -> str | None:
        """The first file in which code that the step used has been edited since."""
        own, now = self.taken_over(), self.as_it_is_now().modules
        # A module that is no longer reached is blamed last, since the edit was in another.
        for name in sorted(own.modules, key=lambda name: name not in now):
            if now.get(name) != own.modules[name]:
                return name.partition(":")[0].replace(".", "/") + ".py"
        return own.script if _digest(own.script) not in ("", own.script_digest) else None

    def is_todays(self) -> bool:
        """Whether running the step now would use the very code that made the result."""
        return not (self.edited() or self.in_this_recipe().inherited)


def _script_of(step: str) -> tuple[str, str]:
    path = str(recipe_root() / ("local" if step == "prepare_data" else "steps") / f"{step}.sh")
    return path, _digest(path)


def _digest(script: str) -> str:
    """Of a shell script's words, without its comments. Empty if it is not there."""
    try:
        text = Path(script).read_text("utf-8", "replace")
    except OSError:
        return ""
    return digest_of(re.sub(r"(?m)(^|\s)#.*", "", text).split())[:16]


def _git(*arguments: str) -> bytes:
    """Nothing, unless the package lies in a clone and the command succeeds."""
    if (PACKAGE.parent / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "--no-optional-locks", "-C", str(PACKAGE.parent), *arguments]
            return subprocess.run(command, capture_output=True, check=True).stdout
    return b""


@cache
def _last_pull() -> str:
    return _git("reflog", "-1", "-E", f"--grep-reflog={_PULLS}", "--format=%H").decode().strip()


def _installed() -> list[metadata.Distribution]:
    return list(map(metadata.PathDistribution, PACKAGE.parent.glob("asrdnn-*.dist-info")))


@cache
def _release() -> str:
    """It changes with the version, with `git pull`, and with pip's install of another commit."""
    origins = "".join(each.read_text("direct_url.json") or "" for each in _installed())
    commit = _last_pull() or "".join(re.findall(r'"commit_id": "(\w+)"', origins))
    # Each Python has its own syntax trees, and so its own digests.
    return f"{__version__} {commit[:12] or '-'} python{sys.version_info[0]}.{sys.version_info[1]}"


@cache
def _before_edits() -> Sources:
    """The modules that differ from what git or pip put there, each with its text at that time."""
    commit = _last_pull() or "HEAD"
    changed = _git("diff", "--name-only", "-z", commit, "--", f"{PACKAGE.name}/*.py").decode()
    found = {
        module_name(PACKAGE.parent / path): _git("show", f"{commit}:{path}")
        for path in changed.split("\0")[:-1]
    }
    for file in (file for each in _installed() for file in each.files or ()):
        if file.hash and file.suffix == ".py" and file.parts[0] == PACKAGE.name:
            name = module_name(PACKAGE.parent / file)
            source = package_sources().get(name, b"")
            now = base64.urlsafe_b64encode(hashlib.new(file.hash.mode, source).digest())
            if now.decode().rstrip("=") != file.hash.value:
                found[name] = source + b"\nedited()"  # pip keeps no text, so any part may differ
    # Where the version itself differs, another release was copied over these files.
    return {} if "asrdnn" in found and __version__.encode() not in found["asrdnn"] else found


@cache
def _shipped_code(step: str, unused: str) -> dict[str, str]:
    if not _before_edits():
        return {}
    return reached_from(f"asrdnn.steps.{step}", {**package_sources(), **_before_edits()}, unused)
