"""The HMM states of each phone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from statistics import mode

STATES_PER_PHONE = 3
_SHORTEST_PHONE_SECONDS = 0.03


def states_per_phone(frame_rate: float) -> int:
    """A phone lasts a frame for each state at least, so longer frames need fewer states."""
    return min(max(round(_SHORTEST_PHONE_SECONDS * frame_rate + 0.01), 1), STATES_PER_PHONE)


@dataclass(frozen=True)
class Leaf:
    """The state that a phone has between any of the `left` phones and any of the `right` ones."""

    state: int
    left: str  # with spaces between them
    right: str


@dataclass(frozen=True)
class Inventory:
    """`states[phone]` lists the phone's network outputs from left to right.

    `silence` is the phone that may stand between words. Where states depend on the neighbouring
    phones, `tied[phone][position]` has the leaves of a decision tree, and `states` has those
    between two silences. Where they depend on more than that, `states` is empty, and
    `pooled[phone][position]` has all the outputs that stand for one state of `untied`.
    """

    states: dict[str, list[int]]
    silence: str
    size: int
    tied: dict[str, list[list[Leaf]]] = field(default_factory=dict)
    pooled: dict[str, list[list[int]]] = field(default_factory=dict)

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

    @classmethod
    def of_trees(cls, trees: dict[str, list[list[Leaf]]], silence: str, size: int) -> "Inventory":
        """`trees` has the leaves of each position in each phone."""
        inventory = cls({}, silence, size, trees)
        states = {phone: list(inventory.states_in(silence, phone, silence)) for phone in trees}
        tied = {phone: own for phone, own in trees.items() if max(map(len, own)) > 1}
        return cls(states, silence, size, tied)

    @cached_property
    def untied(self) -> "Inventory":
        """The same phones, with states that do not depend on their neighbours."""
        if not (self.tied or self.pooled):
            return self
        numbers = count()
        states = {phone: [next(numbers) for _ in own] for phone, own in self.choices.items()}
        return Inventory(states, self.silence, next(numbers))

    def with_phones(self, more: dict[str, list[int]]) -> "Inventory":
        """Also these phones, with these states."""
        size = max(self.size, *(state + 1 for own in more.values() for state in own))
        other = Inventory(self.states | more, self.silence, size, self.tied)
        vars(other)["_trees"] = self._trees  # too slow to work out for each utterance
        return other

    @cached_property
    def phones(self) -> list[str]:
        return list(self.states or self.pooled)

    @cached_property
    def usual_length(self) -> int:
        """The number of states that most phones have."""
        return mode(map(len, self.states.values())) if self.states else STATES_PER_PHONE

    @cached_property
    def _trees(self) -> dict[str, list[dict[tuple[str, str], int]]]:
        return {
            phone: [
                {
                    (left, right): leaf.state
                    for leaf in leaves
                    for left in leaf.left.split()
                    for right in leaf.right.split()
                }
                for leaves in positions
            ]
            for phone, positions in self.tied.items()
        }

    def states_in(self, left: str, phone: str, right: str) -> tuple[int, ...]:
        """The phone's states between these two. Silence stands for an end of the utterance.

        It also stands for a neighbour that the tree does not know, such as `spn`.
        """
        if phone not in self.tied:
            return tuple(self.states[phone])
        trees, silence = self._trees[phone], self.silence
        left = left if (left, silence) in trees[0] else silence
        right = right if (silence, right) in trees[0] else silence
        return tuple(tree[left, right] for tree in trees)

    @cached_property
    def choices(self) -> dict[str, list[list[int]]]:
        """For each position in each phone, every state that it may have."""
        return self.pooled or {p: [[state] for state in own] for p, own in self.states.items()} | {
            phone: [sorted({leaf.state for leaf in leaves}) for leaves in positions]
            for phone, positions in self.tied.items()
        }

    def outputs(self, phone: str) -> list[int]:
        """All the states of a phone, in any context. It has none if it is not among the phones."""
        return sorted({state for states in self.choices.get(phone, []) for state in states})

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
            for phone, positions in self.choices.items()
            for position, states in enumerate(positions)
            for state in states
        )
        return "".join(f"{state} {phone} {position}\n" for state, phone, position in rows)
