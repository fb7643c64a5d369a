"""Whether a corpus's transcripts are timed phones, phones or words."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from asrdnn.corpus.opened import Opened
from asrdnn.lexicon.entries import Lexicon
from asrdnn.lexicon.text import are_phones, folded, is_noise, tokens
from asrdnn.phones import is_pause, respelled
from asrdnn.settings import DataSettings

Form = Literal["times", "phones", "words"]

_NEARLY_ALL = 0.9


def form_of(utterances: Sequence[Opened], lexicon: Lexicon | None, settings: DataSettings) -> Form:
    """Where only some utterances have timed phones, the form that most have."""
    untimed = [each.text for each in utterances if not each.phones]
    if not untimed:
        return "times"
    if are_in_phones(untimed, lexicon, settings):
        return "phones"
    wanted = settings.phone_tiers and len(untimed) < len(utterances)
    return "times" if wanted or 2 * len(untimed) < len(utterances) else "words"


def has_form(each: Opened, form: Form) -> bool:
    return bool({"times": each.phones, "words": each.text}.get(form, True))


def are_in_phones(
    texts: Sequence[str], lexicon: Lexicon | None, settings: DataSettings, timed: bool = False
) -> bool:
    """A lexicon is there to be used, unless the texts are plainly not in its words."""
    if settings.transcripts != "auto":
        return settings.transcripts == "phones"
    if lexicon and _maps_phones_to_themselves(lexicon):
        return True
    if not are_phones(texts):
        return False
    if lexicon is None:
        return True
    counts = Counter(token for text in texts for token in tokens(text))
    counts = Counter({t: n for t, n in counts.items() if not is_pause(t, settings.silences, timed)})
    words = sum(n for token, n in counts.items() if not lexicon.unknown(lexicon.words(token)))
    phones = sum(n for t, n in counts.items() if respelled(t, lexicon.phones) in lexicon.phones)
    enough = _NEARLY_ALL * counts.total()
    return words < enough and (timed or phones > enough)


def _maps_phones_to_themselves(lexicon: Lexicon) -> bool:
    """As the lexicon of Kaldi's TIMIT recipe does."""
    return all(
        folded(" ".join(ways[0])) == folded(word) or is_noise(word) or word.startswith("!")
        for word, ways in lexicon.entries.items()
    )
