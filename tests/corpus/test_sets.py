"""Which recordings go to which set, and what must be said beside a set's PER."""

import re
import subprocess
import sys

import made
import pytest
from annotated import AUDIO, LEXICON, Prepared, recordings, textgrid, three_sets, write

from asrdnn.errors import AsrdnnError
from asrdnn.folders.data import DataDir

SETS = ("train", "dev", "test")


def spoken(*folders, count=1):
    names = [f"{folder}/u{number}".lstrip("/") for folder in folders for number in range(count)]
    return recordings(dict.fromkeys(names, "sh iy"), seconds=0.2)


def data_dirs(sets, segment=""):
    """From each set's utterances. A word after a colon names other audio for the same id."""
    files = {}
    for name, members in sets.items():
        rows = [(each.partition(":")[0], each.replace(":", "")) for each in members.split()]
        files |= {f"{audio}.wav": 0.5 for _, audio in rows}
        files[f"{name}/wav.scp"] = "".join(f"{key} {audio}.wav\n" for key, audio in rows)
        files[f"{name}/text"] = "".join(f"{key} sh iy\n" for key, _ in rows)
        files[f"{name}/utt2spk"] = "".join(f"{key} {key[0]}\n" for key, _ in rows)
        if segment:
            files[f"{name}/segments"] = "".join(f"{key} {key} {segment}\n" for key, _ in rows)
    return files


def members(data):
    return {name: " ".join(data.table(name)) for name in data.sets}


@pytest.mark.parametrize("folders", [[""], ["ann"], ["ann", "bob"]])
def test_with_few_speakers_recordings_are_held_out(prepare, caplog, folders):
    data = prepare(spoken(*folders, count=20))
    sizes = [len(data.table(name)) / len(folders) for name in SETS]
    assert sizes == [16, 2, 2]
    assert len({key for name in SETS for key in data.table(name)}) == 20 * len(folders)
    assert set(data.speakers("test")) <= set(data.speakers("train"))
    assert re.search("test has . speakers? heard in training", caplog.text)


def test_the_recordings_held_out_do_not_depend_on_the_folders_name(tmp_path):
    first, second = (Prepared(write(tmp_path / name, spoken("", count=30))) for name in "ab")
    assert [key[1:] for key in first.table("test")] == [key[1:] for key in second.table("test")]


def test_of_two_speakers_one_may_be_the_test_set(prepare):
    data = prepare(spoken("ann", "bob", count=5), "data.test_speakers=bob")
    assert [data.speakers(name) for name in SETS] == [["ann"], ["ann"], ["bob"]]
    assert len(data.table("test")) == 5


def test_two_utterances_are_too_few(prepare):
    with pytest.raises(AsrdnnError, match="three utterances or more"):
        prepare(spoken("ann", count=2))


@pytest.mark.parametrize("name", ["ann", "Ann"])
def test_the_users_own_sets_may_share_a_speaker_and_file_names(prepare, caplog, name):
    data = prepare(spoken("train/ann", "train/bob", f"test/{name}", count=3))
    assert len(data.table("test")) == 3
    assert len({key for subset in SETS for key in data.table(subset)}) == 9
    assert set(data.speakers("test")) < set(data.speakers("train"))
    assert "heard in training" in caplog.text


def test_unknown_speakers_are_a_caveat_and_the_users_test_set_stays_whole(prepare):
    data = prepare(spoken("train", "test", count=10))
    assert [len(data.table(name)) for name in SETS] == [9, 1, 10]
    assert "perhaps heard in training" in data.read("test/caveats.txt")


def test_a_whole_corpus_of_unknown_speakers_has_the_caveat_too(prepare):
    data = prepare({"a.wav": AUDIO, "t.csv": "file,text\na.wav,sh iy"}, whole=True)
    assert "speakers unknown" in data.read("test/caveats.txt")


def test_known_speakers_in_their_own_sets_have_no_caveat(prepare, caplog):
    assert not prepare(three_sets("sh iy")).read("test/caveats.txt")
    assert "warning" not in caplog.text


@pytest.mark.parametrize("typed", ["O'Brien", "o’brien", "['O'Brien']"])
def test_an_apostrophe_belongs_to_a_speakers_name(prepare, typed):
    data = prepare(spoken("ann", "bob", "cy", "O'Brien"), f"data.test_speakers={typed}")
    assert data.speakers("test") == ["O'Brien"]


def test_further_test_sets_change_nothing_in_the_others(prepare):
    before = prepare(spoken("train/ann", "dev/bob", "test/cy"))
    after = prepare(spoken("test_noisy/cy") | recordings({"Eval 92/di/u": "z iy"}))
    assert members(after) == members(before) | {"test_noisy": "cy-u0", "test_Eval_92": "di-u"}
    assert after.said("test_Eval_92") == ["z iy"]
    for name in ("lang/phones.txt", "corpus.json", "test/wav.scp"):
        assert after.read(name) == before.read(name)


def test_a_faulty_further_set_stops_nothing(prepare, caplog):
    data = prepare(three_sets("sh iy") | {"test_new/cy/u.wav": AUDIO})
    assert data.sets == sorted(SETS)
    assert re.search("test_new is left out.*u.wav: no ", caplog.text)


def test_a_speaker_moved_to_dev_is_in_no_test_set(prepare):
    data = prepare(spoken("train/ann", "test/bob", "test/cy", "test_noisy/bob", "test_noisy/cy"))
    assert data.speakers("test_noisy") == data.speakers("test") != data.speakers("dev")
    assert "1 of 2 utterances scored" in data.read("test_noisy/caveats.txt")


def test_librispeechs_test_sets_are_scored_together_and_apart(prepare):
    files = {"lexicon.txt": LEXICON}
    for speaker, name in enumerate(["train-clean-5", "dev-clean", "test-clean", "test-other"]):
        stem = f"{name}/{speaker}/7/{speaker}-7"
        files |= {f"{stem}-1.wav": 0.2, f"{stem}.trans.txt": f"{speaker}-7-1 SHE HAD"}
    found = members(prepare(files))
    assert [found[name] for name in found if "test" in name] == ["2-7-1 3-7-1", "2-7-1", "3-7-1"]


KALDIS = {
    "ESPnet's": ({"train_nodev": "a1", "train_dev": "b1", "test": "c1"}, {}),
    "nnet1's": ({"train_tr90": "a1", "train_cv10": "b1", "test": "c1"}, {}),
    "a copy": ({"train": "a1", "dev": "b1", "test": "c1", "test_hires": "c1"}, {}),
    "a subset": (
        {"train_500short": "a2", "train_clean_5": "a1 a2", "dev_2": "b1", "test": "c1"},
        {"train": "a1 a2"},
    ),
    "speed copies": ({"train_5": "a1", "train_5_sp": "a1 a1s", "dev": "b1", "test": "c1"}, {}),
    "two parts": (
        {"train_100": "a1", "train_360": "d1", "dev": "b1", "test": "c1"},
        {"train": "a1 d1"},
    ),
    "the same ids with noise": (
        {"train": "a1", "dev": "b1", "test_clean": "c1", "test_noisy": "c1:noisy"},
        {"test_noisy": "c1"},
    ),
}


@pytest.mark.parametrize("layout", KALDIS)
def test_the_sets_of_a_kaldi_recipe(prepare, caplog, layout):
    sets, expected = KALDIS[layout]
    assert (
        members(prepare(data_dirs(sets))) == {"train": "a1", "dev": "b1", "test": "c1"} | expected
    )
    if layout == "a subset":
        assert "repeats utterances of train_clean_5: train_500short" in caplog.text


def test_the_fifth_field_of_a_segment_is_its_channel(prepare):
    sets = {"train": "a1", "dev": "b1", "test": "c1"}
    assert prepare(data_dirs(sets, "0.1 0.4 0")).spans() == [(0.1, 0.4, 0)]
    with pytest.raises(AsrdnnError, match="a1 is in channel 1"):
        prepare(data_dirs(sets, "0.1 0.4 1"))


def test_audio_in_an_archive(prepare, tmp_path):
    files = data_dirs({"train": "a1", "dev": "b1", "test": "c1"})
    write(tmp_path / "mine", files)
    archive = b"a1 " + (tmp_path / "mine/a1.wav").read_bytes()
    data = prepare({"wav.ark": archive, "train/wav.scp": "a1 wav.ark:3"})
    assert data.table("train", "wav.scp") == {"a1": f"{tmp_path}/mine/wav.ark:3"}


@pytest.mark.parametrize(
    ("files", "count"),
    [
        (spoken(""), 1),
        (data_dirs({"anything": "a1 a2"}), 2),
        (spoken("train/ann", "dev/ann", "test/ann", "test_noisy/ann"), 4),
        (
            recordings(
                {"talk": textgrid({"ann": [(0, 1, "a")], "bob": [(1, 2, "b")]})}, "TextGrid"
            ),
            2,
        ),
        ({"a.wav": AUDIO, "metadata.csv": "file_name,text\na.wav,sh iy"}, 1),
    ],
)
def test_a_whole_corpus_can_be_one_test_set(prepare, files, count):
    data = prepare(files, whole=True)
    assert (data.sets, len(data.table("test"))) == (["test"], count)


@pytest.mark.parametrize("text", ["She had.", "sh iy hh ae d"])
def test_a_models_lexicon_serves_a_test_set_in_words(prepare, tmp_path, text):
    lexicon = write(tmp_path, {"model.txt": LEXICON}) / "model.txt"
    data = prepare(recordings({"a": text}), whole=True, model_lexicon=lexicon)
    assert data.said("test") == ["sh iy hh ae d"]


def test_the_rule_of_scoring_changes_nothing_that_is_written(prepare):
    plain = prepare(three_sets("She had") | {"lexicon.txt": LEXICON})
    assert prepare({}, "data.scoring=timit").read("corpus.json") == plain.read("corpus.json")
    assert not DataDir(plain.folder / "test").marks_silence


def test_many_faults_are_summed_up_and_listed_in_a_file(prepare, tmp_path):
    files = spoken("ann") | {f"ann/x{number}.wav": 0.1 for number in range(40)}
    with pytest.raises(AsrdnnError) as refusal:
        prepare(files | {"ann/x0.docx": "?", "ann/u0.txt": ""})
    message = str(refusal.value)
    assert len(message.splitlines()) < 10
    assert "recordings without a transcript: 40" in message
    assert "empty transcripts: 1" in message
    assert "only x0.docx" in message
    (listed,) = tmp_path.glob("mine-work/*/faults.txt")
    assert str(listed) in message
    assert all(f"x{number}.wav" in listed.read_text() for number in range(40))


def test_what_is_no_corpus_is_described(prepare):
    with pytest.raises(AsrdnnError, match=r"Its files: 2 \.docx, 1 \.mp4"):
        prepare({"a.mp4": "?", "a.docx": "?", "b.docx": "?"})


def test_texts_may_lie_in_a_folder_of_their_own(prepare):
    names = [f"{speaker}/1" for speaker in ("ann", "bob", "cy")]
    files = {f"wav48/{name}.wav": 0.2 for name in names}
    files |= {f"lab/{name}.lab": "z iy" for name in names[2:]}
    data = prepare(files | {f"txt/{name}.txt": f"{name[0]} iy" for name in names})
    found = {key: text for name in SETS for key, text in data.table(name).items()}
    assert found == {"ann-1": "a iy", "bob-1": "b iy", "cy-1": "z iy"}


def test_originals_that_were_converted_change_nothing(prepare):
    before = prepare(spoken("data/ann", "data/bob", "data/cy"))
    assert members(prepare({"originals/u0.m4a": "?"})) == members(before)


def test_a_recording_never_gets_another_speakers_text(prepare):
    with pytest.raises(AsrdnnError, match=r"ann/x\.wav: no "):
        prepare(spoken("ann", "bob", "cy") | {"ann/x.wav": 0.2, "bob/x.txt": "b iy"})


def test_listing_opens_no_recording_and_imports_nothing_heavy(tmp_path):
    write(tmp_path, {f"{name}.{suffix}": "?" for name in "abc" for suffix in ("wav", "TextGrid")})
    script = (
        "import sys, pathlib; from asrdnn.experiment.config import load_config;"
        "from asrdnn.corpus.detection import check_listing, list_corpus;"
        "root, data = pathlib.Path(sys.argv[1]), load_config('small').data;"
        "check_listing(list_corpus(root, data), data, root); print(*sys.modules)"
    )
    done = made.run([sys.executable, "-c", script, tmp_path])
    assert {"torch", "numba", "pandas", "praatio", "pympi", "av"}.isdisjoint(done.stdout.split())


def test_the_corpora_that_once_failed(test_data, tmp_path):
    subprocess.run([sys.executable, test_data / "tools/failing_inputs.py", tmp_path], check=True)
    answers = sorted(tmp_path.glob("*.right"))
    assert len(answers) >= 15
    with pytest.raises(AsrdnnError, match="nothing is left to train on"):
        Prepared(tmp_path / "same-audio-in-two-sets")
    for answer in set(answers) - {tmp_path / "same-audio-in-two-sets.right"}:
        data = Prepared(answer.with_suffix(""))
        if right := re.findall("training phones: (.*)", answer.read_text("utf-8")):
            assert sorted(map(str.lower, data.said())) == sorted(right), answer.stem
