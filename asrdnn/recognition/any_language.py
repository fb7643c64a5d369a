"""A text in any language as segments of the IPA: by a lexicon, by eSpeak NG, or as written."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.hmm.ipa_states import letters
from asrdnn.lexicon.alphabets import KANA, UNSPACED, by_letters, words_of
from asrdnn.lexicon.entries import Lexicon, Word
from asrdnn.lexicon.guesses import Guesser
from asrdnn.lexicon.languages import Language
from asrdnn.lexicon.pronouncer import Pronouncer, Pronunciation, Script
from asrdnn.lexicon.text import (
    TOKEN,
    are_ipa,
    are_phones,
    has_ipa,
    is_noise,
    is_unspoken,
    segments,
    spelled,
    tokens,
)
from asrdnn.phones import NOISE_PHONE, SILENCE, in_ipa, is_non_speech, is_pause
from asrdnn.progress import log

_ENOUGH_TO_GUESS = 200  # words; the letters are a better guide than a smaller lexicon
_MOST_FOREIGN = 0.2  # of a lexicon's words
_AROUND_IPA = '/[]⟨⟩,.;?"“”«»|‖…-–—'


def check_ipa(lexicon: Lexicon, path: Path) -> None:
    """SAMPA's capitals and signs would be taken for other sounds, or for none."""
    foreign = {
        phone
        for phone in lexicon.phones
        if not is_non_speech(phone)
        and (re.search("[A-Z@{&]", phone) or not (letters(phone) or _is_mark(phone)))
    }
    count = sum(not foreign.isdisjoint(ways[0]) for ways in lexicon.entries.values())
    if count > _MOST_FOREIGN * len(lexicon.entries):
        raise AsrdnnError(
            f"{path}: its phones are neither IPA nor ARPAbet, such as "
            f"{' '.join(sorted(foreign)[:10])}; write them in one of those"
        )


class IpaReader:
    """What the lexicon lacks comes from `english` or the `language`. Or else it is guessed."""

    def __init__(
        self, lexicon: Lexicon, language: Language | None, english: Pronouncer | None
    ) -> None:
        self._lexicon, self._language, self._english = lexicon, language, english
        self._guesser, self._told = Guesser(lexicon), set[str]()
        self._as_written = not (lexicon.entries or language)

    def read(self, text: str, in_phones: bool) -> Script:
        said = tokens(text)
        if in_phones or (self._as_written and _are_segments(said)):
            self._tell("as phones in IPA, with spaces between them")
            phones = [NOISE_PHONE if is_noise(each) else each for each in said]
            way = _heard(Pronunciation(phones, phones), pause=SILENCE)
            return Script([[[phone]] for phone in way.phones], ipa=True)
        if self._as_written and are_ipa(said):
            self._tell("as words in IPA")
            return self._in_ipa(text)
        language = self._language
        if self._as_written and re.search(f"[{KANA}]", text):
            language = self._japanese
        if language and not language.by_letters:
            self._tell(f"as {language.name}, by eSpeak NG")
        elif language or self._as_written:
            self._tell("by its letters" + "; --language or --lexicon is surer" * (not language))
        return self._in_words(text, language)

    @cached_property
    def _japanese(self) -> Language:
        return Language("ja")

    def _tell(self, how: str) -> None:
        if how not in self._told:
            self._told.add(how)
            log.info(f"the text is read {how}")

    def _in_ipa(self, text: str) -> Script:
        script = Script(ipa=True)
        for token in TOKEN.findall(" ".join(tokens(text))):
            word = token if is_noise(token) else token.strip(_AROUND_IPA)
            if any(map(str.isalnum, word)) and not is_unspoken(word):
                labels = spelled(word.replace(":", "ː"), ipa=True)
                _add(script, word, [[Pronunciation(labels, labels)]])
        return script

    def _in_words(self, text: str, language: Language | None) -> Script:
        spellings = defaultdict[str, list[str]](list)

        def spaced(run: re.Match[str]) -> str:
            cut = language.words_of(run[0]) if language else [(w, w) for w in words_of(run[0])]
            for word, spelling in cut:
                spellings[word].append(spelling)
            return f" {run[0] if self._lexicon.find(run[0]) else ' '.join(w for w, _ in cut)} "

        script, words = (
            Script(ipa=True),
            self._lexicon.split(UNSPACED.sub(spaced, " ".join(tokens(text)))),
        )
        for word, following in zip(words, [*words[1:], Word("", [])], strict=False):
            written = word.written
            own = list(dict.fromkeys(spellings[written])) or [written]
            if keys := self._keys(word):
                _add(script, written, [self._listed(key) for key in keys])
            elif is_noise(written):
                _add(script, written, [[]])
            elif self._english:
                self._add_english(script, written, self._english)
            elif language and (ways := language.ways(own, following.written)):
                _add(script, written, [ways])
            else:
                _add(script, written, [self._guessed(word)], sure=self._as_written and not language)
        return script

    def _keys(self, word: Word) -> list[str]:
        """None unless the lexicon has all of the word."""
        if not self._lexicon.unknown(word.keys):
            return word.keys
        keys, rest = [], word.written
        while UNSPACED.fullmatch(rest):
            starts = (rest[:end] for end in range(len(rest), 0, -1))
            if not (key := next(filter(self._lexicon.entries.get, starts), None)):
                break
            keys.append(key)
            rest = rest.removeprefix(key)
        return [] if rest else keys

    def _listed(self, key: str) -> list[Pronunciation]:
        return [Pronunciation(way, way) for way in self._lexicon.entries[key]]

    def _add_english(self, script: Script, word: str, english: Pronouncer) -> None:
        own = english.script(word, "ipa")
        units = [[list(map(in_ipa, way)) for way in ways] for ways in own.labels]
        units = units or [[]]
        _add(script, word, [[Pronunciation(w, w) for w in ways] for ways in units], not own.guesses)

    def _guessed(self, word: Word) -> list[Pronunciation]:
        if len(self._lexicon.entries) >= _ENOUGH_TO_GUESS:
            entries = self._lexicon.entries
            parts = (entries[k][0] if k in entries else self._guesser.guess(k) for k in word.keys)
            if self._lexicon.noise_phone not in (way := [each for own in parts for each in own]):
                return [Pronunciation(way, way)]
        if has_ipa(word.written) or word.written[0].isdigit():
            return [Pronunciation(way := spelled(word.written, ipa=True), way)]
        return by_letters(word.written) if any(map(str.isalpha, word.written)) else []


def _add(
    script: Script, word: str, units: Sequence[Sequence[Pronunciation]], sure: bool = True
) -> None:
    """A unit with no pronunciation is any sound."""
    noise = Pronunciation([NOISE_PHONE], [NOISE_PHONE])
    heard = [[way for way in map(_heard, ways) if way.phones] or [noise] for ways in units]
    script.add(word, heard)
    first = [phone for ways in heard for phone in ways[0].phones]
    if not is_noise(word) and (not sure or NOISE_PHONE in first):
        script.guesses[word.lower()] = first


def _heard(way: Pronunciation, pause: str = "") -> Pronunciation:
    """A mark of tone or length that stands alone joins the phone before it."""
    phones, labels = list[str](), list[str]()
    for phone, label in zip(*way, strict=True):
        if is_pause(phone):
            phone = label = pause
        elif is_non_speech(phone) or not (letters(phone) or _is_mark(phone)):
            phone = label = NOISE_PHONE
        elif not letters(phone):
            if phones and not is_non_speech(phones[-1]) and phone not in "ˈˌ.|‖#":
                phones[-1] += phone
                labels[-1] += label
            continue
        if phone:
            phones.append(phone)
            labels.append(label)
    return Pronunciation(phones, labels)


def _is_mark(phone: str) -> bool:
    return all(unicodedata.category(each) not in ("Ll", "Lu", "Lo") for each in phone)


def _are_segments(said: list[str]) -> bool:
    """Most are one letter. A word of two letters may be all that a recording holds."""
    spoken = [each for each in said if not is_noise(each) and not _is_mark(each)]
    single = sum(len(segments(each)) == 1 or is_non_speech(each) for each in spoken)
    mostly = len(spoken) > 1 and 2 * single > len(spoken)
    return mostly and all(map(letters, spoken)) and are_phones(spoken)
