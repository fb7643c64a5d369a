"""From transcripts to phones: unknown words, letters, silences and label files."""

import json
import shutil

import pytest
from annotated import LEXICON, recordings, three_sets

from asrdnn.errors import AsrdnnError
from asrdnn.folders.data import DataDir
from asrdnn.lexicon.files import read_lexicon

WORDS = {"lexicon.txt": "".join(f"{a}{b} {a} {b}\n" for a in "bdk" for b in "aiu")}


def test_an_unknown_word_is_guessed_listed_and_can_be_corrected(prepare, tmp_path):
    data = prepare(three_sets("ba kudi", "kudi [cough] 3.5") | WORDS)
    assert data.said() == ["b a k u d i", "k u d i spn spn"]
    assert data.read("missing_words.txt") == "kudi 4\n3.5 1\n"
    assert data.read("guessed_words.txt") == "kudi\tk u d i\n3.5\tspn\n"
    assert data.read("test/caveats.txt") == (
        "guessed pronunciations in 1 of 1 references: 1 of the set's 2 words\n"
    )
    given = read_lexicon(data.folder / "lang/lexicon.txt").for_export()
    assert sorted(given.entries) == WORDS["lexicon.txt"].split()[::3]
    assert "spn for unknown words in 1 of 2 references" in data.read("train/caveats.txt")
    corrected = data.read("guessed_words.txt").replace("k u d i", "k u d").replace("spn", "d a")
    data = prepare({"fixed.txt": corrected}, f"data.extra_lexicon={tmp_path}/mine/fixed.txt")
    assert data.said() == ["b a k u d", "k u d spn d a"]
    assert not data.read("test/caveats.txt") + data.read("guessed_words.txt")


def test_the_lists_of_words_outlive_a_failure(prepare, tmp_path, caplog):
    with pytest.raises(AsrdnnError, match="no phone but silence and noise"):
        prepare(three_sets("привет") | WORDS)
    (guesses,) = tmp_path.glob("mine-work/data*/guessed_words.txt")
    assert str(guesses) in caplog.text
    assert guesses.with_name("missing_words.txt").read_text("utf-8") == "привет 3\n"


@pytest.mark.parametrize(
    ("text", "phones", "said"),
    [
        ("Она чит+ала.", "о н а ч и т а л а", "letters"),
        ("t͡ʃiːz kʰæt", "t͡ʃ iː z kʰ æ t", "IPA segments"),
    ],
)
def test_without_a_lexicon_words_are_spelled(prepare, caplog, text, phones, said):
    data = prepare(three_sets(text))
    assert data.said() == [phones]
    assert f"their {said} are the phones" in caplog.text
    assert "letters stand for phones" in data.read("test/caveats.txt")


def test_a_setting_says_whether_transcripts_are_words(prepare):
    assert prepare(three_sets("ma ta")).said() == ["ma ta"]
    assert prepare({}, "data.transcripts=words").said() == ["m a t a"]
    assert prepare(three_sets("zhang shuang"), "data.transcripts=phones").said() == ["zhang shuang"]


@pytest.mark.parametrize(
    ("text", "overrides"),
    [
        ("pau m i sp z pau", []),
        ("silB m i sp z silE", []),
        ("<s> sil m i <sil> z SIL </s>", []),
        ("QQ m i sp z QQ", ["data.silences=QQ"]),
    ],
)
def test_every_name_of_a_pause_is_one_silence(prepare, text, overrides):
    data = prepare(three_sets(text), *overrides)
    assert data.said() == ["sil m i sil z sil"]
    assert json.loads(data.read("corpus.json"))["phones"] == ["sil", "i", "m", "z"]


def test_pauses_among_words_are_not_words_and_words_are_not_pauses(prepare):
    lexicon = "she sh iy sp\npause p ao z sp\n"
    data = prepare(three_sets("sil she sp pause sil") | {"lexicon.txt": lexicon})
    assert data.said() == ["sh iy p ao z"]


def test_kaldis_timit_directories_hold_phones_despite_their_lexicon(prepare, reference, tmp_path):
    files = {}
    for name in ("train", "dev", "test"):
        shutil.copytree(reference / "data" / name, tmp_path / "mine" / name)
        lines = (reference / "data" / name / "text").read_text().splitlines()
        files[f"{name}/wav.scp"] = "".join(f"{line.split()[0]} {name}.wav\n" for line in lines)
        files[f"{name}.wav"] = 0.2
    phones = {phone for line in lines for phone in line.split()[1:]}
    data = prepare(files | {"local/dict/lexicon.txt": "".join(f"{p} {p}\n" for p in phones)})
    assert data.read("test/text").split() == (reference / "data/test/text").read_text().split()
    assert DataDir(data.folder / "test").marks_silence


TIMES = [(0, 0.5, "sil"), (0.5, 1, "ʃ"), (1, 2.25, "i"), (2.25, 3, "sil")]


def lines(form, pause="sil", unit=1):
    rows = [(a * unit, b * unit, pause if label == "sil" else label) for a, b, label in TIMES]
    return "".join(form.format(*row) + "\n" for row in rows)


LABELS = {
    "HTK": ("lab", lines("{:.0f} {:.0f} {}", unit=1e7)),
    "HTK's scores": ("lab", lines("{:.0f} {:.0f} {} -70.25 WORD", "sp", 1e7) + ".\n"),
    "HTS": ("lab", lines("  {:.0f}  {:.0f} x^x-{}+x=x@1_2/A:0-1+2", "pau", 1e7)),
    "Festival": ("lab", "separator ;\nnfields 1\n#\n" + lines("\t{1:.5f} 125 {2}", "pau")),
    "Julius": ("lab", lines("{:.7f} {:.7f} {}", "silB")),
    "Audacity": ("txt", lines("{:.6f}\t{:.6f}\t{}").replace(".", ",").replace("\n", "\r\n")),
    "samples": ("phn", lines("{:.0f} {:.0f} {}", unit=16000)),
    "milliseconds": ("PHN", lines("{:.0f} {:.0f} {}", "_", 1000)),
}


@pytest.mark.parametrize("form", LABELS)
def test_timed_phones_of_any_set_are_the_alignments(prepare, form):
    suffix, text = LABELS[form]
    data = prepare(three_sets(text, suffix=suffix))
    assert (data.said(), data.times()) == (["sil ʃ i sil"], TIMES)
    assert json.loads(data.read("corpus.json"))["scoring"] == "plain"


def test_other_phones_in_timits_folders_keep_timits_speakers(prepare):
    names = ["TRAIN/DR1/FAAA0/SI1", "TRAIN/DR1/FAAA0/SA1", "TEST/DR1/MB0/SI2", "DEV/DR1/MC0/SI3"]
    data = prepare(recordings(dict.fromkeys(names, LABELS["samples"][1]), "PHN"))
    assert data.table("train") == {"faaa0_si1": "sil ʃ i sil"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.0 2.0 m\n1.0 3.0 i\n", "line 2: times out of order"),
        ("#\n1.0 125 m\n2.0 i\n", "line 3: expected `end colour label`"),
        ("0.0 2.0 m\n2.0 9.0 i\n", "cut off at 3.00 s, before its labels end at 9.00 s"),
    ],
)
def test_faulty_labels_are_refused(prepare, text, message):
    with pytest.raises(AsrdnnError, match=message):
        prepare(three_sets(LABELS["Julius"][1], text, suffix="lab"))


def test_timed_words_and_sentences_are_not_phones(prepare):
    words, sentences = "0.5 1.0 she\n1.0 1.5 had\n", "0.2\t1.0\tShe had.\n1.5\t2.5\tHe shed.\n"
    data = prepare(three_sets(words, sentences, suffix="lab") | {"lexicon.txt": LEXICON})
    assert data.said() == ["sh iy hh ae d", "sh iy hh ae d", "hh iy sh eh d"]
    assert data.spans() == [(0, 3), (0.2, 1), (1.5, 2.5)]
    assert not data.times()


def test_a_few_recordings_without_timed_phones_are_left_out_and_counted(prepare):
    data = prepare(three_sets(LABELS["Julius"][1], "several whole words", suffix="lab"))
    assert data.times() == TIMES
    assert "1 of the corpus's 4 utterances left out" in data.read("test/caveats.txt")
