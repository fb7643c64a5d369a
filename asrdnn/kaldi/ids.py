"""Matching the utterance ids of files that other tools wrote."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection


def match_ids(theirs: Collection[str], ours: Collection[str]) -> dict[str, str]:
    """Our id for each of theirs that has one: Kaldi's `FAEM0_SI1392` is our `faem0_si1392`.

    The same spelling wins. Otherwise case and separators are ignored, where that leaves no doubt.
    """
    same = {key: key for key in theirs if key in ours}
    their_forms, our_forms = (_unique_forms(keys) for keys in (theirs, ours))
    return {key: our_forms[form] for form, key in their_forms.items() if form in our_forms} | same


def _unique_forms(keys: Collection[str]) -> dict[str, str]:
    forms = {key: re.sub("[-/]", "_", unicodedata.normalize("NFC", key).lower()) for key in keys}
    counts = Counter(forms.values())
    return {form: key for key, form in forms.items() if counts[form] == 1}
