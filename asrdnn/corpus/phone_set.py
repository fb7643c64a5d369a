"""The phones that a corpus's model will have, and which of them is silence."""

from collections import Counter

from asrdnn.corpus.contents import Contents
from asrdnn.corpus.phones import SILENCE, TIMIT_SILENCE, timit_phones
from asrdnn.errors import AsrdnnError
from asrdnn.hmm.ngram import SENTENCE_END, SENTENCE_START

MAX_PHONES = 500
_SILENCES = (SILENCE, "SIL", "Sil", TIMIT_SILENCE)


def phone_set(kind: str, contents: Contents) -> tuple[list[str], str]:
    if kind == "timit":
        return timit_phones(), TIMIT_SILENCE
    used = Counter(phone for sentence in contents.phones.values() for phone in sentence)
    if lexicon := contents.lexicon:
        words = {word for sentence in contents.words.values() for word in sentence}
        used.update(phone for word in words for way in lexicon.entries[word] for phone in way)
    # A word is seen a few times, a phone a great many.
    long_and_rare = sum(
        len(token) > 3 and token.isascii() and count < 3 for token, count in used.items()
    )
    examples = " ".join(list(used)[:5])
    if not lexicon and (len(used) > MAX_PHONES or long_and_rare > len(used) / 4):
        raise AsrdnnError(
            f"the transcripts seem to be in words, not in phones ({len(used)} different ones, "
            f"such as {examples}): give a lexicon with --set data.lexicon=FILE"
        )
    if len(used) > MAX_PHONES:
        raise AsrdnnError(
            f"the lexicon has {len(used)} phones, such as {examples}, past the limit of "
            f"{MAX_PHONES}: check that spaces part them"
        )
    if reserved := used.keys() & {SENTENCE_START, SENTENCE_END, "<eps>"}:
        raise AsrdnnError(
            f"{reserved.pop()} cannot be a phone: remove it from the transcripts or lexicon"
        )
    silence = next((name for name in _SILENCES if name in used), SILENCE)
    return [silence, *sorted(used.keys() - {silence})], silence
