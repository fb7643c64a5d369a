"""How `multilingual` reads a text, and the labels of the ready models."""

import sys

import made
import numpy as np
import pytest
import soundfile

from asrdnn import AsrdnnError, Recognizer
from asrdnn.folders.alignment_folder import read_inventory
from asrdnn.kaldi.archives import read_int_vectors
from asrdnn.lexicon.espeak import Espeak
from asrdnn.model.description import Description
from asrdnn.model.ready import model_folder
from asrdnn.phones import CMU_PHONES
from asrdnn.recognition.script_reader import ScriptReader


def reader(model="multilingual"):
    return ScriptReader(["sil", *CMU_PHONES], model_folder(model) / "lexicon.txt")


def shown(script):
    return [[" ".join(way) for way in ways] for ways in script.labels or script.units]


def first(script):
    return " | ".join(ways[0] for ways in shown(script))


@pytest.mark.parametrize(
    ("text", "words", "phones", "how"),
    [
        ("/ˈɡuː.tn̩ t͡ʃa˥˩/", ["ˈɡuː.tn̩", "t͡ʃa˥˩"], "ɡ uː t n̩ | t͡ʃ a˥˩", "words in IPA"),
        ("tʃ a ˥ sil ŋ", [], "tʃ | a˥ | sil | ŋ", "phones in IPA"),
        ("Shamba, 12.", ["Shamba", "12"], "sh a m b a | spn", "its letters"),
        (
            "Жук 天气很冷",
            ["Жук", "天气", "很", "冷"],
            "zh u k | t i a n q i | h e n | l e ng",
            "its letters",
        ),
    ],
)
def test_a_text_alone_is_read_as_ipa_or_by_its_letters(caplog, text, words, phones, how):
    script = reader().read(text, None)
    assert (script.words, first(script)) == (words, phones)
    assert how in caplog.text


@pytest.mark.parametrize(
    ("language", "text", "words", "phones"),
    [
        ("de", "Tür, zu!", ["Tür", "zu"], "ts uː"),
        ("fr", "les amis", ["les", "amis"], "l e z"),
        ("pt_BR", "dia", ["dia"], "dʒ i æ"),
        ("de", "am 3. Mai", ["am", "3", "Mai"], "d ɾ ɪ t ə n"),
        ("zh", "我们吃饭。", ["我们", "吃饭"], "ʈʂʰ ɨ f a n"),
        ("ja", "私は1984年", ["私", "は", "1984", "年"], "n e̞ ɴ"),
        ("de", "中", ["中"], "zh o ng"),
    ],
)
def test_languages(language, text, words, phones):
    pytest.importorskip("janome" if language == "ja" else "espeakng_loader")
    script = reader().read(text, None, language=language)
    assert script.words == words
    assert any(phones in ways for ways in shown(script))


def test_what_cannot_be_read_is_refused_with_the_cure(tmp_path):
    pytest.importorskip("espeakng_loader")
    for code in ("german", "de-AT", "deu"):
        with pytest.raises(AsrdnnError, match=r"nearest are de \(German\)"):
            reader().check(None, code)
    with pytest.raises(AsrdnnError, match="for English words"):
        reader().check(None, "de", "arpabet")
    with pytest.raises(AsrdnnError, match="align with `multilingual`"):
        ScriptReader(["sil", "a"], tmp_path / "lexicon.txt").check(None, "de")
    (tmp_path / "sampa").write_text("schon S o: n\nbitte b I t @\n")
    with pytest.raises(AsrdnnError, match="neither IPA nor ARPAbet, such as @ I S"):
        reader().check(tmp_path / "sampa")


def test_without_espeak_the_message_names_its_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "espeakng_loader", None)
    with pytest.raises(AsrdnnError, match="pip install espeakng-loader"):
        Espeak("German")


def test_a_lexicon_as_the_montreal_forced_aligner_has_them(tmp_path):
    (tmp_path / "mfa.dict").write_text(
        "<eps>\t1.0\t0.0\t0.0\t0.0\tsil\n<unk>\t0.99\t0.1\t1.0\t1.0\tspn\n"
        "天\t0.99\t0.2\t1.0\t1.1\ttʰ j e˥˥ n\n气\t0.99\t0.2\t1.0\t1.1\ttɕʰ i˥˩\n"
        "是\t0.5\t0.2\t1.0\t1.1\tʂ ʐ̩˨\n是\t0.99\t0.2\t1.0\t1.1\tʂ ʐ̩˥˩\n",
        "utf-8",
    )
    script = reader().read("天气是<unk> bo", tmp_path / "mfa.dict")
    assert script.words == ["天气", "是", "<unk>", "bo"]
    assert first(script) == "tʰ j e˥˥ n | tɕʰ i˥˩ | ʂ ʐ̩˥˩ | spn | b o"
    assert script.guesses == {"bo": ["b", "o"]}


@pytest.mark.parametrize("entries", ["nein n ay n\ndi d iy\nzehn t s ey n\n", "9 spn\n"])
def test_a_lexicon_that_is_not_english_brings_no_english(tmp_path, entries):
    (tmp_path / "own").write_text(entries)
    assert shown(reader().read("nein 9", tmp_path / "own"))[1] == ["spn"]


def test_english_takes_corrections_in_ipa(tmp_path):
    (tmp_path / "own").write_text("loch l ɒ x\n", "utf-8")
    assert first(reader("english").read("above Loch", tmp_path / "own")) == "ə b ʌ v | l ɒ x"


@pytest.fixture(scope="module")
def multilingual(downloaded):
    pytest.importorskip("espeakng_loader")
    downloaded(Description.read(model_folder("multilingual")).encoder.source.name)
    return Recognizer.load("multilingual")


def spoken(voice, *phrases):
    """The phrases with pauses around them, its rate, and the start of each."""
    espeak = Espeak("the test")
    parts = [np.pad(espeak.say(each, voice, 150, 50)[0], (6000, 0)) for each in (*phrases, " ")]
    samples = np.concatenate(parts) / 2
    starts = (np.cumsum([0, *map(len, parts)])[: len(phrases)] + 6000) / espeak.rate
    return samples + np.random.default_rng(0).normal(0, 0.001, len(samples)), espeak.rate, starts


def test_german_words_are_placed_and_the_audio_chooses_the_reading(multilingual):
    samples, rate, starts = spoken("de", "Schöne", "neunzehn hundert vier", "Wälder")
    found = multilingual.align(samples, "Schöne 1904 Wälder", rate=rate, language="de")
    assert [word.start for word in found.words] == pytest.approx(starts, abs=0.06)
    assert "ʃ øː n ə" in found.text
    assert "n ɔø n ts eː n" in found.text
    with pytest.raises(AsrdnnError, match="would hear English phones"):
        multilingual.transcribe(samples, rate=rate)


def test_english_labels_for_phoneticians(multilingual):
    samples, rate, _ = spoken("en-us", "above", "one nine eight four", "further")
    english, text = Recognizer.load("english"), "Above 1984 further"
    found = english.align(samples, text, rate=rate, phones="arpabet")
    assert found.text == "AH0 B AH1 V W AH1 N N AY1 N EY1 T F AO1 R F ER1 DH ER0"
    assert found.phones[0].start == found.words[0].start > 0.2
    found = multilingual.align(samples, text, rate=rate, language="en")
    assert found.text.startswith("sil ə b ʌ v")
    assert found.text.endswith("f ɝ ð ɚ sil")


@pytest.mark.usefixtures("multilingual")
def test_it_starts_the_alignment_of_a_corpus_in_another_script(tmp_path):
    for speaker, text in enumerate(["мама шутит", "шутит мама", "тише мама"]):
        samples, rate, starts = spoken(f"ru+m{speaker + 1}", *text.split())
        (folder := tmp_path / "own" / f"speaker{speaker}").mkdir(parents=True)
        soundfile.write(folder / "said.wav", samples, rate)
        (folder / "said.txt").write_text(text, "utf-8")
    e = made.run_stages(tmp_path / "own", tmp_path, "align.model=multilingual", last=3)
    inventory = read_inventory(e.ali / "train")
    (states,) = read_int_vectors(e.ali / "train/ali.ark").values()
    assert {*inventory.phones} == {"sil", *"машутие"}
    spoken_frames = np.flatnonzero(~np.isin(states, inventory.states["sil"]))
    assert spoken_frames[0] / 100 == pytest.approx(starts[0], abs=0.06)
