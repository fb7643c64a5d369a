"""How the phones of a result are written: as the model or the lexicon has them, or in a form."""

from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

from asrdnn.errors import AsrdnnError
from asrdnn.lexicon.pronouncer import Script
from asrdnn.phones import NOISE_PHONE, PHONE_FORMS, fold_to_39, in_ipa, is_arpabet, is_pause
from asrdnn.transcripts.transcription import Segment


def check_form(form: str, phones: Sequence[str]) -> None:
    if form not in PHONE_FORMS:
        raise AsrdnnError(f"phones={form}: choose one of {', '.join(PHONE_FORMS)}")
    if form != "trained" and not is_arpabet(each for each in phones if not _is_noise(each)):
        raise AsrdnnError(
            f"phones={form} is for TIMIT's and CMUdict's phones; this model has others"
        )


def in_form(segments: Sequence[Segment], form: str) -> tuple[Segment, ...]:
    """`arpabet` leaves the pauses out, so that a tier has empty intervals there."""

    def spelled(phone: str) -> str | None:
        if form == "trained" or _is_noise(phone):
            return phone
        if form == "arpabet":
            return None if is_pause(phone) or phone.lower() == "epi" else phone.upper()
        return in_ipa(phone) if form == "ipa" else fold_to_39(phone)

    return tuple(
        replace(each, label=label)
        for each in segments
        if (label := spelled(each.label)) is not None
    )


def _is_noise(phone: str) -> bool:
    return phone.lower() in (NOISE_PHONE, "nsn")


def labelled(
    phones: Sequence[Segment], units: Sequence[int | None], script: Script, form: str
) -> list[Segment]:
    """Aligned phones, under the labels of the pronunciations that the audio chose.

    `units` has each phone's place in the script. A pause or a gap has none.
    """
    found = list[Segment]()
    for unit, pairs in groupby(zip(units, phones, strict=True), lambda pair: pair[0]):
        own = [phone for _, phone in pairs]
        labels = script.labels_of(unit, [each.label for each in own])
        found += [replace(each, label=label) for each, label in zip(own, labels, strict=True)]
    return found if script.ipa else list(in_form(found, form))


def labelled_by_words(
    phones: Sequence[Segment],
    words: Sequence[Segment],
    labels: Callable[[str, list[str]], Sequence[str]],
) -> list[Segment]:
    """Recognised phones, under the `labels` that their words give them."""
    found, middles = list(phones), [(each.start + each.end) / 2 for each in phones]
    for word in words:
        own = slice(bisect(middles, word.start), bisect(middles, word.end))
        named = zip(phones[own], labels(word.label, [p.label for p in phones[own]]), strict=True)
        found[own] = [replace(phone, label=label) for phone, label in named]
    return found
