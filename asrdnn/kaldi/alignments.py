"""Alignments made elsewhere, as states of an inventory."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from asrdnn.arrays import Ints
from asrdnn.errors import AsrdnnError, raise_together
from asrdnn.features.framing import STANDARD_FRAMING, Framing
from asrdnn.hmm.frame_labels import states_from_segments
from asrdnn.hmm.inventory import Inventory, Leaf
from asrdnn.kaldi.archives import read_int_vectors
from asrdnn.kaldi.model import PDF_CLASS, TransitionModel, Tree, read_transition_model, read_tree
from asrdnn.kaldi.tables import existing, match_ids, read_table
from asrdnn.phones import silence_among, spellings, without_position
from asrdnn.settings import AlignSettings
from asrdnn.transcripts.ctm import read_ctm

_CTM_OVERHANG_SECONDS = 0.1

Choices = dict[str, list[list[int]]]  # for each state of each phone, the outputs that it may have


@dataclass(frozen=True)
class AlignmentFiles:
    kind: Literal["ctm", "transition_ids", "states"]
    alignments: list[Path]
    model: Path | None

    @property
    def phones(self) -> Path | None:
        return self.model and self.model.with_name("phones.txt")

    @property
    def tree(self) -> Path | None:
        path = self.model and self.model.with_name("tree")
        return path if path and path.is_file() else None

    def all(self) -> list[Path]:
        beside = filter(None, [self.model, self.phones, self.tree])
        return existing([*self.alignments, *beside], "align.source")


def alignment_files(settings: AlignSettings) -> AlignmentFiles:
    source = Path(settings.source or "")
    if ".ctm" in map(str.lower, source.suffixes) or source.name == "ctm":
        return AlignmentFiles("ctm", [source], None)
    model = (source if source.is_dir() else source.parent) / "final.mdl"
    if settings.kaldi_model:
        model = Path(settings.kaldi_model)
    if source.is_dir():
        archives = sorted(source.glob("ali.*.gz")) or [source / "ali.1.gz"]
        return AlignmentFiles("transition_ids", archives, model)
    if not (settings.kaldi_model or model.exists()):
        return AlignmentFiles("states", [source], None)
    numbered = re.fullmatch(r"ali\.\d+\.gz", source.name)
    return AlignmentFiles("transition_ids" if numbered else "states", [source], model)


def own_name(phone: str, own: Inventory) -> str:
    """Kaldi's `AH0_B` is the corpus's `AH`. A phone that the corpus lacks keeps its name."""
    return spellings([phone], own.states).get(phone, without_position(phone))


def model_inventory(
    model: TransitionModel, phone_table: Path, own: Inventory, tree: Path | None = None
) -> Inventory:
    """States are pooled unless a phone and its two neighbours are enough to choose among them."""
    table = {number: phone for phone, number in read_table(phone_table).items()}
    names: dict[int, str] = {}
    pdfs: dict[str, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
    for phone, state, forward_pdf, loop_pdf in model.tuples:
        if str(phone) not in table:
            raise AsrdnnError(
                f"{phone_table}: no phone {phone}; use the table that the model was built with"
            )
        if phone not in names:
            names[phone] = own_name(table[str(phone)], own)
        pdfs[names[phone]][state] |= {forward_pdf, loop_pdf}
    silence = own.silence if own.silence in pdfs else silence_among(pdfs, next(iter(pdfs)))
    choices = {phone: [sorted(hmm[state]) for state in sorted(hmm)] for phone, hmm in pdfs.items()}
    if all(len(each) == 1 for positions in choices.values() for each in positions):
        states = {phone: [each[0] for each in positions] for phone, positions in choices.items()}
        return Inventory(states, silence, model.pdfs)
    # Several of Kaldi's phones have one name where they show stress, or the place in the word.
    if tree and len(names) == len(choices) and (trees := _trees(read_tree(tree), names, choices)):
        return Inventory.of_trees(trees, silence, model.pdfs)
    return Inventory({}, silence, model.pdfs, pooled=choices)


def _trees(
    tree: Tree, names: dict[int, str], choices: Choices
) -> dict[str, list[list[Leaf]]] | None:
    """None if the tree looks further than the neighbours, or gives outputs that the model lacks."""
    left, right, anyone = tree.centre - 1, tree.centre + 1, frozenset(names)
    if left > 0 or right < tree.width - 1:
        return None
    trees: dict[str, list[list[Leaf]]] = {phone: [] for phone in choices}
    for number, phone in names.items():
        for position, outputs in enumerate(choices[phone]):
            start = dict.fromkeys(range(tree.width), anyone)
            start |= {tree.centre: frozenset([number]), PDF_CLASS: frozenset([position])}
            leaves = []
            for state, sets in tree.leaves(start):
                if state is None or state not in outputs:
                    return None
                sides = (sets.get(key, anyone) if key >= 0 else anyone for key in (left, right))
                leaves.append(Leaf(state, *(" ".join(names[n] for n in sorted(s)) for s in sides)))
            trees[phone].append(leaves)
    return trees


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
        silence = own.silence if own.silence in labels else silence_among(labels, own.silence)
        inventory = Inventory.left_to_right(sorted({*labels, silence}), silence, own.usual_length)
    return inventory, {
        key: states_from_segments(each, frames[key], inventory, framing)
        for key, each in times.items()
    }
