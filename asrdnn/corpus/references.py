"""The phones of each utterance, which training aligns and a PER is scored against."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

from asrdnn.corpus.opened import Opened
from asrdnn.lexicon.entries import Entries, Lexicon, Origin
from asrdnn.lexicon.guesses import spelling_lexicon
from asrdnn.lexicon.pronouncer import Pronouncer
from asrdnn.lexicon.text import are_ipa, are_phones, folded, is_noise, is_unspoken, tokens
from asrdnn.phones import (
    NOISE_PHONE,
    SILENCE,
    TIMIT_SILENCE,
    is_pause,
    is_pause_among_words,
    plain_spellings,
    respelled,
    silence_among,
    timit_phones,
)
from asrdnn.progress import log
from asrdnn.settings import DataSettings
from asrdnn.transcripts.tiers import Interval

_MOSTLY_KNOWN = 0.5  # below this share of its words, a lexicon is for other phones
_NEARLY_ALL = 0.9

Form = Literal["times", "phones", "words"]  # of a corpus's transcripts
Sets = dict[str, list[Opened]]


@dataclass(frozen=True)
class Reference:
    phones: list[str]
    words: list[str] = field(default_factory=list)  # keys of the lexicon
    times: list[Interval] = field(default_factory=list)


@dataclass
class References:
    sets: dict[str, dict[str, Reference]]  # by the set's name, then the utterance's id
    silence: str
    lexicon: Lexicon | None = None
    guesses: dict[str, list[str]] = field(default_factory=dict)  # of words in the references
    spelled: bool = False  # letters stand for phones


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


def timit_references(sets: Sets) -> References:
    found = {
        name: {
            each.id: Reference([phone.label for phone in each.phones], [], list(each.phones))
            for each in members
        }
        for name, members in sets.items()
    }
    return References(found, TIMIT_SILENCE)


def make_references(
    main: Sets,
    further: Sets,
    form: Form,
    lexicon: Lexicon | None,
    extra: Lexicon | None,
    settings: DataSettings,
) -> References:
    """Further test sets are spelled as the main ones are, and change nothing in those."""
    if form == "words":
        return _from_words(main, further, lexicon, extra, settings)
    references = _from_phones(main, further, form == "times", settings)
    if form == "times":
        _add_words(references, main | further, lexicon, extra, settings)
    elif lexicon:
        log.info("the transcripts are in phones, so the lexicon is not used")
    return references


def _from_phones(main: Sets, further: Sets, timed: bool, settings: DataSettings) -> References:
    def labels(each: Opened) -> list[str]:
        if not each.phones:
            return tokens(each.text)
        own = ["_".join(tokens(phone.label)) for phone in each.phones]
        # Beside transcripts without times, which leave pauses out, these must leave them out too.
        return own if timed else [one for one in own if not is_pause(one, settings.silences, True)]

    counts = Counter(label for each in chain(*main.values()) for label in labels(each))
    plain = plain_spellings(Counter({label: count for label, count in counts.items() if label}))
    own = {plain.get(label, label) for label in counts}
    silence = silence_among(own)
    # TIMIT's rule of scoring folds its pau, so there it stays a phone of its own.
    as_timit = not timed and silence == TIMIT_SILENCE and own <= set(timit_phones())
    noises = sum(count for label, count in counts.items() if is_noise(label))
    pauses = set()
    # A gap between labels becomes a silence only where other pauses have labels.
    marked = any(is_pause(label, settings.silences, timed) for label in counts if label)

    def phone(label: str) -> str:
        if not (label or marked):
            return ""
        if label in settings.silences or (not as_timit and is_pause(label, (), timed)):
            pauses.add(label)
            return silence
        if is_noise(label) and 2 * noises < counts.total():  # else brackets are the phones' own
            return "" if is_unspoken(label) and not timed else NOISE_PHONE
        return plain.get(label) or (respelled(label, own) if plain else label)

    def reference(each: Opened) -> Reference:
        phones = [spelled[label] for label in labels(each)]
        times = [one._replace(label=p) for one, p in zip(each.phones, phones, strict=False) if p]
        return Reference(list(filter(None, phones)), [], times if timed else [])

    others = (label for each in chain(*further.values()) for label in labels(each))
    spelled = {label: phone(label) for label in {*counts, *others}}
    if renamed := sorted(pauses - {silence, ""}):
        log.info(f"read as silence: {' '.join(renamed)}")
    sets = {name: {e.id: reference(e) for e in own} for name, own in (main | further).items()}
    return References(sets, silence)


def _keys(each: Opened, lexicon: Lexicon, settings: DataSettings) -> list[str]:
    """HTK's word labels have `sil` and `sp` among them, but in some language `sil` is a word."""
    said = [
        token
        for token in each.text.split()
        if token not in settings.silences
        if not is_pause_among_words(token) or lexicon.find(token) or _may_be_spelled(token, lexicon)
    ]
    return lexicon.words(" ".join(said))


def _may_be_spelled(token: str, lexicon: Lexicon) -> bool:
    return not lexicon.entries and token.lower() == SILENCE


def _with_extra(lexicon: Lexicon, extra: Lexicon | None) -> Lexicon:
    if extra is None:
        return lexicon
    own = lexicon.phones
    added = {
        word: [[respelled(phone, own) for phone in way] for way in ways]
        for word, ways in extra.entries.items()
    }
    if own and (new := Lexicon(added).phones - own - {NOISE_PHONE}):
        log.info(f"data.extra_lexicon brings new phones: {' '.join(sorted(new))}")
    added = {lexicon.find(word) or word: ways for word, ways in added.items()}
    return Lexicon(lexicon.entries | added, origins=lexicon.origins)


def _from_words(
    main: Sets, further: Sets, given: Lexicon | None, extra: Lexicon | None, settings: DataSettings
) -> References:
    lexicon = _with_extra(given or Lexicon({}), extra)
    keys = {
        name: {each.id: _keys(each, lexicon, settings) for each in members}
        for name, members in (main | further).items()
    }
    used = {key for own in keys.values() for sentence in own.values() for key in sentence}
    # An export of a model that had no lexicon has only its alphabet.
    spelled = not given or Origin.LETTERS in given.origins.values()
    if given:
        pronouncer = Pronouncer(lexicon)
        lexicon, guesses = pronouncer.with_guesses(used), pronouncer.guesses
    else:
        lexicon = lexicon.with_corpus_words(spelling_lexicon(used).entries, Origin.SPELLED)
    if spelled:
        guesses = {word: [NOISE_PHONE] for word in used if lexicon.entries[word] == [[NOISE_PHONE]]}
        log.info(
            f"the transcripts are in words and there is no lexicon, so their "
            f"{'IPA segments' if are_ipa(used) else 'letters'} are the phones. "
            "If you have a lexicon, give it with --set data.lexicon=FILE"
        )
    heard = {key for name in main for sentence in keys[name].values() for key in sentence}
    phones = {phone for word in heard for way in lexicon.entries[word] for phone in way}
    silence = silence_among(phones)
    if given and (pauses := {p for p in phones - {silence} if is_pause(p, settings.silences)}):
        log.info(f"read as silence: {' '.join(sorted(pauses))}")
        spoken = lexicon.phones - pauses
        lexicon = Pronouncer(lexicon, spoken, silence, pauses=pauses).sayable_lexicon()
    sets = {
        name: {
            key: Reference([phone for word in words for phone in lexicon.entries[word][0]], words)
            for key, words in own.items()
        }
        for name, own in keys.items()
    }
    unknown = {word: guesses[word] for word in sorted(guesses) if not is_noise(word)}
    return References(sets, silence, lexicon, unknown, spelled)


def _add_words(
    references: References,
    sets: Sets,
    given: Lexicon | None,
    extra: Lexicon | None,
    settings: DataSettings,
) -> None:
    """With words beside its timed phones, the model can later align texts in words.

    The references stay the timed phones. Only training utterances teach pronunciations.
    """
    if not all(each.text for each in chain(*sets.values())):
        return
    phones = {p for own in references.sets.values() for each in own.values() for p in each.phones}
    lexicon = _with_extra(given or Lexicon({}), extra)
    usable = Pronouncer(lexicon, phones, references.silence).sayable_lexicon()
    if len(usable.entries) < _MOSTLY_KNOWN * len(lexicon.entries):
        log.info("the lexicon is not used, since its phones are not those of the labels")
        usable = Lexicon({})
    heard = _heard(sets.get("train", ()), references)
    if not (entries := heard | usable.entries):
        return
    lexicon = Lexicon(entries, origins=dict.fromkeys(heard.keys() - usable.entries, Origin.HEARD))
    for name, members in sets.items():
        for each in members:
            references.sets[name][each.id].words.extend(_keys(each, lexicon, settings))
    used = (
        word for own in references.sets.values() for each in own.values() for word in each.words
    )
    references.lexicon = Pronouncer(lexicon).with_guesses(used)


def _heard(training: Iterable[Opened], references: References) -> Entries:
    """Each word's pronunciations as the tiers of words and phones show them, commonest first."""
    counts = defaultdict[str, Counter[tuple[str, ...]]](Counter)
    plain = Lexicon({})
    for each in training:
        phones = references.sets["train"][each.id].times
        for word in each.words:
            keys = plain.words(word.label)
            way = tuple(p for p in _inside(word, phones) if p != references.silence)
            if len(keys) == 1 and way:
                counts[keys[0]][way] += 1
    return {word: [list(way) for way, _ in ways.most_common()] for word, ways in counts.items()}


def _inside(word: Interval, phones: Sequence[Interval]) -> list[str]:
    return [each.label for each in phones if word.start <= (each.start + each.end) / 2 < word.end]
