"""The phones that a corpus's model will have, and which of them is silence."""

from collections.abc import Collection

from asrdnn.corpus.phones import SILENCE, TIMIT_SILENCE
from asrdnn.errors import AsrdnnError
from asrdnn.hmm.ngram import SENTENCE_END, SENTENCE_START

MAX_PHONES = 500
_SILENCES = (SILENCE, "SIL", "Sil", TIMIT_SILENCE)


def silence_among(phones: Collection[str]) -> str:
    return next((name for name in _SILENCES if name in phones), SILENCE)


def phone_set(used: set[str], silence: str, cure: str) -> list[str]:
    """Silence, then the others in order. `cure` is what to do if there are too many."""
    if len(used) > MAX_PHONES:
        raise AsrdnnError(
            f"the corpus has {len(used)} phones, such as {' '.join(sorted(used)[-5:])}, past the "
            f"limit of {MAX_PHONES}: {cure}"
        )
    if reserved := used & {SENTENCE_START, SENTENCE_END, "<eps>"}:
        raise AsrdnnError(
            f"{reserved.pop()} cannot be a phone: remove it from the transcripts or lexicon"
        )
    return [silence, *sorted(used - {silence})]
