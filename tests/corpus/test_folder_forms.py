"""A user's own recordings as they really arrive."""

import os
import shutil

import made
import pytest
import soundfile

from asrdnn.errors import AsrdnnError
from asrdnn.kaldi.tables import read_table
from asrdnn.transcripts.formats import read_document

SPLIT = ("data.dev_speakers=FEEE0", "data.test_speakers=MFFF0")
ARPABET = {phone: phone for phone in made.TONES}


@pytest.fixture
def root(tmp_path):
    return made.make_folder(tmp_path / "mine")


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return prepared(made.make_folder(tmp_path_factory.mktemp("clean") / "mine"), *SPLIT)


def prepared(root, *overrides, name="text"):
    data = made.run_stages(root, root.with_name("w"), *overrides, last=0).data
    return [read_table(data / subset / name) for subset in ("train", "dev", "test")]


def into_sets(root, names):
    for name, speakers in zip(names, made.SPEAKERS.values(), strict=True):
        (root / name).mkdir()
        for speaker in speakers:
            (root / speaker).rename(root / name / speaker)


@pytest.mark.parametrize(
    "names", ["train dev test", "Training validation testing", "train-1 valid eval"]
)
def test_sets_go_by_any_of_their_usual_names(root, names):
    into_sets(root, names.split())
    found = [sorted(each) for each in prepared(root, name="spk2utt")]
    assert found == [sorted(each) for each in made.SPEAKERS.values()]


def test_without_a_training_folder_val_is_a_speaker(root):
    for speaker, name in (("FAAA0", "val"), ("MBBB0", "train01")):
        (root / name).mkdir()
        (root / speaker).rename(root / name / "monday")
    assert {"val", "train01"} < prepared(root, *SPLIT, name="spk2utt")[0].keys()


def cut_off(form):
    def apply(root):
        path = root / "FAAA0/take 1.wav"
        soundfile.write(path, *soundfile.read(path), format=form)
        os.truncate(path, path.stat().st_size // 2)

    return apply


def for_each_take(change):
    return lambda root: [change(path) for path in list(root.glob("FAAA0/*.wav"))]


REFUSED = [
    (lambda root: into_sets(root, ["train", "extra", "test"]), "extra: beside a training set"),
    (
        lambda root: [shutil.copy(path, root) for path in root.glob("FAAA0/take 1.*")],
        "take 1.wav: lies beside the speakers' folders",
    ),
    (for_each_take(os.remove), "take 1.txt: no audio"),
    (
        for_each_take(lambda path: path.rename(path.with_suffix(".m4a")).write_text("AAC")),
        "take 1.m4a: not readable.*WAV or FLAC",
    ),
    (
        lambda root: shutil.copy(root / "FAAA0/take 2.wav", root / "FAAA0/Take 1.wav"),
        "differ in case alone; rename",
    ),
    *((cut_off(form), "take 1.wav: cut off") for form in ("WAV", "AIFF", "AU")),
    (cut_off("FLAC"), "take 1.wav: "),
    (lambda root: (root / "FAAA0/take 1.txt").write_text("... ?"), "take 1.txt: .* is empty"),
    (lambda root: (root / "FAAA0").rename(root / os.fsdecode(b"Jos\xe9")), "not UTF-8; rename"),
]


@pytest.mark.parametrize(("spoil", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_refused_with_the_cause(root, spoil, message):
    spoil(root)
    with pytest.raises(AsrdnnError, match=message):
        made.run_stages(root, root.with_name("w"), last=1)


def a_wav_from_a_pipe(root):
    path = root / "FAAA0/take 1.wav"
    content = path.read_bytes()
    path.write_bytes(content[:40] + b"\xff" * 4 + content[44:])


def documents(root):
    (root / "docs").mkdir()
    for name in ("prompts.txt", "speakers.txt", "interview.m4a"):
        (root / "docs" / name).write_text("about the corpus")


def htk_times(root):
    words = (root / "FAAA0/take 1.txt").read_text().split()
    (root / "FAAA0/take 1.lab").write_text("".join(f"0 900 {word}\n" for word in words))


def noises_in_the_lexicon(root):
    text = (root / "lexicon.txt").read_text().replace("aa", "aa1").replace("k iy", "k iy0\t#noun")
    (root / "lexicon.txt").write_text(f"<noise> NOISE\nkey ring\tk iy\n{text}")


def utf_16(root):
    for path in root.rglob("*.txt"):
        path.write_text(path.read_text(), "utf-16")


def a_stray_phn(root):
    (root / "FAAA0/take 1.phn").write_text("0 900 h#\n")


@pytest.mark.parametrize(
    "change", [a_wav_from_a_pipe, documents, htk_times, noises_in_the_lexicon, utf_16, a_stray_phn]
)
def test_same_result_as_the_clean_corpus(root, clean, change):
    change(root)
    assert prepared(root, *SPLIT) == clean


@pytest.mark.parametrize(
    "text",
    [
        "0 1 2",
        "1990 2000 and later",
        "3 4 5\n6 7 8",
        "0 1 2 3\n0 1 2 3",
        "0 10 20\n30 40 50",
        "0 1 two\n3 4 five",
        "1.5 2.5 3\n4.5 5.5 6",
    ],
)
def test_spoken_numbers_are_not_taken_for_times(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    assert read_document(tmp_path / "a.txt").text.split() == text.split()


def test_capitals_stress_and_full_stops_make_no_other_arpabet_phone(tmp_path):
    root = made.make_folder(tmp_path / "mine", ARPABET)
    clean = prepared(root, *SPLIT)
    for path in root.glob("MFFF0/*.txt"):
        path.write_text(path.read_text().upper().replace("AA", "AA1") + ".")
    assert prepared(root, *SPLIT) == clean


def test_in_another_alphabet_case_counts_and_unheard_phones_are_named(tmp_path, caplog):
    root = made.make_folder(tmp_path / "mine", ARPABET | {"aa": "A", "iy": "i"})
    (root / "MFFF0/take 21.txt").write_text("S i m")
    assert prepared(root, *SPLIT)[2]["MFFF0-take_21"] == "S i m"
    assert "of test's phones never occur in training" in caplog.text
