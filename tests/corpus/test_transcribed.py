"""Corpora without phone times, and their lexicons."""

import shlex
import shutil

import made
import numpy as np
import pytest
import soundfile

from asrdnn.errors import AsrdnnError
from asrdnn.folders.feature_set import FeatureSet
from asrdnn.kaldi.tables import read_table
from asrdnn.lexicon.files import read_lexicon

IPA = {"aa": "ɑː", "iy": "ĩ", "m": "ŋ", "s": "t͡ʃ", "k": "ʔ"}
LEXICON = "".join(f"{word} {phones}\n" for word, phones in made.WORDS.items())


def table(experiment, subset, name="text"):
    return read_table(experiment.data / subset / name)


@pytest.mark.parametrize("spell", [None, IPA], ids=["words", "ipa"])
def test_a_folder_of_recordings_trains_from_a_flat_start(tmp_path, caplog, spell):
    experiment = made.run_stages(made.make_folder(tmp_path / "mine", spell), tmp_path / "w")
    assert made.per(experiment) < 10
    assert "sil" not in (experiment.folder / "decode_test" / "hyp.txt").read_text("utf-8")
    assert "held out for test, by the hash of their ids: " in caplog.text


def test_too_short_for_its_transcript_is_not_trained_on_but_is_scored(tmp_path, caplog):
    root = made.make_folder(tmp_path / "mine")
    for seed, name in enumerate(("FAAA0/take 1.wav", "MFFF0/take 21.wav")):
        soundfile.write(root / name, np.random.default_rng(seed).normal(0, 0.1, 300), 16000)
    experiment = made.run_stages(
        root, tmp_path / "w", "data.dev_speakers=FEEE0", "data.test_speakers=MFFF0"
    )
    assert "was left out of training, as too short" in caplog.text
    assert read_table(experiment.folder / "decode_test" / "hyp.txt")["MFFF0-take_21"] == ""
    assert made.per(experiment) > 15


def test_librispeech_halves_its_dev_speakers(tmp_path):
    for part, speaker, number, words, _, samples in made.utterances():
        folder = (
            tmp_path
            / "LibriSpeech"
            / ("train-clean-5" if part == "TRAIN" else "dev-clean-2")
            / speaker
            / "7"
        )
        folder.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / f"{speaker}-7-{number:04}.flac", samples, 16000)
        with (folder / f"{speaker}-7.trans.txt").open("a") as stream:
            print(f"{speaker}-7-{number:04}", *map(str.upper, words), file=stream)
    (tmp_path / "lexicon.txt").write_text(LEXICON)
    experiment = made.run_stages(tmp_path, tmp_path / "w", last=0)
    assert {*table(experiment, "dev", "spk2utt"), *table(experiment, "test", "spk2utt")} == {
        "FEEE0",
        "MFFF0",
    }
    assert table(experiment, "train")["FAAA0-7-0001"].split() == [
        p for *_, p in made.speak(1)[1][1:-1]
    ]
    chosen = ("data.dev_speakers=FAAA0", "data.test_speakers=MBBB0")
    overridden = made.run_stages(tmp_path, tmp_path / "w", *chosen, last=0, name="o")
    assert list(table(overridden, "train", "spk2utt")) == ["FCCC0", "MDDD0"]
    # The work directory inside the corpus is no part of it.
    assert made.due(experiment.work) == 1


def make_data_dirs(root, entry=lambda path: f"audio/{path.name}"):
    """One recording a speaker, cut by `segments`, with tables as Windows saves them."""
    (root / "audio").mkdir(parents=True)
    (root / "lexicon.txt").write_text(LEXICON)
    audio, lines = {}, {}
    for part, speaker, number, words, _, samples in made.utterances():
        start = sum(map(len, audio.setdefault(speaker, []))) / 16000
        audio[speaker].append(samples)
        key, path = f"{speaker.lower()}_si{number}", root / "audio" / f"{speaker}.wav"
        soundfile.write(path, np.concatenate(audio[speaker]), 16000)
        segment = f"{key} {speaker} {start} {start + len(samples) / 16000}"
        rows = {"wav.scp": f"{speaker}\t{entry(path)}", "text": f"{key} {' '.join(words)}"}
        for name, row in (rows | {"utt2spk": f"{key} {speaker}", "segments": segment}).items():
            lines.setdefault(root / "data" / part.lower() / name, {})[row] = None
    for path, rows in lines.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(("\ufeff" + " \r\n".join(rows)).encode())
    return root


def features(experiment):
    return list(FeatureSet.open(experiment.feats / "test").matrices())


def test_kaldi_directories_with_segments(tmp_path, trained):
    np.testing.assert_equal(
        features(made.run_stages(make_data_dirs(tmp_path / "k"), tmp_path / "w", last=1)),
        features(trained),
    )


def test_a_pipe_runs_only_when_allowed(tmp_path, trained):
    ran = tmp_path / "ran"
    root = make_data_dirs(
        tmp_path / "k",
        lambda path: f"touch {shlex.quote(str(ran))}; cat {shlex.quote(str(path))} |",
    )
    with pytest.raises(AsrdnnError, match=r"data\.allow_pipes"):
        made.run_stages(root, tmp_path / "w", last=1)
    assert not ran.exists()
    np.testing.assert_equal(
        features(made.run_stages(root, tmp_path / "w", "data.allow_pipes=true", last=1)),
        features(trained),
    )


def test_a_file_behind_a_pipe_is_watched(tmp_path):
    root = make_data_dirs(tmp_path / "k", lambda path: f"cat {shlex.quote(str(path))} |")
    made.run_stages(root, tmp_path / "w", "data.allow_pipes=true", last=0)
    assert made.due(tmp_path / "w") == 1
    (root / "audio/FAAA0.wav").write_bytes((root / "audio/MBBB0.wav").read_bytes())
    assert made.due(tmp_path / "w") == 0


def test_kaldis_eval_is_the_test_set_and_other_folders_are_named(tmp_path, caplog):
    root = make_data_dirs(tmp_path / "k")
    (root / "data/test").rename(root / "data/eval")
    shutil.copytree(root / "data/train", root / "data/train_short")
    assert list(table(made.run_stages(root, tmp_path / "w", last=0), "test", "spk2utt")) == [
        "MFFF0"
    ]
    assert "not train, dev or test: train_short" in caplog.text


def test_without_a_train_folder_the_unnamed_ones_are_trained_on(tmp_path):
    root = make_data_dirs(tmp_path / "k")
    (root / "data/train").rename(root / "data/si284")
    assert len(table(made.run_stages(root, tmp_path / "w", last=0), "train")) == 16


def test_a_pipe_that_fails_is_an_error(tmp_path):
    root = make_data_dirs(
        tmp_path / "k", lambda path: f"(cat {shlex.quote(str(path))}; exit 7) | cat |"
    )
    with pytest.raises(AsrdnnError, match="failed with status 7"):
        made.run_stages(root, tmp_path / "w", "data.allow_pipes=true", last=0)


@pytest.mark.parametrize(
    "text",
    [
        "READ R IY1 D\nREAD R EH1 D\nREAD R EH2 D\n",
        "read 1.0 R IY1 D\nread 0.4 R EH1 D\n",
        "\ufeff;;; CMUdict\r\nREAD  R IY1 D \r\n\r\nREAD(1)  R EH1 D",
        "read R IY1 D\nread(2) R EH1 D # past tense\n",
        "read\t1\t0.05\t1.0\t1.0\tR IY1 D\nread\tR EH1 D\n",
        "read\t0.99\t0.05\t1\t1\tR\tIY1\tD\nread\tR\tEH1\tD\n",
    ],
)
def test_every_spelling_of_a_lexicon(tmp_path, text):
    (tmp_path / "lexicon").write_bytes(text.encode())
    assert read_lexicon(tmp_path / "lexicon").entries == {
        "read": [["R", "IY", "D"], ["R", "EH", "D"]]
    }


def test_tones_are_not_stress(tmp_path):
    (tmp_path / "lexicon").write_text("爱 ai4\n哀 ai1\n", "utf-8")
    assert read_lexicon(tmp_path / "lexicon").entries["哀"] == [["ai1"]]


def test_tones_on_arpabets_vowels_stay(tmp_path):
    (tmp_path / "lexicon").write_text(f"{LEXICON}妈 m aa1\n麻 m aa2\n马 m aa3\n", "utf-8")
    assert read_lexicon(tmp_path / "lexicon").entries["麻"] == [["m", "aa2"]]


def test_capitals_and_punctuation_do_not_make_a_word_unknown(tmp_path):
    (tmp_path / "lexicon").write_text(
        "".join(f"{word} a\n" for word in ("don't", "'em", "x-ray", "well", "café")), "utf-8"
    )
    text = "“Don’t,” 'em... X-ray — 'well'; WELL-well «cafe\u0301»!"
    assert read_lexicon(tmp_path / "lexicon").words(text) == [
        "don't",
        "'em",
        "x-ray",
        *["well"] * 3,
        "café",
    ]
