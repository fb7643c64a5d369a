"""The states of a Kaldi model, under the corpus's names for the phones."""

import re
from collections import defaultdict
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.hmm.inventory import Inventory, Leaf
from asrdnn.kaldi.tables import read_table
from asrdnn.kaldi.transition_model import TransitionModel
from asrdnn.kaldi.tree import PDF_CLASS, Tree, read_tree

Choices = dict[str, list[list[int]]]  # for each state of each phone, the outputs that it may have


def own_name(phone: str, own: Inventory) -> str:
    """Kaldi's `AH0_B` is the corpus's `AH`. A phone that the corpus lacks keeps its name."""
    base = re.sub(r"_[BEIS]$", "", phone)
    for form in (phone, base, base.rstrip("012")):
        for cased in (form, form.lower(), form.upper()):
            if cased in own.states:
                return cased
    return base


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
    silence = next(
        (phone for phone in (own.silence, "sil", "SIL") if phone in pdfs), next(iter(pdfs))
    )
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
