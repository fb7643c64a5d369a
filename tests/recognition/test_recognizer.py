import json
import tracemalloc

import made
import numpy as np
import pytest
import soundfile
import soxr

from asrdnn import AsrdnnError, Recognizer
from asrdnn.kaldi.tables import read_token_table
from asrdnn.recognition.export import export_model
from asrdnn.recognition.script_reader import ScriptReader

WORDS, LABELS, SAMPLES = made.speak(77)
SAID = " ".join(phone for *_, phone in LABELS)


@pytest.fixture(scope="module")
def recognizer(trained):
    return Recognizer.load(trained.folder)


def test_one_speaker_gives_the_hypotheses_of_stage_6(trained, recognizer, corpus):
    files = sorted(corpus.glob("TEST/DR1/MFFF0/SI*.WAV"))
    pooled = recognizer.for_speaker(files)
    found = {f"mfff0_{path.stem.lower()}": pooled.transcribe(path).phones for path in files}
    expected = read_token_table(trained.folder / "decode_test/phones.txt")
    assert {key: [each.label for each in own] for key, own in found.items()} == expected
    ctm = (trained.folder / "decode_test/ctm").read_text().splitlines()
    confidences = [each.confidence for own in found.values() for each in own]
    assert confidences == pytest.approx([float(line.split()[5]) for line in ctm], abs=0.002)


def test_any_form_of_the_same_audio(recognizer, tmp_path):
    floats = SAMPLES / 32768
    stereo = np.stack([soxr.resample(floats, 16000, 44100)] * 2, 1)
    soundfile.write(tmp_path / "a.flac", stereo, 44100)
    forms = [(SAMPLES, 16000), (floats, 16000), (stereo, 44100), (tmp_path / "a.flac", 16000)]
    assert {recognizer.transcribe(audio, rate=rate).text for audio, rate in forms} == {SAID}


def test_other_spellings(recognizer):
    assert recognizer.transcribe(SAMPLES, phones="39").text == SAID.replace("h#", "sil")
    assert "ɑ" in recognizer.transcribe(SAMPLES, phones="ipa").text


def test_posteriors_sum_to_one_and_peak_at_the_phone(recognizer):
    posteriors = recognizer.posteriors(SAMPLES)
    assert posteriors.sum(1) == pytest.approx(1, abs=1e-4)
    for start, end, phone in LABELS:
        assert posteriors[(start + end) // 320].argmax() in recognizer.states[phone]


def test_alignment_finds_the_true_times(recognizer, tmp_path):
    (tmp_path / "lexicon").write_text("".join(f"{w} {p}\n" for w, p in made.WORDS.items()))
    by_words = recognizer.align(
        SAMPLES, " ".join(WORDS).title() + "!", lexicon=tmp_path / "lexicon"
    )
    assert [word.label.lower() for word in by_words.words] == WORDS
    assert by_words.words[0].start == pytest.approx(LABELS[1][0] / 16000, abs=0.025)
    for found in (by_words, recognizer.align(SAMPLES, SAID.upper())):
        assert found.text == SAID
        ends = [end / 16000 for _, end, _ in LABELS]
        assert [phone.end for phone in found.phones] == pytest.approx(ends, abs=0.025)


@pytest.mark.parametrize(
    ("audio", "text", "message"),
    [
        (SAMPLES, "", "empty"),
        (SAMPLES, "hello", "need a lexicon"),
        (SAMPLES[:800], SAID, "too short"),
        (SAMPLES.astype(float), SAID, "32768"),
        (np.stack([SAMPLES] * 2), SAID, "shape"),
        (np.full(999, np.nan), SAID, "not numbers|finite"),
    ],
)
def test_what_cannot_be_aligned(recognizer, audio, text, message):
    with pytest.raises(AsrdnnError, match=message):
        recognizer.align(audio, text)


def test_a_long_recording_takes_no_more_memory_and_loses_no_phone(
    recognizer, tmp_path, monkeypatch
):
    monkeypatch.setattr("asrdnn.audio.recording.PIECE_SECONDS", 12)
    peaks = []
    for repeats in (36, 80):
        soundfile.write(tmp_path / "long.wav", np.tile(SAMPLES, repeats), 16000)
        tracemalloc.start()
        found = recognizer.transcribe(tmp_path / "long.wav")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert found.text.replace("h#", "").split() == SAID.split()[1:-1] * repeats
        assert found.duration == pytest.approx(repeats * len(SAMPLES) / 16000)
    assert peaks[1] < 1.3 * peaks[0]


def test_an_export_works_alone_and_is_never_overwritten(trained, tmp_path):
    export_model(trained.folder, tmp_path / "out")
    assert Recognizer.load(tmp_path / "out").transcribe(SAMPLES).text == SAID
    assert not any(b"tones" in path.read_bytes() for path in (tmp_path / "out").iterdir())
    with pytest.raises(AsrdnnError, match="not empty"):
        export_model(trained.folder, tmp_path / "out")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "format version 2"),
        ({"dims": 10**9}, "do not fit"),
        ({"sha256": ""}, "damaged"),
    ],
)
def test_a_model_that_does_not_fit(work, change, message):
    path = work / "exp/e/model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(AsrdnnError, match=message):
        Recognizer.load(path.parent)


def test_stress_and_case_fall_away_though_the_model_has_a_phone_beyond_arpabet(tmp_path):
    script = ScriptReader(["AA", "K", "sp"], tmp_path / "none").read("k AA1 sp", None)
    assert script.units == [[["K"]], [["AA"]], [["sp"]]]
