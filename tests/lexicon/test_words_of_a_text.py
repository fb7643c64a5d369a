"""How the words of a transcript are found in a lexicon, or spelled without one."""

import pytest

from asrdnn.lexicon.entries import Lexicon
from asrdnn.lexicon.guesses import Guesser, spelling_lexicon
from asrdnn.lexicon.text import are_phones


def lexicon_of(words):
    return Lexicon({word: [list(word)] for word in words.split()})


@pytest.mark.parametrize(
    ("known", "text", "keys"),
    [
        ("Weg weg Masse Maße", "Weg weg, WEG Maße Masse", "Weg weg weg Maße Masse"),
        ("ışık iyi", "Işık İyi IŞIK", "ışık iyi ışık"),
        ("λόγοσ", "ΛΌΓΟΣ λόγος", "λόγοσ λόγοσ"),
        ("il m' appelle", "Il m’appelle", "il m' appelle"),
        ("cat 's", "cat's", "cat 's"),
        ("qu' aujourd'hui", "qu'aujourd'hui", "qu' aujourd'hui"),
        ("well known x-ray", "well-known X-ray well--known", "well known x-ray well known"),
        ("dit -il", "dit-il", "dit -il"),
        ("email", "e-mail", "email"),
        ("mr. u.s. us", "Mr. U.S., us.", "mr. u.s. us"),
        ("a b", "a,b a/b «a» ¿b? a…b", "a b a b a b a b"),
        ("a", "3.5 & 5% [?] 1,000.", "3.5 & 5 % [?] 1,000"),
        ("noise [noise]", "[noise], noise [NOISE]", "[noise] noise [noise]"),
        ("a noise", "(noise), <noise> a[door slams]", "(noise) <noise> a [door_slams]"),
        ("a b", "<s> a <sil> (a b) </s>", "a a b"),
    ],
)
def test_the_words_of_a_text(known, text, keys):
    assert lexicon_of(known).words(text) == keys.split()


def test_each_word_keeps_its_spelling():
    found = lexicon_of("il m' appelle").split("“Il m’appelle Zoé!”")
    assert [word.written for word in found] == ["Il", "m’appelle", "Zoé"]


@pytest.mark.parametrize(
    ("text", "phones"),
    [
        ("Мой ёж, [шум] 12!", "м о й ё ж spn spn"),
        ("ˈt͡ʃʰiːz k'ã˥˩", "t͡ʃʰ iː z kʼ ã ˥˩"),
        ("Don't-go", "d o n t g o"),
        ("किताब", "क ि त ा ब"),
        ("한", "\u1112 \u1161 \u11ab"),
    ],
)
def test_without_a_lexicon_letters_or_ipa_segments_are_the_phones(text, phones):
    words = Lexicon({}).words(text)
    entries = spelling_lexicon(words).entries
    assert [phone for word in words for phone in entries[word][0]] == phones.split()


def test_a_lexicon_of_letters_spells_new_words_too():
    guesser = Guesser(spelling_lexicon(["мой", "дом"]))
    assert (guesser.guess("мод"), guesser.guess("cat")) == (["м", "о", "д"], ["spn"])


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("h# sh ix hv eh dcl jh ih dcl d ah kcl k epi pau", True),
        ("SH IY1 HH AE1 D [noise]", True),
        ("silB t͡ʃ ɑː ĩ aɪ tʃ ŋ silE", True),
        ("zh ong1 g uo2 x iang3", True),
        ("pau sch aa ss tt j ae pau", True),
        ("м о й д о м", True),
        ("She had your dark suit.", False),
        ("Он не мы", False),
        ("ʃi hæd jɔɹ dɑɹk", False),
        ("你好 世界", False),
    ],
)
def test_phones_are_told_from_words(text, verdict):
    assert are_phones([text]) is verdict
