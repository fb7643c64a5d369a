import json

import made
import pytest
import soundfile
from praatio import textgrid

from asrdnn import Recognizer
from asrdnn.recognition.batch import name_recordings
from asrdnn.transcripts.formats import render, save

WORDS, LABELS, SAMPLES = made.speak(77)
SAID = [phone for *_, phone in LABELS]


@pytest.fixture
def folder(tmp_path):
    for name in ("ann/one take", "bob/one take"):
        (tmp_path / "in" / name).parent.mkdir(parents=True)
        soundfile.write(tmp_path / "in" / f"{name}.wav", SAMPLES, 16000)
        (tmp_path / "in" / f"{name}.lab").write_text(" ".join(WORDS))
    return tmp_path / "in"


def test_a_bad_file_is_reported_and_the_others_are_done(trained, folder):
    (folder / "ann/broken.wav").write_text("no audio")
    done = made.asrdnn("transcribe", trained.folder, folder, "--one-speaker", status=1)
    assert "broken.wav" in done.stderr
    assert [line.split()[1:] for line in done.stdout.splitlines()] == [SAID, SAID]


def test_a_folder_is_aligned_to_textgrids_and_pictures(trained, folder, tmp_path):
    (tmp_path / "lexicon").write_text("".join(f"{w} {p}\n" for w, p in made.WORDS.items()))
    options = ["--lexicon", tmp_path / "lexicon", "--out", tmp_path / "out", "--plot"]
    made.asrdnn("align", trained.folder, folder, *options)
    grid = textgrid.openTextgrid(str(tmp_path / "out/bob/one take.TextGrid"), False)
    assert [entry.label.lower() for entry in grid.getTier("words").entries] == WORDS
    assert [entry.label for entry in grid.getTier("phones").entries] == SAID
    assert (tmp_path / "out/ann/one take.png").read_bytes().startswith(b"\x89PNG")


def test_ctm_and_json_agree(trained):
    found = Recognizer.load(trained.folder).transcribe(SAMPLES)
    ctm = [line.split() for line in render("a b", found, "ctm").splitlines()]
    phones = json.loads(render("a b", found, "json"))["phones"]
    assert [line[4] for line in ctm] == [phone["label"] for phone in phones] == SAID
    assert [float(line[2]) for line in ctm] == pytest.approx([p["start"] for p in phones], abs=1e-3)


def test_files_of_one_name_keep_apart(folder):
    assert len(name_recordings(list(folder.rglob("*.wav")))) == 2


def test_a_textgrid_that_was_edited_is_kept(trained, tmp_path):
    found = Recognizer.load(trained.folder).transcribe(SAMPLES)
    (tmp_path / "a.TextGrid").write_text("corrected")
    for _ in range(2):
        save(tmp_path, "a", found, "textgrid")
    assert "IntervalTier" in (tmp_path / "a.TextGrid").read_text()
    assert [path.read_text() for path in tmp_path.glob("*~")] == ["corrected"]
