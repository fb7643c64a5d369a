"""The PER and WER of the hypotheses in a folder, with all that must be said beside it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from asrdnn.atomic import read_json, write_json, write_text
from asrdnn.errors import AsrdnnError
from asrdnn.experiment import uses
from asrdnn.experiment.chain import edited_inputs, records_behind
from asrdnn.experiment.directory import CONFIG_FILE, Experiment
from asrdnn.experiment.record import Record
from asrdnn.filenames import (
    CAVEATS,
    DECODED,
    DECODING,
    HYPOTHESES,
    LOGLIKES,
    MISFITS,
    TEXT,
    VOCABULARY,
    WORD_HYPOTHESES,
)
from asrdnn.folders.data import DataDir, spoken_words, word_files
from asrdnn.folders.scored_text import HOPELESS_PER, ScoredText
from asrdnn.kaldi.tables import format_table, read_token_table
from asrdnn.lexicon.text import scored_words, written_words
from asrdnn.model.graph_folder import read_words
from asrdnn.progress import log, shown
from asrdnn.results.status import OTHER_SETTINGS, PHONES, WORDS, Measure
from asrdnn.runner.context import Context, require
from asrdnn.runner.job import Job
from asrdnn.scoring.mismatches import mismatched
from asrdnn.scoring.rates import bootstrap_interval, count_errors
from asrdnn.scoring.trn import trn_texts
from asrdnn.textfiles import numbered_lines

Table = dict[str, list[str]]

# How the caveats of stage 0 begin that are about the phones of a reference, and not its words.
_OF_PHONES = ("letters stand for phones", "guessed pronunciations", "spn for unknown words")


def job(context: Context, data: Path, out: Path) -> Job:
    for_kaldi = [] if (out / DECODED).exists() else [LOGLIKES]
    names = (HYPOTHESES, WORD_HYPOTHESES, *for_kaldi)
    decoded = next(filter(Path.exists, (out / name for name in names)), out / HYPOTHESES)
    require({data / TEXT: "prepare_data", decoded: "decode"})
    folder = DataDir(data)
    inputs = folder.text_files() | {CAVEATS: data / CAVEATS}
    inputs |= {decoded.name: decoded, DECODED: out / DECODED}
    if (out / WORD_HYPOTHESES).exists():
        inputs |= {name: out / name for name in (WORD_HYPOTHESES, VOCABULARY)} | word_files(folder)
    keys = uses.keys("score", context.config)
    return Job("score", context, out, lambda job: _score(job, folder), keys, inputs)


def _score(job: Job, data: DataDir) -> None:
    if LOGLIKES in job.inputs:
        log.info(
            "no PER: the states are context-dependent, so decode the log-likelihoods with Kaldi"
        )
        return
    # Hypotheses from another decoder come with no notes.
    notes = read_json(job.folder / DECODED) if (job.folder / DECODED).exists() else {}
    misfits = None
    if WORD_HYPOTHESES in job.inputs and data.text_is_in_words:
        log.info(f"no PER: {data.folder / TEXT} is in words")
    elif HYPOTHESES in job.inputs:
        misfits = _score_phones(job, data, notes)
    if WORD_HYPOTHESES in job.inputs:
        _score_words(job, data, notes, misfits)
    for line in notes.get("caveats", []):
        if "also in training" in line:
            log.warning(f"warning: in {data.folder.name}, {line}, which flatters the error rate")


def _hypotheses(job: Job, data: DataDir, name: str) -> Table:
    found = read_token_table(job.folder / name)
    if not found.keys() & data.text.keys():
        raise AsrdnnError(f"{job.folder} has no hypothesis for any utterance of {data.folder}")
    return found


def _misfits(
    job: Job, data: DataDir, notes: dict[str, Any], said: Table, heard: Table
) -> list[str]:
    """A caveat, if the aligner or the hypotheses show that references are not their audio's."""
    unheard = set(notes.get("other_band", []))  # their errors have a cause already
    shown_wrong = mismatched({k: own for k, own in said.items() if k not in unheard}, heard)
    if not (keys := sorted({*shown_wrong, *data.having_texts(notes.get("misfits", []))})):
        return []
    write_text(job.out / MISFITS, "".join(f"{key}\n" for key in keys))
    return [
        f"{len(keys)} of {len(said)} references do not fit what was heard: they are scored, and "
        f"listed in {MISFITS}; check that those texts and recordings belong together"
    ]


def _score_phones(job: Job, data: DataDir, notes: dict[str, Any]) -> list[str]:
    """Returns any caveat on references that do not fit, which holds for the words too."""
    found = _hypotheses(job, data, HYPOTHESES)
    phones = notes.get("phones") or {*data.facts["phones"], *(p for h in found.values() for p in h)}
    silence = notes.get("silence", data.facts["silence"])
    references = ScoredText.of(data, phones, silence, job.config.data.scoring)
    heard = {key: references.scored(found.get(key, [])) for key in references.phones}
    lines = [f"scoring rule: {references}", *_how_it_was_decoded(notes)]
    misfits = _misfits(job, data, notes, references.phones, heard)
    caveats = [*_caveats(job, data, found, notes, PHONES), *references.caveats, *misfits]
    if (per := _write(job, PHONES, references.phones, heard, lines, caveats)) > HOPELESS_PER:
        log.warning(f"warning: the PER is {per:.1f}%; check {data.folder / TEXT}")
    return misfits


def _score_words(job: Job, data: DataDir, notes: dict[str, Any], misfits: list[str] | None) -> None:
    found, listed = _hypotheses(job, data, WORD_HYPOTHESES), job.folder / VOCABULARY
    vocabulary = set(written_words(read_words(listed))) if listed.exists() else set()
    spoken, known = spoken_words(data, vocabulary), set(scored_words(vocabulary))
    said = {key: scored_words(own) for key, own in spoken.items()}
    if not (words := [word for own in said.values() for word in own]):
        log.warning(f"warning: no WER, since the transcripts of {data.folder} have no words")
        return
    heard = {key: scored_words(found.get(key, [])) for key in said}
    lines, figures = ["scoring rule: case is ignored, and noises are not scored"], {}
    strict = count_errors(
        [(written_words(spoken[key]), written_words(found.get(key, []))) for key in said]
    )
    if strict.per != count_errors([(said[key], heard[key]) for key in said]).per:
        lines.append(
            f'abbreviations count as their words: if "mr" were not "mister", the WER would be '
            f"{strict.per:.2f}"
        )
    if known:
        unknown = sum(word not in known for word in words)
        figures = {"oov": 100 * unknown / len(words)}
        lines.append(
            f"out of vocabulary: {figures['oov']:.2f}% [ {unknown} / {len(words)} ], each an "
            f"error; the graph has {len(vocabulary)} words"
        )
    lines += filter(None, [notes.get("word_weights"), notes.get("rescoring")])
    if misfits is None:  # letters serve in place of phones
        letters = ({key: list("".join(own[key])) for key in own} for own in (said, heard))
        misfits = _misfits(job, data, notes, *letters)
    caveats = [*_caveats(job, data, found, notes, WORDS), *notes.get("word_caveats", []), *misfits]
    of_words = [line for line in caveats if not line.startswith(_OF_PHONES)]
    _write(job, WORDS, said, heard, lines, of_words, **figures)


def _write(
    job: Job,
    measure: Measure,
    said: Table,
    heard: Table,
    lines: list[str],
    caveats: list[str],
    **figures: float,
) -> float:
    """Returns the error rate."""

    for name, table, trn in zip(measure.tables, (said, heard), trn_texts(said, heard), strict=True):
        write_text(job.out / name, format_table(table))
        write_text((job.out / name).with_suffix(".trn"), trn)
    errors = count_errors([(said[key], heard[key]) for key in said])
    low, high = bootstrap_interval(errors)
    interval = f"95% interval: {low:.2f} to {high:.2f} (bootstrap over {len(said)} utterances)"
    lines = [errors.line(measure.name), interval, *lines, *caveats]
    write_text(job.out / measure.file, "\n".join(lines) + "\n")
    sizes = {"utterances": len(said), measure.units: sum(errors.lengths), "caveats": caveats}
    rates = {measure.file: errors.per, "low": low, "high": high}
    write_json(job.out / measure.figures, rates | figures | sizes)
    return errors.per


def _how_it_was_decoded(notes: dict[str, Any]) -> Iterator[str]:
    if notes:
        tuned = f"tuned on {notes['tuned_on']}" if notes["tuned_on"] else "not tuned"
        yield f"weights, {tuned}: {notes['weights']}"
        if notes["lm_order"] != 2:
            yield f"language model: of order {notes['lm_order']}, where the papers have a bigram"


def _other_settings(folder: Path, records: list[Record]) -> list[str]:
    """Those in which a step inside the experiment in `folder` departed from its config."""
    if folder.parent.name != "exp" or not (folder / CONFIG_FILE).exists():
        return []
    own = Experiment.open(folder).resolved.flat()
    return sorted(
        {
            key
            for record in records
            if record.folder.is_relative_to(folder) and not record.asked
            for key, value in record.settings.items()
            if own.get(key, value) != value
        }
    )


def _caveats(
    job: Job, data: DataDir, found: Table, notes: dict[str, Any], measure: Measure
) -> Iterator[str]:
    """Each begins with a few words that can stand beside the figure, up to any colon."""
    if (data.folder / CAVEATS).exists():
        yield from (line for _, line in numbered_lines(data.folder / CAVEATS))
    if untranscribed := len(found.keys() - data.text.keys()):
        scored = len(found) - untranscribed
        yield f"{scored} of {len(found)} hypotheses scored: the rest have no text"
    if lacking := len(data.text.keys() - found.keys()):
        yield f"{lacking} utterances have no hypothesis: all their {measure.units} count as deleted"
    yield from notes.get("caveats", [])
    if (job.folder / DECODING).exists() and not data.folder.name.startswith("dev"):
        yield "weights tuned on this set"
    producers = job.producers()
    if keys := _other_settings(job.folder.parent, records_behind(producers)):
        yield f"{OTHER_SETTINGS}: a step did not use the experiment's {', '.join(keys)}"
    edited = edited_inputs(records_behind(producers))
    for path in map(str, job.inputs.values()):
        edited += [path for each in producers if (file := each.wrote(path)) and file.changed()]
    if edited:
        names = (str(shown(Path(path))) for path in dict.fromkeys(edited))
        yield f"edited by hand: {', '.join(names)}"
