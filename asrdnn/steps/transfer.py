"""Starting from a trained model, with the same phones or with others."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from asrdnn.corpus.phones import respelled
from asrdnn.errors import AsrdnnError
from asrdnn.folders.description import Description
from asrdnn.folders.model import TrainedModel
from asrdnn.hmm.inventory import Inventory
from asrdnn.nnet.tensors import Tensors
from asrdnn.progress import log


def start_from(folder: Path, new: Description) -> tuple[Description, Tensors]:
    """The new model's description, which may gain phones, and its starting weights."""
    model = TrainedModel.load(folder)
    old = model.description
    sizes = [replace(each.sizes, states=0, context=0) for each in (old, new)]
    spliced_alike = new.normalise.context in (0, old.normalise.context)
    if (
        sizes[0] != sizes[1]
        or (old.framing, old.encoder) != (new.framing, new.encoder)
        or not spliced_alike
    ):
        raise AsrdnnError(
            f"finetune.init: {folder} takes other features than these. Make the features and "
            "the CMVN with the same finetune.init"
        )
    inventory = _with_unheard_phones(new.inventory, old.inventory)
    states = _same_states(inventory, old.inventory)
    what = "with a new output layer for these phones" if states is None else "and its output layer"
    log.info(f"starting from the network of {folder}, {what}")
    rows = None if states is None else np.array(states)
    return replace(new, inventory=inventory), model.network.weights_for(rows, old.inventory.size)


def _with_unheard_phones(new: Inventory, old: Inventory) -> Inventory:
    """A few sentences of a new speaker lack some phones, which the model must not lose."""
    if not new.states or new.silence != old.silence or not set(new.phones) < set(old.phones):
        return new
    states, size = dict(new.states), new.size
    for phone in (phone for phone in old.phones if phone not in new.states):
        states[phone] = list(range(size, size + len(old.states[phone])))
        size += len(old.states[phone])
    return Inventory(states, new.silence, size)


def _same_states(new: Inventory, old: Inventory) -> list[int] | None:
    """The old state for each new one, if every phone has one."""
    if new == old:
        return list(range(new.size))
    found: dict[int, int] = {}
    for phone, states in new.states.items():
        name = old.silence if phone == new.silence else respelled(phone, old.states)
        if len(old.states.get(name, ())) == len(states):
            found |= dict(zip(states, old.states[name], strict=True))
    return [found[state] for state in range(new.size)] if len(found) == new.size else None
