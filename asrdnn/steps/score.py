"""The PER of the hypotheses in a folder, with all that must be said beside it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from asrdnn.atomic import read_json, write_json, write_text
from asrdnn.errors import AsrdnnError
from asrdnn.experiment.directory import CONFIG_FILE, Experiment
from asrdnn.folders.data import DataDir
from asrdnn.folders.files import (
    CAVEATS,
    DECODED,
    DECODING,
    FIGURES,
    HYPOTHESES,
    LOGLIKES,
    PER,
    TEXT,
)
from asrdnn.kaldi.tables import format_table, read_token_table
from asrdnn.progress import log, shown
from asrdnn.records.chain import edited_inputs, records_behind
from asrdnn.records.record import Record
from asrdnn.results.scores import OTHER_SETTINGS
from asrdnn.steps.context import Context, require
from asrdnn.steps.job import Job
from asrdnn.steps.references import HOPELESS_PER, References
from asrdnn.textfiles import numbered_lines


def job(context: Context, data: Path, out: Path) -> Job:
    for_kaldi = (out / LOGLIKES).exists() and not (out / DECODED).exists()
    decoded = out / (LOGLIKES if for_kaldi and not (out / HYPOTHESES).exists() else HYPOTHESES)
    require({data / TEXT: "prepare_data", decoded: "decode"})
    folder = DataDir(data)
    inputs = folder.text_files() | {CAVEATS: data / CAVEATS}
    inputs |= {decoded.name: decoded, DECODED: out / DECODED}
    return Job("score", context, out, lambda job: _score(job, folder), ["data.scoring"], inputs)


def _score(job: Job, data: DataDir) -> None:
    from asrdnn.scoring.errors import count_errors
    from asrdnn.scoring.significance import bootstrap_interval

    if HYPOTHESES not in job.inputs:
        log.info(
            "no PER: the states are context-dependent, so decode the log-likelihoods with Kaldi"
        )
        return
    found = read_token_table(job.folder / HYPOTHESES)
    if not found.keys() & data.text.keys():
        raise AsrdnnError(f"{job.folder} has no hypothesis for any utterance of {data.folder}")
    # Hypotheses from another decoder come with no notes.
    notes = read_json(job.folder / DECODED) if (job.folder / DECODED).exists() else {}
    phones = notes.get("phones") or {*data.facts["phones"], *(p for h in found.values() for p in h)}
    silence = notes.get("silence", data.facts["silence"])
    references = References.of(data, phones, silence, job.config.data.scoring)
    said = references.phones
    heard = {key: references.scored(found.get(key, [])) for key in said}
    for name, table in (("ref", said), ("hyp", heard)):
        write_text(job.out / f"{name}.txt", format_table(table))
        for_sclite = "".join(f"{' '.join(own)} ({key})\n" for key, own in table.items())
        write_text(job.out / f"{name}.trn", for_sclite)
    errors = count_errors([(said[key], heard[key]) for key in said])
    if errors.per > HOPELESS_PER:
        log.warning(f"warning: the PER is {errors.per:.1f}%; check {data.folder / TEXT}")
    low, high = bootstrap_interval(errors)
    caveats = [*_caveats(job, data, found, notes), *references.caveats]
    lines = [
        str(errors),
        f"95% interval: {low:.2f} to {high:.2f} (bootstrap over {len(said)} utterances)",
        f"scoring rule: {references}",
        *_how_it_was_decoded(notes),
        *caveats,
    ]
    write_text(job.out / PER, "\n".join(lines) + "\n")
    sizes = {"utterances": len(said), "phones": sum(errors.lengths), "caveats": caveats}
    write_json(job.out / FIGURES, {"per": errors.per, "low": low, "high": high} | sizes)
    for line in notes.get("caveats", []):
        if "also in training" in line:
            log.warning(f"warning: in {data.folder.name}, {line}, which flatters the PER")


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
    job: Job, data: DataDir, found: dict[str, list[str]], notes: dict[str, Any]
) -> Iterator[str]:
    """Each begins with a few words that can stand beside the figure, up to any colon."""
    if (data.folder / CAVEATS).exists():
        yield from (line for _, line in numbered_lines(data.folder / CAVEATS))
    if untranscribed := len(found.keys() - data.text.keys()):
        scored = len(found) - untranscribed
        yield f"{scored} of {len(found)} hypotheses scored: the rest have no text"
    if lacking := len(data.text.keys() - found.keys()):
        yield f"{lacking} utterances have no hypothesis: all their phones count as deleted"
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
