"""Pronunciations in CMUdict's phones, for a model that learned TIMIT's narrower ones."""

from collections.abc import Collection, Sequence
from itertools import islice, product

MOST_VARIANTS = 8  # of one pronunciation

_REDUCED = {"ah": "ax", "er": "axr", "ih": "ix"}
# TIMIT's own closures, and those of Kaldi's 48 phones.
_CLOSURES = {stop: (f"{stop}cl", "vcl" if stop in "bdg" else "cl") for stop in "bdgptk"}
_CLOSURES |= {"ch": _CLOSURES["t"], "jh": _CLOSURES["d"]}
NARROW = {*_REDUCED.values(), *(each for own in _CLOSURES.values() for each in own)}


def narrow_ways(way: Sequence[str], heard: Collection[str]) -> list[tuple[str, ...]]:
    """A stop gets its closure, and may lack its release at the end. A vowel may be reduced."""
    choices = []
    for place, phone in enumerate(way, 1):
        own: list[tuple[str, ...]] = [(phone,)]
        if closure := next((each for each in _CLOSURES.get(phone, ()) if each in heard), None):
            unreleased = place == len(way) and len(phone) == 1
            own = [(closure, phone), *[(closure,)] * unreleased]
        elif _REDUCED.get(phone, "") in heard:
            own.insert(0, (_REDUCED[phone],))
        choices.append(own)
    return [sum(parts, ()) for parts in islice(product(*choices), MOST_VARIANTS)]
