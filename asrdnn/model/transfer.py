"""Starting from pre-trained layers, or from a trained model with any phones."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from asrdnn.errors import AsrdnnError
from asrdnn.hmm.inventory import Inventory
from asrdnn.model.description import Description
from asrdnn.model.trained import TrainedModel
from asrdnn.nnet.acoustic_model import hidden_layers
from asrdnn.nnet.checkpoint import Tensors
from asrdnn.phones import respelled
from asrdnn.progress import log


def start_from_stack(path: Path, description: Description) -> Tensors:
    if (layers := hidden_layers(description.build, path.read_bytes())) is None:
        raise AsrdnnError(
            f"{path.parent} holds layers of another network: pre-train with this config"
        )
    return layers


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
    inventory = new.inventory if new.pools else _with_unheard_phones(new.inventory, old.inventory)
    states = _same_states(inventory, old.inventory) if new.pools == old.pools else None
    if new.pools and states:
        states = list(range(new.outputs))
    what = "with a new output layer for these phones" if states is None else "and its output layer"
    log.info(f"starting from the network of {folder}, {what}")
    rows = None if states is None else np.array(states)
    return replace(new, inventory=inventory), model.network.weights_for(rows, old.outputs)


def _with_unheard_phones(new: Inventory, old: Inventory) -> Inventory:
    """A few sentences of a new speaker lack some phones, which the model must not lose."""
    if not new.states or new.silence != old.silence or not set(new.phones) < set(old.phones):
        return new
    for phone in (phone for phone in old.phones if phone not in new.states):
        new = new.with_phones({phone: list(range(new.size, new.size + len(old.states[phone])))})
    return new


def _same_states(new: Inventory, old: Inventory) -> list[int] | None:
    """The old state for each new one, if every phone has one."""
    if new == old:
        return list(range(new.size))
    if old.tied:
        return None
    found: dict[int, int] = {}
    for phone, positions in new.choices.items():
        name = old.silence if phone == new.silence else respelled(phone, old.states)
        if len(old.states.get(name, ())) == len(positions):
            for states, theirs in zip(positions, old.states[name], strict=True):
                found |= dict.fromkeys(states, theirs)
    return [found[state] for state in range(new.size)] if len(found) == new.size else None
