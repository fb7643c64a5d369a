import json
import os
import signal

import made
import pytest
import soundfile
from praatio import textgrid

from asrdnn.errors import AsrdnnError
from asrdnn.nnet.workers import in_workers
from asrdnn.recognition.batch import name_recordings
from asrdnn.transcripts.formats import FORMATS, written_by

WORDS, LABELS, SAMPLES = made.speak(77)
SAID = [phone for *_, phone in LABELS]


@pytest.fixture
def folder(tmp_path):
    for name in ("ann/one take", "bob/one take"):
        (tmp_path / "in" / name).parent.mkdir(parents=True)
        soundfile.write(tmp_path / "in" / f"{name}.wav", SAMPLES, 16000)
        (tmp_path / "in" / f"{name}.lab").write_text(" ".join(WORDS))
    return tmp_path / "in"


def test_a_bad_file_is_reported_and_the_others_are_done(command, folder, caplog):
    (folder / "ann/broken.wav").write_text("no audio")
    printed = command("transcribe", folder, "--one-speaker", status=1)
    assert "broken.wav" in caplog.text
    assert [line.split()[1:] for line in printed.splitlines()] == [SAID, SAID]


def test_a_folder_is_aligned_to_textgrids_and_what_is_passed_over_is_named(
    command, folder, tmp_path, caplog
):
    spare = ["bob/one take.srt", "bob/one take.mp3", "bob/film.mp4", "bob/two.txt"]
    for name in spare:
        (folder / name).write_text("never opened")
    command("align", folder, "--out", tmp_path / "out")
    assert [name for name in spare if name in caplog.text] == spare
    grid = textgrid.openTextgrid(str(tmp_path / "out/bob/one take.TextGrid"), False)
    assert [entry.label.lower() for entry in grid.getTier("words").entries] == WORDS
    assert [entry.label for entry in grid.getTier("phones").entries] == SAID


def test_jobs_change_nothing_that_is_written_or_said(command, folder, tmp_path, caplog):
    (folder / "ann/broken.wav").write_text("no audio")
    (folder / "bob/one take.lab").write_text(" ".join([*WORDS, "zzyzx"]))

    def run(jobs):
        caplog.clear()
        out = tmp_path / jobs
        command("align", folder, "--out", out, "--nj", jobs, status=1)
        printed = command("transcribe", folder, "--format", "ctm", "--nj", jobs, status=1)
        files = {path.relative_to(out): path.read_text() for path in out.rglob("*.*")}
        return printed, files, [each.replace(str(out), "") for each in caplog.messages]

    assert (alone := run("1")) == run("2")
    assert len(alone[1]) == 4  # with the fit and the guesses
    assert "zzyzx" in str(alone[2])


def test_a_job_that_is_killed_is_reported():
    def killed(_):
        os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(AsrdnnError, match="lower --nj"), in_workers(killed, [1, 2], 2) as results:
        list(results)


def test_ctm_and_json_agree_and_audio_may_be_piped_in(command, folder):
    path = folder / "ann/one take.wav"
    ctm = [line.split() for line in command("transcribe", path, "--format", "ctm").splitlines()]
    printed = command("transcribe", "-", "--format", "json", stdin=path.read_bytes())
    phones = json.loads(printed)["phones"]
    assert [line[4] for line in ctm] == [phone["label"] for phone in phones] == SAID
    assert [float(line[2]) for line in ctm] == pytest.approx([p["start"] for p in phones], abs=1e-3)


def test_files_of_one_name_keep_apart(folder):
    assert len(name_recordings(list(folder.rglob("*.wav")))) == 2


def test_either_the_audio_or_its_transcript_may_be_piped_in(command, aligner, folder):
    audio, text = folder / "ann/one take.wav", folder / "ann/one take.lab"
    for given, piped in (((audio, "-"), text), (("-", text), audio)):
        printed = command("align", *given, "--format", "word-ctm", stdin=piped.read_bytes())
        assert [line.split()[4] for line in printed.splitlines()] == WORDS
    with audio.open("rb") as sound, text.open() as words:
        found = aligner.align(sound, words)
    assert found == aligner.align(audio.read_bytes(), text.read_text().encode("utf-16"))
    assert [word.label for word in found.words] == WORDS


@pytest.mark.parametrize(
    ("name", "form"), [("transcribe", "text"), *(("align", each) for each in written_by("align"))]
)
def test_a_users_file_is_kept_and_our_own_is_not(command, folder, tmp_path, name, form):
    def run(*options, speaker="ann"):
        audio = folder / speaker / "one take.wav"
        command(name, audio, "--format", form, "--out", path.parent, *options)
        return [each.read_text("utf-8") for each in sorted(path.parent.glob("*~"))]

    path = tmp_path / f"one take{FORMATS[form].suffix}"
    path.write_text("mine")
    assert run() == run() == run("--phones", "ipa") == ["mine"]
    path.write_text(edited := path.read_text("utf-8") + "\n", "utf-8")
    assert run() == ["mine", edited]
    (folder / "bob/one take.lab").write_text(" ".join(WORDS).upper())
    anns = path.read_text("utf-8")
    assert run("--phones", "ipa", speaker="bob") == ["mine", edited, anns]


def test_a_users_picture_is_kept_in_the_current_folder(command, folder, monkeypatch):
    monkeypatch.chdir(folder / "ann")
    (picture := folder / "ann/one take.png").write_text("mine")
    command("align", "one take.wav", "--plot")
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert [path.read_text() for path in folder.rglob("*~")] == ["mine"]


@pytest.mark.parametrize(
    "text",
    [
        "ANN: {}\nBOB: {}\n{}",
        "[00:00:00] Ann: {}\n[00:00:01] Bob: {} {}",
        "1\n00:00:00,000 --> 00:00:09,000\n- ANN: {}\n- BOB: {} {}\n",
    ],
)
def test_speakers_without_times_of_their_own_are_parted_by_the_alignment(aligner, text):
    found, plain = (aligner.align(SAMPLES, each) for each in (text.format(*WORDS), " ".join(WORDS)))
    assert found == plain
    own = {name.title(): each.words for name, each in found.speakers.items()}
    assert own == {"Ann": plain.words[:1], "Bob": plain.words[1:]}
    assert sum((each.phones for each in found.speakers.values()), ()) == plain.phones
