"""The names that people and programs give to silence."""

from collections.abc import Collection

_NEVER_WORDS = {"sil", "h#", "sp", "silb", "ssil", "<sil>", "<p:>", "<p>", "<pause>", "[sil]"}
_NEVER_WORDS |= {"{sil}", "!sil", "{sl}", "{sp}"}
_PERHAPS_WORDS = {"pau", "sile", "silence", "pause"}
# Between spaced phones these may mark a boundary, but a stretch of time that has one is a pause.
_WHEN_TIMED = {"", "#", "_", "-", "...", "\u2026", "(.)", "(...)", "<eps>", "<s>", "</s>"}


def is_pause(phone: str, others: Collection[str] = (), timed: bool = False) -> bool:
    """`others` are the user's own names, from `data.silences`."""
    return phone.lower() in _PERHAPS_WORDS or is_pause_among_words(phone, others, timed)


def is_pause_among_words(word: str, others: Collection[str] = (), timed: bool = False) -> bool:
    return (
        word.lower() in _NEVER_WORDS
        or word == "silE"
        or word in others
        or (timed and word in _WHEN_TIMED)
    )
