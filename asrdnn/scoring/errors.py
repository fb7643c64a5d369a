"""Levenshtein errors between reference and hypothesis phones, or words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

Phones = Sequence[str]


@dataclass(frozen=True)
class Errors:
    by_utterance: list[int]
    lengths: list[int]
    kinds: Counter[str]

    @property
    def per(self) -> float:
        return 100 * sum(self.by_utterance) / max(sum(self.lengths), 1)

    def __str__(self) -> str:
        return self.line("PER")

    def line(self, measure: str) -> str:
        return (
            f"%{measure} {self.per:.2f} [ {sum(self.by_utterance)} / {sum(self.lengths)}, "
            f"{self.kinds['insert']} ins, {self.kinds['delete']} del, {self.kinds['replace']} sub ]"
        )


def count_errors(pairs: Sequence[tuple[Phones, Phones]]) -> Errors:
    edits = [Levenshtein.editops(reference, hypothesis) for reference, hypothesis in pairs]
    kinds = Counter(str(edit.tag) for each in edits for edit in each)
    return Errors([len(each) for each in edits], [len(reference) for reference, _ in pairs], kinds)


def paired_phones(reference: Phones, hypothesis: Phones) -> list[tuple[str, str]]:
    """The two side by side, with "" opposite an insertion or a deletion."""
    pairs: list[tuple[str, str]] = []
    for block in Levenshtein.opcodes(reference, hypothesis):
        said = reference[block.src_start : block.src_end]
        heard = hypothesis[block.dest_start : block.dest_end]
        pairs += zip(said or [""] * len(heard), heard or [""] * len(said), strict=True)
    return pairs
