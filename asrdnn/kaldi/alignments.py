"""Alignments made elsewhere, as states of an inventory."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from asrdnn.arrays import Ints
from asrdnn.errors import raise_together
from asrdnn.features.framing import STANDARD_FRAMING, Framing
from asrdnn.hmm.inventory import Inventory
from asrdnn.hmm.segments import states_from_segments
from asrdnn.kaldi.archives import read_int_vectors
from asrdnn.kaldi.ctm import read_ctm
from asrdnn.kaldi.ids import match_ids
from asrdnn.kaldi.inventory import model_inventory, own_name
from asrdnn.kaldi.locate import AlignmentFiles
from asrdnn.kaldi.transition_model import read_transition_model

_CTM_OVERHANG_SECONDS = 0.1


def import_alignments(
    files: AlignmentFiles,
    own: Inventory,
    frames: Mapping[str, int],
    framing: Framing = STANDARD_FRAMING,
) -> tuple[Inventory, dict[str, Ints]]:
    """For the utterances in `frames`. Any others, such as the test set's, are not used."""
    if files.kind == "ctm":
        return _import_ctm(files.alignments[0], own, frames, framing)
    model = read_transition_model(files.model) if files.model else None
    inventory = own
    if model and files.phones:
        inventory = model_inventory(model, files.phones, own, files.tree)
    pdf_of = model.pdf_of_transition if model and files.kind == "transition_ids" else None
    low, high = (0, inventory.size - 1) if pdf_of is None else (1, len(pdf_of) - 1)
    aligned: dict[str, Ints] = {}
    problems = []
    for path in files.alignments:
        for key, vector in read_int_vectors(path).items():
            if key in aligned:
                problems.append(f"{path}: duplicate key {key}")
            elif ((vector < low) | (vector > high)).any():
                problems.append(f"{path}: {key} has a state out of range ({low} to {high})")
            else:
                aligned[key] = vector if pdf_of is None else pdf_of[vector]
    raise_together(
        "the alignments do not fit the model; name theirs in align.kaldi_model", problems
    )
    return inventory, {ours: aligned[key] for key, ours in match_ids(aligned, frames).items()}


def _import_ctm(
    path: Path, own: Inventory, frames: Mapping[str, int], framing: Framing
) -> tuple[Inventory, dict[str, Ints]]:
    ctm = read_ctm(path)
    times = {
        ours: [replace(segment, label=own_name(segment.label, own)) for segment in ctm[key]]
        for key, ours in match_ids(ctm, frames).items()
    }
    problems = [
        f"{key}: its labels end at {segments[-1].end:.2f} s, after its audio"
        for key, segments in times.items()
        if segments[-1].end > frames[key] / framing.rate + _CTM_OVERHANG_SECONDS
    ]
    labels = {segment.label for segments in times.values() for segment in segments}
    if len(foreign := sorted(labels - set(own.phones))) > len(labels) / 2:
        problems.append(f"labels such as {' '.join(foreign[:5])} are not this corpus's phones")
    raise_together(f"{path} does not fit; give phone names and times for the same audio", problems)
    inventory = own
    if foreign:
        silence = next(
            (phone for phone in (own.silence, "sil", "SIL") if phone in labels), own.silence
        )
        inventory = Inventory.left_to_right(sorted({*labels, silence}), silence, own.usual_length)
    return inventory, {
        key: states_from_segments(each, frames[key], inventory, framing)
        for key, each in times.items()
    }
