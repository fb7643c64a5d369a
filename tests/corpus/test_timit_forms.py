"""TIMIT as it really arrives: the same result, a line that says what was done, or a refusal."""

import shutil
import sys

import made
import numpy as np
import pytest
import soundfile
import soxr

from asrdnn.corpus.detection import list_corpus
from asrdnn.corpus.split import split_utterances
from asrdnn.errors import AsrdnnError
from asrdnn.experiment.config import load_config
from asrdnn.kaldi.tables import read_table

FIRST = "TRAIN/DR1/FAAA0/SI1"


def result(experiment, last=0):
    """What the stages up to 0, or up to 3, have written."""
    wanted = [(experiment.data, name) for name in ("text", "phones.ctm", "utt2spk")]
    wanted += [(experiment.feats, "feats.ark"), (experiment.ali, "*.ark")] * bool(last)
    return [path.read_bytes() for folder, name in wanted for path in sorted(folder.rglob(name))]


def rename_all(change):
    def apply(root):
        for path in sorted(root.rglob("*"), reverse=True):
            path.rename(path.with_name(change(path.name)))

    return apply


def rewrite_labels(change):
    def apply(root):
        for path in root.rglob("*.PHN"):
            path.write_bytes(change(path.read_text()).encode())

    return apply


def mixed_audio_formats(root):
    forms = [
        ("NIST", "PCM_16", "BIG"),
        ("WAV", "PCM_16", None),
        ("FLAC", "PCM_16", None),
        ("WAV", "PCM_24", None),
        ("WAV", "FLOAT", None),
    ]
    for index, path in enumerate(sorted(root.rglob("*.WAV"))):
        form, subtype, endian = forms[index % len(forms)]
        samples = soundfile.read(path, dtype="float32" if subtype == "FLOAT" else "int16")[0]
        path.unlink()
        soundfile.write(
            path.with_suffix(".flac") if form == "FLAC" else path,
            samples,
            16000,
            subtype,
            endian,
            form,
        )


def twins(root):
    for path in list(root.rglob("*.WAV")):
        shutil.copy(path, f"{path}.wav")
        shutil.copy(path, path.with_suffix(".sph"))


def litter(root):
    shutil.copytree(root / "TEST", root / "__MACOSX" / "TEST")
    for path in list(root.glob("T*/*/*/*")):
        for name in (
            f"._{path.name}",
            ".DS_Store",
            "Thumbs.db",
            "desktop.ini",
            f"{path.name}:Zone.Identifier",
        ):
            path.with_name(name).write_bytes(b"\0\5")
    (root / "loop").symlink_to(root)


def moved_to(name, give=lambda root, inner: inner):
    def apply(root):
        inner = root.parent / "up" / name
        inner.parent.mkdir(parents=True)
        return give(root, root.rename(inner))

    return apply


def symlinked(root, inner):
    root.symlink_to(inner)


def read_only(root):
    for path in root.rglob("*.*"):
        path.chmod(0o444)
    return f"{root}/"


SAME = {
    "lower case": rename_all(str.lower),
    "mixed case": rename_all(str.title),
    "audio formats": mixed_audio_formats,
    "twins": twins,
    "litter": litter,
    "two levels too high": moved_to("timit/TIMIT", lambda root, inner: inner.parents[1]),
    "symlink": moved_to("real", symlinked),
    "read-only with a slash": read_only,
    "odd path": moved_to("my 'timit', \"$HOME\" é|語"),
    "windows labels": rewrite_labels(lambda text: "\ufeff" + text.replace("\n", " \r\n\r\n")),
    "tabs, capitals, no last newline": rewrite_labels(
        lambda text: text.replace(" ", "\t").upper().strip()
    ),
}


@pytest.mark.parametrize("form", SAME)
def test_same_result_as_the_clean_corpus(form, own_corpus, trained, tmp_path):
    path = SAME[form](own_corpus) or own_corpus
    last = 3 if form in ("audio formats", "odd path") else 0  # these reach the later stages
    assert result(made.run_stages(path, tmp_path / "w", last=last), last) == result(trained, last)


def test_nltks_flat_folders_give_the_same_result(own_corpus, trained, tmp_path):
    twins(own_corpus)
    rename_all(str.lower)(own_corpus)
    for folder in list(own_corpus.glob("*/dr1/*")):
        folder.rename(own_corpus / f"dr1-{folder.name}")
    split = ("data.dev_speakers=feee0", "data.test_speakers=mfff0")
    assert result(made.run_stages(own_corpus, tmp_path / "w", *split, last=0)) == result(trained)


@pytest.mark.parametrize(
    ("rate", "labels_rewritten"), [(8000, False), (8000, True), (22050, False), (48000, True)]
)
def test_other_rates_and_stereo_keep_the_label_times(
    rate, labels_rewritten, own_corpus, trained, tmp_path, caplog
):
    for path in own_corpus.rglob("*.WAV"):
        samples = soxr.resample(soundfile.read(path)[0], 16000, rate)
        soundfile.write(path, np.stack([samples, samples], 1), rate, format="WAV")
        rows = [line.split() for line in path.with_suffix(".PHN").read_text().splitlines()]
        scale = rate / 16000 if labels_rewritten else 1
        path.with_suffix(".PHN").write_text(
            "".join(f"{int(a) * scale:.0f} {int(b) * scale:.0f} {p}\n" for a, b, p in rows)
        )
    ours, clean = (
        np.concatenate(list(made.alignments(each).values()))
        for each in (made.run_stages(own_corpus, tmp_path / "w", last=3), trained)
    )
    assert (ours == clean).mean() > 0.99
    assert f"at {rate} Hz will be resampled" in caplog.text
    assert "mixed down" in caplog.text


def write(name, content):
    return lambda root: (root / name).write_bytes(content((root / name).read_bytes()))


def shorten(sphere):
    return (
        sphere[:1024].replace(b"-s3 pcm", b"-s26 pcm,embedded-shorten-v2.00")[:1024] + sphere[1024:]
    )


REFUSED = {
    "SI1.WAV: no .phn": lambda root: (root / f"{FIRST}.PHN").unlink(),
    "SI1.PHN: no audio": lambda root: (root / f"{FIRST}.WAV").unlink(),
    "SI1.WAV: cut off": write(f"{FIRST}.WAV", lambda old: old[:9000]),
    "SI1.WAV: the file is empty": write(f"{FIRST}.WAV", lambda old: b""),
    "SI1.WAV: the audio is empty": write(f"{FIRST}.WAV", lambda old: old[:1024]),
    "SI1.WAV: not readable as audio": write(f"{FIRST}.WAV", lambda old: b"<html>404</html>"),
    "SI1.WAV: shorten.*sph2pipe": write(f"{FIRST}.WAV", shorten),
    "SI1.PHN, line 1: unknown phone xx": write(
        f"{FIRST}.PHN", lambda old: old.replace(b"h#", b"xx")
    ),
    "SI1.PHN, line 2: times out of order": write(f"{FIRST}.PHN", lambda old: b"0 900 h#\n" + old),
    "SI1.PHN: not UTF-8": write(f"{FIRST}.PHN", lambda old: old + "é".encode("latin-1")),
    "SI1.PHN: no labels": write(f"{FIRST}.PHN", lambda old: b""),
    "utterance faaa0_si1 is .* too": lambda root: shutil.copytree(
        root / "TRAIN", root / "copy" / "TRAIN"
    ),
    "train set is empty": lambda root: shutil.rmtree(root / "TRAIN"),
    "no corpus at": lambda root: [shutil.rmtree(part) for part in root.iterdir()],
    "past the limit of 1800 s": lambda root: soundfile.write(
        root / f"{FIRST}.WAV", np.zeros(1801 * 4000, "i2"), 4000
    ),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refused_with_the_file_and_the_cause(message, own_corpus, tmp_path):
    REFUSED[message](own_corpus)
    with pytest.raises(AsrdnnError, match=message):
        made.run_stages(own_corpus, tmp_path / "w", last=0)


def test_timits_labels_may_stop_early_and_the_per_says_so(own_corpus, tmp_path):
    path = next(own_corpus.glob("TEST/*/MFFF0/SI*.PHN"))
    path.write_text("".join(path.read_text().splitlines(True)[:3]))
    data = made.run_stages(own_corpus, tmp_path / "w", last=0).data
    assert "utterances have labels that stop in speech" in (data / "test/caveats.txt").read_text()


def test_all_bad_files_are_reported_together(own_corpus, tmp_path):
    for name in ("SI1.WAV", "SI2.PHN"):
        (own_corpus / FIRST).with_name(name).write_text("junk")
    (own_corpus / FIRST).with_name("SI3.PHN").unlink()
    with pytest.raises(AsrdnnError) as refusal:
        made.run_stages(own_corpus, tmp_path / "w", last=0)
    assert all(name in str(refusal.value) for name in ("SI1.WAV", "SI2.PHN", "SI3.WAV"))


def speakers(experiment):
    return [list(read_table(experiment.data / s / "spk2utt")) for s in ("train", "dev", "test")]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["data.dev_speakers=nobody"], "nobody is not in the corpus"),
        (
            ["data.dev_speakers=faaa0", "data.test_speakers=FAAA0"],
            "in data.dev_speakers and data.test",
        ),
        (["data.dev_speakers=mfff0"], "corpus's test set"),
    ],
)
def test_bad_speaker_lists(corpus, tmp_path, settings, message):
    with pytest.raises(AsrdnnError, match=message):
        made.run_stages(corpus, tmp_path, *settings, last=0)


def test_the_samples_tables_equal_kaldis(sample, reference, tmp_path):
    data = made.run_stages(sample, tmp_path, last=0).data
    for path in (reference / "data").glob("*/*2*"):
        assert (data / path.parent.name / path.name).read_text().split() == path.read_text().split()


def test_rotating_the_samples_dev_returns_its_speakers_to_training(sample, tmp_path):
    train, dev, test = speakers(
        made.run_stages(sample, tmp_path, "data.dev_speakers=FTLG0, madd0", last=0)
    )
    assert (len(train), dev, test) == (10, ["ftlg0", "madd0"], ["faem0", "fapb0", "marc0", "mbma1"])


def test_a_tree_of_timits_shape_gives_the_standard_split(test_data, tmp_path):
    """Its sets repeat the same recordings, so stage 0 would leave nothing to train on."""
    made.run([sys.executable, test_data / "tools" / "timit_shaped.py", tmp_path / "timit"])
    settings = load_config("small").data
    listing = list_corpus(tmp_path / "timit", settings)
    sets, _ = split_utterances(listing.utterances, settings, listing.kind)
    assert list(map(len, sets.values())) == [3696, 400, 192]
    assert [len({each.speaker for each in own}) for own in sets.values()] == [462, 50, 24]


def test_a_full_timit_with_other_sets_says_so_beside_its_per(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("asrdnn.corpus.sets._MEANT_AS_FULL_TIMIT", 1)
    caveats = (made.run_stages(corpus, tmp_path, last=0).data / "test/caveats.txt").read_text()
    assert "7215 scored phones; this PER will not compare" in caveats
