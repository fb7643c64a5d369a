"""The HMM states of each phone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

STATES_PER_PHONE = 3


@dataclass(frozen=True)
class Inventory:
    """`states[phone]` lists the phone's network outputs from left to right.

    `silence` is the phone that may stand between words. `states` is empty for
    context-dependent outputs, which can be trained here and decoded only by Kaldi.
    """

    states: dict[str, list[int]]
    silence: str
    size: int

    @classmethod
    def three_state(cls, phones: Sequence[str], silence: str) -> "Inventory":
        states = {
            phone: [STATES_PER_PHONE * index + state for state in range(STATES_PER_PHONE)]
            for index, phone in enumerate(phones)
        }
        return cls(states, silence, STATES_PER_PHONE * len(phones))

    @cached_property
    def phones(self) -> list[str]:
        return list(self.states)

    def table(self) -> str:
        """The lines of `states.txt`: output, phone, position in the phone."""
        rows = sorted(
            (state, phone, position)
            for phone, states in self.states.items()
            for position, state in enumerate(states)
        )
        return "".join(f"{state} {phone} {position}\n" for state, phone, position in rows)
