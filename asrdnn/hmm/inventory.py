"""The HMM states of each phone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import mode

STATES_PER_PHONE = 3
NOISE = "spn"  # the phone of a noise or an unknown word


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
    def left_to_right(
        cls, phones: Sequence[str], silence: str, length: int = STATES_PER_PHONE
    ) -> "Inventory":
        """Every phone has `length` states of its own."""
        states = {
            phone: [length * index + state for state in range(length)]
            for index, phone in enumerate(phones)
        }
        return cls(states, silence, length * len(phones))

    @cached_property
    def phones(self) -> list[str]:
        return list(self.states)

    @cached_property
    def usual_length(self) -> int:
        """The number of states that most phones have."""
        return mode(map(len, self.states.values())) if self.states else STATES_PER_PHONE

    def fewest_frames(self, pronunciations: Sequence[Sequence[str]]) -> int:
        """For a word: one for each state. `spn` need not be among the phones."""
        return min(
            sum(len(self.states.get(phone, ())) or self.usual_length for phone in phones)
            for phones in pronunciations
        )

    def table(self) -> str:
        """The lines of `states.txt`: output, phone, position in the phone."""
        rows = sorted(
            (state, phone, position)
            for phone, states in self.states.items()
            for position, state in enumerate(states)
        )
        return "".join(f"{state} {phone} {position}\n" for state, phone, position in rows)
