"""One run of `run.sh`: what is done before its first stage, and after its last."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from asrdnn.atomic import write_bytes
from asrdnn.corpus.detection import check_listing
from asrdnn.corpus.named import NAMED_CORPORA, corpus_folder, obtain_corpus
from asrdnn.errors import AsrdnnError, Refused
from asrdnn.experiment.corpus_survey import corpus_listing, untouched_since
from asrdnn.experiment.directory import CONFIG_FILE, SHARED_FILE, Experiment, locked
from asrdnn.experiment.record import refresh_records
from asrdnn.experiment.script import named, stage_of, why_refused
from asrdnn.filenames import PER
from asrdnn.fingerprints import Fingerprint, fingerprint, only_touched
from asrdnn.model.description import Description, find_model
from asrdnn.model.second_lm import locate
from asrdnn.progress import log, shown
from asrdnn.reachability import read_the_source_again
from asrdnn.results.status import FOR_KALDI, Result, Score
from asrdnn.results.summaries import update_summaries
from asrdnn.settings import AUTO
from asrdnn.settings.keys import MODEL_KEYS, PATH_KEYS
from asrdnn.settings.portable import moving_root

_REMEMBERED = (CONFIG_FILE, SHARED_FILE)
_STEPS = ("make_features", "compute_cmvn", "align", "pretrain", "finetune", "decode", "score")


@dataclass
class Run:
    experiment: Experiment
    command: str
    first: float | None = None
    last: float | None = None
    _remembered: dict[Path, bytes] = field(default_factory=dict)
    _withdrawn: list[Score] = field(default_factory=list)
    _old_pers: set[Fingerprint] = field(default_factory=set)
    _old_logs: set[Fingerprint] = field(default_factory=set)

    def covers(self, step: str) -> bool:
        """Whether a stage that calls this step is to run."""
        stage = stage_of(step)
        after_first = stage and (self.first is None or stage.number >= self.first)
        return bool(stage and after_first and (self.last is None or stage.number <= self.last))

    @contextmanager
    def begun(self, process: int | None = None) -> Iterator[None]:
        """With the options checked, the experiment locked and its config saved."""
        experiment, folder = self.experiment, self.experiment.folder
        refuse_a_foreign_folder(folder)
        try:
            check_files(experiment)
            if stage_of("prepare_data"):
                check_corpus(experiment, obtain=self.covers("prepare_data"))
        except AsrdnnError:
            with suppress(AsrdnnError):
                self._withdraw_from_a_resting_experiment()
            raise
        new = [path for path in (folder, *folder.parents) if not path.exists()]
        with locked(folder, self.command, process):
            paths = (folder / name for name in _REMEMBERED)
            self._remembered = {path: path.read_bytes() for path in paths if path.exists()}
            experiment.save_config()
            self._withdrawn = self._withdraw()
            self._old_pers, self._old_logs = self._files(f"*/{PER}"), self._files("log/*")
            if refusal := self._why_own_stages_cannot_start():
                self._undo()
            else:
                log.info(f"experiment {experiment.name}")
                yield
        if new and not any(folder.glob("[!.]*")):  # it was refused, and leaves nothing behind
            shutil.rmtree(folder)
            for path in new[1:]:
                with suppress(OSError):
                    path.rmdir()
        if refusal:
            raise AsrdnnError(refusal)

    def _why_own_stages_cannot_start(self) -> str | None:
        """A step checks what is behind it, and a user's own command cannot."""
        if self.first is None or any(map(self.covers, _STEPS)):
            return None
        stale = Result.of(self.experiment.folder).stale.get(self.experiment.per_file("test").parent)
        return why_refused(f"{self.first:g}", stale)

    def _withdraw_from_a_resting_experiment(self) -> None:
        if (self.experiment.folder / CONFIG_FILE).exists():
            with locked(self.experiment.folder, self.command):
                self._withdraw()

    def _withdraw(self) -> list[Score]:
        if withdrawn := Result.of(self.experiment.folder).withdraw():
            update_summaries(self.experiment.work, report="no")
        return withdrawn

    def _files(self, pattern: str) -> set[Fingerprint]:
        return set(map(fingerprint, self.experiment.folder.glob(pattern)))

    def finish(self, status: int) -> tuple[int, list[str]]:
        """From the script's exit status to the run's, and the lines that show its PERs."""
        experiment = self.experiment
        read_the_source_again()
        if status == Refused.exit_status:
            status = 1
            if self._files("log/*") == self._old_logs:  # no step has begun its work
                self._undo()
                return status, []
        written = {Path(per.path).parent for per in self._files(f"*/{PER}") - self._old_pers}
        sound: set[Path] = set()
        result = Result.of(experiment.folder, sound)
        result.withdraw()
        later_errors = (OSError, AsrdnnError) if status else ()  # the first is the one to see
        with suppress(*later_errors):
            experiment.save_config()
            update_summaries(
                experiment.work, "no" if status else "anew" if written else "if missing", sound
            )
        if status:
            return status, []
        if only_touched and self.covers("prepare_data"):  # a later start leaves those files alone
            refresh_records(experiment.work, moving_root(experiment.work))
        if problem := self._why_a_per_is_lacking(result, written):
            log.error(f"error: {problem}")
        width = max(map(len, ["test", *result.scores]))
        lines = [
            f"{name:<{width}} {line}"
            for name, score in result.scores.items()
            for line in score.lines()
        ]
        return int(bool(problem)), lines

    def _why_a_per_is_lacking(self, result: Result, written: set[Path]) -> str | None:
        lacking = sorted(written & result.stale.keys())
        if (
            not (lacking or result.scores)
            and result.why_no_per != FOR_KALDI
            and self.covers("score")
        ):
            lacking = list(result.stale)[-1:]
        for folder in lacking:
            stale = result.stale[folder]
            return (
                f"{shown(folder)} has no current PER, since {shown(stale.folder)} is out of date: "
                f"{stale.reason}. Run {named(stale.step)} for that folder again"
            )
        return None

    def _undo(self) -> None:
        for path in (self.experiment.folder / name for name in _REMEMBERED):
            if path in self._remembered:
                write_bytes(path, self._remembered[path])
            else:
                path.unlink(missing_ok=True)
        for score in self._withdrawn:
            score.restore()
        Result.of(self.experiment.folder).withdraw()
        if self._withdrawn:
            update_summaries(self.experiment.work, report="if missing")


def refuse_a_foreign_folder(folder: Path) -> None:
    ours = (folder / CONFIG_FILE).exists() or (folder / "records").exists()
    if not ours and any(path.suffix not in (".log", ".out") for path in folder.glob("[!.]*")):
        raise AsrdnnError(f"{folder} holds files that asrdnn did not write: choose another --exp")


def check_files(experiment: Experiment) -> None:
    settings = experiment.config.flat()
    for key in (key for key in PATH_KEYS if key != "corpus" and settings[key] not in (None, AUTO)):
        if key in MODEL_KEYS:
            if find_model(settings[key]).resolve() == experiment.folder.resolve():
                raise AsrdnnError(
                    f"{key} names the model that this run would replace: choose another --exp"
                )
            Description.read(find_model(settings[key]))
        elif not Path(settings[key]).exists():
            raise AsrdnnError(f"{key}: {settings[key]} is needed, and is not there")
    if settings["decode.rescore_lm"]:
        locate(settings["decode.rescore_lm"])


def check_corpus(experiment: Experiment, obtain: bool) -> None:
    config, work = experiment.config, experiment.work
    if obtain:
        obtain_corpus(config.corpus, work)
    elif config.corpus in NAMED_CORPORA and not corpus_folder(config.corpus, work).is_dir():
        return
    if not untouched_since(experiment.data, config.corpus, config.data, work):
        check_listing(corpus_listing(config.corpus, config.data, work), config.data, work)
