"""How a model of CMUdict's phones hears any segment of the IPA.

A sound of another language lies between several English phones, so each of its states is a mixture
of theirs. Every phone of the same manner has a small share too. Then a sound that the model takes
for an unexpected phone still has its boundaries in the right places.
"""

import unicodedata
from collections.abc import Iterable
from functools import cache

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.errors import AsrdnnError
from asrdnn.hmm.inventory import Inventory

Mixture = dict[tuple[str, int], float]  # the share of each phone's first, second or third state

VOWELS = "aa ae ah ao aw ay eh er ey ih iy ow oy uh uw"
_MANNERS = (VOWELS, "p t k b d g", "ch jh", "f th s sh hh", "v dh z zh", "m n ng", "l r w y")
_OTHER_SHARE = 0.5  # of a phone that is listed after the nearest
_MANNER_SHARE = 0.5  # of all the phones of the nearest one's manner together
_LOWEST_LOG = -70  # a lower probability would be zero in float32

# Letters, and the phones that they are heard as, with the nearest first.
_TABLE = {
    "i": "iy ih",
    "ɪᵻɩ": "ih iy",
    "yʏ": "uw iy ih",
    "ɨɿʅ": "ih uw iy ah",
    "ʉ": "uw uh",
    "ɯ": "uw uh ih ah",
    "u": "uw uh ow",
    "ʊᵿɷ": "uh uw ow",
    "e": "ey eh ih",
    "ø": "uh er ih ey",
    "ɘəǝ": "ah ih uh",
    "ɵɤ": "uh ah ow",
    "o": "ow ao uh",
    "ɛεᴇ": "eh ae ey",
    "œɶɞɜ": "ah er eh uh",
    "ɚɝ": "er",
    "ʌɐ": "ah aa",
    "ɔ": "ao ow aa",
    "æ": "ae eh",
    "aᴀ": "aa ah ae",
    "ɑɒα": "aa ao",
    "p": "p b",
    "b": "b",
    "ɓ": "b m",
    "tʈ": "t d",
    "dɖ": "d",
    "ɗᶑ": "d n",
    "cȶ": "k t ch",
    "ɟʄȡ": "g d jh",
    "kq": "k g",
    "ɡgɢɠʛ": "g",
    "ʔʡɂ": "t k hh",
    "ʘ": "p k",
    "ǀǃǂǁ!ʇʗʖ": "k t ch",
    "mɱ": "m",
    "nɳ": "n",
    "ɲȵ": "n ng y",
    "ŋɴ": "ng n",
    "ʙ": "b v",
    "r": "r d er",
    "ɾɽɺ": "d r l",
    "ɹɻ": "r",
    "ʀʁ": "r hh g",
    "ɸf": "f",
    "βvⱱ": "v b w",
    "θ": "th",
    "ð": "dh d",
    "s": "s",
    "z": "z",
    "ʃʂɕɧ": "sh s",
    "ʒʐʑ": "zh z",
    "ç": "sh hh",
    "ʝ": "y zh",
    "xχ": "hh k sh f",
    "ɣγ": "g hh v",
    "hɦħʜ": "hh",
    "ʕʢ": "hh aa r",
    "ɬꞎ": "sh th s",
    "ɮ": "zh l",
    "ʋ": "v w",
    "j": "y iy",
    "ɥ": "y w",
    "ɰ": "w g",
    "w": "w uw",
    "ʍ": "w hh f",
    "lɫɭʟ": "l",
    "ʎȴ": "l y",
}
_LETTERS = {letter: own.split() for letters, own in _TABLE.items() for letter in letters}
# Two letters that English has one phone for.
_PAIRS = {
    **dict.fromkeys(("tʃ", "tɕ", "tʂ", "ʈʂ", "cç"), "ch"),
    **dict.fromkeys(("dʒ", "dʑ", "dʐ", "ɖʐ", "ɟʝ"), "jh"),
    **dict.fromkeys(("aɪ", "ai", "aj"), "ay"),
    **dict.fromkeys(("aʊ", "au", "aw"), "aw"),
    **dict.fromkeys(("eɪ", "ei", "ej"), "ey"),
    **dict.fromkeys(("oʊ", "ou", "ow", "əʊ", "əw"), "ow"),
    **dict.fromkeys(("ɔɪ", "ɔi", "ɔj", "oɪ", "oi", "ɔʏ", "ɔø"), "oy"),
}
_RESPELLINGS = {"ʦ": "ts", "ʣ": "dz", "ʧ": "tʃ", "ʤ": "dʒ", "ʨ": "tɕ", "ʥ": "dʑ", "ƛ": "tɬ"}
_RESPELLINGS |= {"c\u0327": "ç", "s\u030c": "ʃ", "z\u030c": "ʒ", "c\u030c": "tʃ", "j\u030c": "dʒ"}
_RESPELLINGS |= {"ə˞": "ɚ", "ɜ˞": "ɝ"}
_PRENASALS = tuple("ᵐᶬⁿᶯᶮᵑᶰ")


def letters(segment: str) -> str:
    """The letters of the IPA in a segment, without its marks of length, tone, stress and so on.

    A raised letter counts if it is a nasal before the others, or if there are no others.
    """
    spelled = unicodedata.normalize("NFD", segment).lstrip("ˈˌ")
    if spelled.startswith(_PRENASALS):
        spelled = unicodedata.normalize("NFKD", spelled[0]) + spelled[1:]
    for old, new in _RESPELLINGS.items():
        spelled = spelled.replace(old, new)
    forms = spelled.lower(), unicodedata.normalize("NFKD", spelled)
    found = ("".join(each for each in form if each in _LETTERS) for form in forms)
    return next(filter(None, found), "")


@cache
def heard_as(segment: str) -> tuple[Mixture, ...]:
    """The segment's states, from left to right. It has none if it has no letter of the IPA."""
    own = letters(segment)
    if not own:
        return ()
    # The first letter gives the beginning, each gives a middle, and the last gives the end.
    places = [(own[0], 0), *((each, 1) for each in own), (own[-1], 2)]
    states = [_state(_LETTERS[each], position) for each, position in places]
    if whole := _PAIRS.get(own):
        for state, (_, position) in zip(states, places, strict=True):
            state[whole, position] = 1.0
    return tuple(states)


def _state(phones: list[str], position: int) -> Mixture:
    manner = next(own for own in map(str.split, _MANNERS) if phones[0] in own)
    shares = dict.fromkeys(manner, _MANNER_SHARE / len(manner))
    shares |= dict.fromkeys(phones[1:], _OTHER_SHARE) | {phones[0]: 1.0}
    return {(phone, position): share for phone, share in shares.items()}


def ipa_inventory(model: Inventory, segments: Iterable[str]) -> tuple[Inventory, Floats]:
    """An inventory of the model's silence and these segments, and the shares that `mixed` needs.

    The shares are (the model's states, the new states).
    """
    silence = range(len(model.states[model.silence]))
    mixtures: list[Mixture] = [{(model.silence, position): 1.0} for position in silence]
    states = {model.silence: list(silence)}
    for segment in sorted(set(segments) - {model.silence}):
        if not (own := heard_as(segment)):
            raise AsrdnnError(f"{segment!r} has no letter of the IPA, so it cannot be a phone")
        states[segment] = list(range(len(mixtures), len(mixtures) + len(own)))
        mixtures += own
    shares = np.zeros((model.size, len(mixtures)), np.float32)
    for column, mixture in enumerate(mixtures):
        for (phone, position), share in mixture.items():
            shares[model.states[phone][position], column] = share
    return Inventory(states, model.silence, len(mixtures)), shares


def mixed(logs: Floats, shares: Floats) -> Floats:
    """From the log posteriors or log priors of the model's states to those of the new states."""
    return np.asarray(np.log(np.exp(np.maximum(logs, _LOWEST_LOG)) @ shares), np.float32)
