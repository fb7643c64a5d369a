"""`align` on texts that are not quite what was said, and on turns that are cut roughly."""

import csv
import json
from itertools import pairwise

import made
import numpy as np
import pytest
import soundfile

FIRST, SECOND = made.speak(77), made.speak(78)
WORDS = [*FIRST[0], *SECOND[0]]
SAMPLES = np.concatenate([FIRST[2], SECOND[2]])
TEXT = " ".join(WORDS)
MORE = "mimi m iy m iy m iy\nsisi s m s m iy\n"


def labels(segments):
    return [each.label for each in segments]


def edges(segments):
    return np.array([(each.start, each.end) for each in segments])


@pytest.fixture(scope="module")
def right(aligner):
    return aligner.align(SAMPLES, TEXT)


@pytest.mark.parametrize("place", [0, 2, 3, 6])
@pytest.mark.parametrize("extra", [["Mimi"], ["Mimi", "Sisi"] * 20])
def test_unsaid_words_get_no_times_and_move_no_others(aligner, right, tmp_path, place, extra):
    (tmp_path / "more").write_text(MORE)
    text = " ".join([*WORDS[:place], *extra, *WORDS[place:]])
    found = aligner.align(SAMPLES, text, lexicon=tmp_path / "more")
    assert (labels(found.words), list(found.unspoken), found.failures) == (WORDS, extra, ())
    np.testing.assert_allclose(edges(found.words), edges(right.words), atol=0.011)
    assert "no times for" in found.warnings[0]
    assert found.misfit > right.misfit


def test_speech_that_the_text_lacks_is_marked(aligner, right):
    found = aligner.align(SAMPLES, " ".join(WORDS[:3]))
    np.testing.assert_allclose(edges(found.words), edges(right.words[:3]), atol=0.03)
    (gap,) = (each for each in found.phones if each.label == "spn")
    assert (gap.start, gap.end) == pytest.approx(
        (right.words[3].start, right.words[5].end), abs=0.15
    )


@pytest.mark.parametrize("slip", [-0.3, 0, 0.3])
@pytest.mark.parametrize("names", ["AAA", "ABA"])
def test_a_turn_that_is_cut_roughly_gets_its_words_true_times(aligner, right, slip, names):
    cuts = [0, right.words[1].end + slip, right.words[3].end + slip, right.duration]
    cues = [
        f"00:{start:06.3f} --> 00:{end:06.3f}\n<v {names[n]}>{' '.join(WORDS[2 * n : 2 * n + 2])}"
        for n, (start, end) in enumerate(pairwise(cuts))
    ]
    found = aligner.align(SAMPLES, "\n\n".join(["WEBVTT", *cues]))
    assert labels(found.words) == WORDS
    np.testing.assert_allclose(edges(found.words), edges(right.words), atol=0.04)
    for own in found.speakers.values() or [found]:
        assert all(a.end <= b.start for a, b in pairwise(own.phones))
        assert "spn" not in own.text


def test_fit_csv_has_the_worst_first_and_keeps_the_users_own(command, tmp_path):
    wrong = ["Mimi"] * 6
    texts = {"good": TEXT, "=half é": " ".join(WORDS[:3]), "wrong": " ".join(wrong), "alone": None}
    for name, text in texts.items():
        soundfile.write(tmp_path / f"{name}.wav", SAMPLES, 16000)
        if text:
            (tmp_path / f"{name}.txt").write_text(text)
    (tmp_path / "more").write_text(MORE)
    (tmp_path / "fit.csv").write_text("mine")
    options = "--format", "json", "--lexicon", tmp_path / "more", "--out", tmp_path
    for _ in range(2):
        command("align", tmp_path, *options, status=1)
    rows = list(csv.DictReader((tmp_path / "fit.csv").read_text("utf-8-sig").splitlines()))
    order = [("alone", "1"), ("wrong", "1"), ("'=half é", "0"), ("good", "0")]
    assert [(row["recording"], row["failed"]) for row in rows] == order
    assert "does not fit the audio at all" in rows[1]["remarks"]
    assert json.loads((tmp_path / "wrong.json").read_text())["unspoken"] == wrong
    assert [path.read_text() for path in tmp_path.glob("*~")] == ["mine"]


@pytest.mark.parametrize(
    ("form", "lines"),
    [
        ("srt", ["ANN: “{0}, {1}!”", "ANN: ({2} - {3}.)", "BOB: ¿{4} {5}?"]),
        ("vtt", ["<v ANN>“{0}, {1}!”", "<v ANN>({2} - {3}.)", "<v BOB>¿{4} {5}?"]),
    ],
)
def test_subtitles_keep_capitals_punctuation_and_speakers(command, tmp_path, form, lines):
    words = [word.title() for word in WORDS]
    soundfile.write(tmp_path / "a.wav", SAMPLES, 16000)
    text = "ANN: “{}, {}!” ({} - {}.)\nBOB: ¿{} {}?".format(*words)
    (tmp_path / "a.txt").write_text(text, "utf-8")
    rows = command("align", tmp_path / "a.wav", "--format", form).splitlines()
    shown = [row for before, row in pairwise(rows) if "-->" in before]
    assert shown == [line.format(*words) for line in lines]
