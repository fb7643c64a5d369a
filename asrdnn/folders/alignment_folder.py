"""A folder of alignments: the align step's, Kaldi's, or one made by hand."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from asrdnn.arrays import Computed, Ints
from asrdnn.atomic import DamagedFile, read_json, write_json, write_text
from asrdnn.errors import AsrdnnError, raise_together
from asrdnn.filenames import ALIGNER, ALIGNMENTS, INVENTORY, STATES
from asrdnn.folders.feature_set import FeatureSet
from asrdnn.hmm.frame_labels import states_from_segments
from asrdnn.hmm.inventory import Inventory
from asrdnn.kaldi.alignments import AlignmentFiles, import_alignments
from asrdnn.kaldi.archives import write_archive
from asrdnn.phones import silence_among
from asrdnn.progress import counted, log
from asrdnn.textfiles import numbered_lines
from asrdnn.transcripts.ctm import read_ctm

FRAME_SLACK = 2  # front ends differ by this much in how they treat a recording's ends


def _kaldi_files(folder: Path) -> AlignmentFiles | None:
    archives = sorted(folder.glob("ali.*.gz"))
    if not archives or (folder / ALIGNMENTS).exists():
        return None
    return AlignmentFiles("transition_ids", archives, folder / "final.mdl")


def alignment_inputs(folder: Path) -> dict[str, Path]:
    """The files that `Alignments.read` reads, by name."""
    if kaldi := _kaldi_files(folder):
        return {path.name: path for path in kaldi.all()}
    states = INVENTORY if (folder / INVENTORY).exists() else STATES
    if not ((folder / ALIGNMENTS).is_file() and (folder / states).is_file()):
        raise AsrdnnError(
            f"{folder}: expected {ALIGNMENTS} with {STATES}, or Kaldi's ali.N.gz with final.mdl "
            "and phones.txt. For other forms, set align.source"
        )
    return {name: folder / name for name in (ALIGNMENTS, states, ALIGNER)}


def read_inventory(folder: Path) -> Inventory:
    if (folder / INVENTORY).exists():
        try:
            return TypeAdapter(Inventory).validate_python(read_json(folder / INVENTORY))
        except ValueError as error:
            raise DamagedFile(folder / INVENTORY) from error
    places = defaultdict(list)
    for number, line in numbered_lines(folder / STATES):
        state, phone, position = (*line.split(), "", "")[:3]
        if not (state.isdecimal() and position.isdecimal()):
            raise AsrdnnError(f"{folder / STATES}, line {number}: expected `state phone position`")
        places[phone].append((int(position), int(state)))
    states = {phone: [state for _, state in sorted(own)] for phone, own in places.items()}
    if (silence := silence_among(states)) not in states:
        raise AsrdnnError(f"{folder / STATES}: one phone must be silence, named `sil` or `h#`")
    return Inventory(states, silence, 1 + max(map(max, states.values())))


@dataclass(frozen=True)
class Alignments:
    inventory: Inventory
    states: Mapping[str, Ints]
    # How they were made: `own_phones` (those of the transcripts), `own_tree` and so on.
    facts: dict[str, Any]

    @classmethod
    def read(cls, folder: Path, features: FeatureSet) -> "Alignments":
        """Those of the utterances in `features`, fitted to their frames."""
        kaldi = _kaldi_files(folder)
        own = Inventory({}, "", 0) if kaldi else read_inventory(folder)
        files = kaldi or AlignmentFiles("states", [folder / ALIGNMENTS], None)
        facts = read_json(folder / ALIGNER) if (folder / ALIGNER).exists() else {}
        return cls(*imported(files, features, own), facts)

    def write(self, folder: Path) -> None:
        write_archive(folder / ALIGNMENTS, ((key, self.states[key]) for key in sorted(self.states)))
        write_text(folder / STATES, self.inventory.table())
        write_json(folder / INVENTORY, asdict(self.inventory))
        write_json(folder / ALIGNER, self.facts)


def _fitted(found: Mapping[str, Ints], features: FeatureSet, source: Path) -> dict[str, Ints]:
    lengths = features.length_of
    off = {key: len(found[key]) - n for key, n in lengths.items() if len(found.get(key, ()))}
    problems = [
        f"{key}: {len(found[key])} frames, but {lengths[key]} of features"
        for key, difference in off.items()
        if abs(difference) > FRAME_SLACK
    ]
    rate = features.facts.framing.rate
    raise_together(
        f"{source} does not fit; align the same audio at {rate:g} frames a second", problems
    )
    if changed := sum(map(bool, off.values())):
        log.info(f"trimmed or extended {counted(changed, 'alignment')} by a frame or two, to fit")
    longer = {key: np.pad(found[key], (0, FRAME_SLACK), "edge") for key in off if off[key] < 0}
    return {key: longer.get(key, found[key])[: lengths[key]] for key in off}


def from_times(ctm: Path, features: FeatureSet, own: Inventory) -> Mapping[str, Ints]:
    _check_that_times_apply(features)
    times, lengths = read_ctm(ctm), features.length_of
    labels = {segment.label for segments in times.values() for segment in segments}
    raise_together(f"{ctm} has phones that the transcripts lack", sorted(labels - set(own.phones)))
    return Computed(
        (key for key, count in lengths.items() if count and key in times),
        lambda key: states_from_segments(times[key], lengths[key], own, features.facts.framing),
    )


def imported(
    files: AlignmentFiles, features: FeatureSet, own: Inventory
) -> tuple[Inventory, dict[str, Ints]]:
    if files.kind == "ctm":
        _check_that_times_apply(features)
    inventory, found = import_alignments(files, own, features.length_of, features.facts.framing)
    return inventory, _fitted(found, features, files.alignments[0])


def _check_that_times_apply(features: FeatureSet) -> None:
    if not features.facts.spans_audio:
        raise AsrdnnError(
            "phone times cannot label features that are not as long as their audio: set "
            "features.frame_shift, or learn the labels with align.flat_start=true"
        )
