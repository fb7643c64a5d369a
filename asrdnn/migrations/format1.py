"""An experiment as format 1 stored it: its folders, its records, and which of them hold."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from asrdnn.atomic import read_json
from asrdnn.errors import AsrdnnError
from asrdnn.experiment.directory import CONFIG_FILE, Experiment, recorded_settings
from asrdnn.fingerprints import Fingerprint, digest_of
from asrdnn.layout import recipe_root

KEPT = ".format1"  # for a record whose name the upgrade needs
_TRAINING = ("seed", "device", "precision", "model")
_KEYS = {
    "prepare": ("corpus", "data"),
    "features": ("features",),
    "normalise": ("normalise",),
    "align": ("align",),
    "pretrain": (*_TRAINING, "pretrain"),
    "finetune": (*_TRAINING, "finetune", "augment", "scarce"),
    "decode": ("decode",),
    "score": (),
}
# The stages whose folders each one took, in order. Its own came last.
_INPUTS = {
    "prepare": (),
    "features": ("prepare",),
    "normalise": ("prepare", "features"),
    "align": ("prepare", "features"),
    "pretrain": ("prepare", "features", "normalise"),
    "finetune": ("prepare", "features", "normalise", "align", "pretrain"),
    "decode": ("prepare", "features", "normalise", "finetune"),
    "score": ("prepare", "decode"),
}


def is_of_format1(experiment: Path) -> bool:
    """A saved config has every setting, so it tells which release saved it."""
    text = (experiment / CONFIG_FILE).read_bytes()
    return b"format_version" in text and b"lm_order" not in text


@dataclass(frozen=True)
class OldExperiment:
    experiment: Experiment

    def _settings(self, stage: str) -> dict[str, Any]:
        config, keys = self.experiment.config, _KEYS[stage]
        if stage == "pretrain" and config.pretrain.method == "none":
            keys = ("pretrain.method",)
        values = recorded_settings(config, self.experiment.work)
        return {k: v for k, v in values.items() if k in keys or k.partition(".")[0] in keys}

    @cached_property
    def folders(self) -> dict[str, Path]:
        experiment, folders = self.experiment, dict[str, Path]()
        for stage, inputs in _INPUTS.items():
            key = digest_of([self._settings(stage), [folders[name].name for name in inputs]])[:10]
            if stage == "prepare":
                folders[stage] = experiment.data.with_name(experiment.data.name[:-10] + key)
            elif stage in ("finetune", "decode", "score"):
                folders[stage] = experiment.folder
            else:
                folders[stage] = experiment.work / "store" / f"{stage}-{key}"
        return folders

    def record_file(self, stage: str) -> Path:
        path = self.folders[stage] / "records" / f"{stage}.json"
        return kept if (kept := path.with_suffix(KEPT)).exists() else path

    @cached_property
    def records(self) -> dict[str, dict[str, Any]]:
        found = {}
        for stage in _INPUTS:
            with suppress(AsrdnnError):
                found[stage] = read_json(self.record_file(stage))
        return found

    def _input_digests(self, stage: str) -> dict[str, str]:
        return {name: self.records.get(name, {}).get("digest", "") for name in _INPUTS[stage]}

    def _source_path(self, name: str) -> Path:
        if name.startswith("<recipes>/"):
            return recipe_root() / "recipes" / name.removeprefix("<recipes>/")
        return self.experiment.work / name

    def _holds(self, stage: str) -> bool:
        try:
            record = self.records[stage]
            files = {self._source_path(name): known for name, known in record["sources"].items()}
            files |= {
                self.folders[stage] / name: known for name, known in record["outputs"].items()
            }
            known = [Fingerprint(str(p), tuple(k["stat"]), k["sha256"]) for p, k in files.items()]
        except (KeyError, TypeError, AttributeError):
            return False
        for file in known:
            file.remember()
        read, now = record.get("inputs"), self._input_digests(stage)
        return (
            record.get("settings") == self._settings(stage)
            and isinstance(read, dict)
            and all(read.get(name) == now[name] for name in now.keys() - self.deleted)
            and not any(map(Fingerprint.changed, known))
        )

    @cached_property
    def deleted(self) -> set[str]:
        """Stages that are gone from `store/`, and that the corpus and the settings give again."""
        config = self.experiment.config
        imported = {"features": config.features.scp, "align": config.align.source}
        stored = ("features", "normalise", "align", "pretrain")
        return {stage for stage in stored if not (imported.get(stage) or self._is_there(stage))}

    def _is_there(self, stage: str) -> bool:
        outputs = self.records.get(stage, {}).get("outputs", ())
        return stage in self.records and all((self.folders[stage] / n).exists() for n in outputs)

    @cached_property
    def current(self) -> list[str]:
        """The stages that were up to date, and the deleted ones that those have read."""
        held = set(filter(self._holds, _INPUTS))
        held |= self.deleted & {name for stage in held for name in _INPUTS[stage]}
        stages: list[str] = []
        for stage, inputs in _INPUTS.items():
            if stage in held and set(inputs) <= set(stages):
                stages.append(stage)
        return stages

    @cached_property
    def diverged(self) -> bool:
        """Whether a study noted that it diverges on these very inputs."""
        jobs = [digest_of([self._settings(stage), self._input_digests(stage)]) for stage in _INPUTS]
        marker = self.experiment.folder / "diverged"
        return marker.exists() and marker.read_text() == digest_of(jobs)
