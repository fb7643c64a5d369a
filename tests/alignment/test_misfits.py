"""Stage 3 leaves out the utterances whose text does not fit, and no others."""

import json
import shutil

import made
import numpy as np
import pytest
import soundfile

from asrdnn import AsrdnnError
from asrdnn.alignment.fit import Verdict, wrong_texts
from asrdnn.alignment.screening import Round, Screening
from asrdnn.kaldi.archives import read_int_vectors, write_archive
from asrdnn.kaldi.tables import format_table, read_table


@pytest.fixture(scope="module")
def keys(timit):
    """Ten speakers, with eight utterances each."""
    return list(read_table(timit.data / "train" / "text"))


def from_next(keys):
    return dict(zip(keys, [*keys[1:], keys[0]], strict=True))


def swapped(some, others):
    return dict(zip([*some, *others], [*others, *some], strict=True))


def align(timit, folder, texts_from, subset="train", *options):
    """With no phone times, and some texts from other utterances."""
    data = shutil.copytree(timit.data, folder / f"data_{subset}") / subset
    (data / "phones.ctm").unlink()
    text = read_table(data / "text")
    (data / "text").write_text(format_table({key: text[texts_from.get(key, key)] for key in text}))
    made.run_step("align", *options, data, timit.feats / subset, folder / subset)
    return folder / subset


def kept(ali):
    return set(read_int_vectors(ali / "ali.ark"))


def caveats(ali):
    return json.loads((ali / "aligner.json").read_text()).get("caveats", [])


def test_texts_of_the_next_file_are_left_out_of_train_and_dev(timit, keys, tmp_path):
    ali = align(timit, tmp_path, wrong := from_next(keys[40:]))
    assert kept(ali) == set(keys[:40])
    misfits, too_short = caveats(ali)
    assert misfits.startswith("39 of train's 80 utterances were left out of training, as the")
    assert too_short.startswith("1 of train's 80 utterances was left out of training, as too short")
    assert misfits.endswith("train/fit.txt")
    lines = read_table(ali / "fit.txt")
    assert set(list(lines)[:40]) == set(wrong)
    assert sum(f"transcript of {b} fits" in lines[a] for b, a in wrong.items()) > 25

    dev = list(read_table(timit.data / "dev" / "text"))
    assert kept(align(timit, tmp_path, swapped(dev[:1], dev[-1:]), "dev", "--like", ali)) == set(
        dev[1:-1]
    )


def test_swapped_texts_and_another_speakers_are_left_out(timit, keys, tmp_path):
    wrong = swapped(keys[:8], keys[8:16]) | swapped([keys[20], keys[41]], [keys[63], keys[75]])
    assert kept(align(timit, tmp_path, wrong)) == set(keys) - set(wrong)


def test_a_set_in_which_nothing_fits_is_refused(timit, keys, tmp_path):
    with pytest.raises(AsrdnnError, match=r"fits the audio in only \d+ of 80 utterances"):
        align(timit, tmp_path, from_next(keys))


def test_sound_labels_all_stay(timit, keys):
    assert kept(timit.ali / "train") == set(keys)
    assert caveats(timit.ali / "train") == caveats(timit.ali / "dev") == []


def test_imported_labels_of_other_utterances_are_left_out(timit, keys, tmp_path):
    source = shutil.copytree(timit.ali / "train", tmp_path / "theirs")
    true, wrong = made.alignments(timit), from_next(keys[::3])
    labels = ((key, np.resize(true[wrong.get(key, key)], len(true[key]))) for key in keys[:-1])
    write_archive(source / "ali.ark", labels)
    folders = timit.data / "train", timit.feats / "train", tmp_path / "ali"
    made.run_step("align", "--set", f"align.source={source}", *folders)
    assert kept(tmp_path / "ali") == set(keys[:-1]) - set(wrong)
    assert [each.split()[0] for each in caveats(tmp_path / "ali")] == ["27", "1"]


def test_a_flat_start_keeps_speakers_in_noise_and_finds_the_true_phones(
    sample, timit, keys, tmp_path
):
    corpus, random = shutil.copytree(sample, tmp_path / "noisy"), np.random.default_rng(0)
    for key, decibels in ((keys[0], 0), (keys[8], 5)):
        for path in corpus.glob(f"*{key.split('_')[0]}/*.wav"):
            samples = soundfile.read(path)[0]
            noise = random.normal(0, samples.std() * 10 ** (-decibels / 20), len(samples))
            path.chmod(0o644)
            soundfile.write(path, samples + noise, 16000)
    e = made.run_stages(corpus, tmp_path, "align.flat_start=true", last=3)
    assert kept(e.ali / "train") == set(keys)
    assert caveats(e.ali / "train") == caveats(e.ali / "dev") == []
    learned, truth = made.alignments(e, "dev"), made.alignments(timit, "dev")
    assert 0.7 < np.concatenate([learned[key] // 3 == truth[key] // 3 for key in truth]).mean() < 1


@pytest.mark.parametrize(
    ("shares", "wrong"),
    [
        ([None, None, 0.8, 0.9], [3]),
        ([0.7, 0.8, 0.9, 1.0], [3]),  # a speaker who is heard badly
        ([0.8, 0.95, 0.97, 1.0], [0, 1, 2, 3]),  # another speaker's texts
    ],
)
def test_the_limit_follows_the_speaker(shares, wrong):
    verdicts = {n: Verdict(1.0 if share else 0.4, share) for n, share in enumerate(shares)}
    assert sorted(wrong_texts(verdicts, dict.fromkeys(verdicts, "ann"))) == wrong


def test_a_long_recording_is_named_with_the_times_that_do_not_fit():
    verdicts = {"a": Verdict(0.5), "b": Verdict(0.4, spans=[(61.2, 90.0)])}
    found = Screening.of(Round(dict.fromkeys(verdicts), verdicts), {"a": "ann", "b": "ann"})
    assert found.table() == "b 0.40 doubtful (seconds 61 to 90)\na 0.50 ok\n"
    assert found.caveats("train", "fit.txt")[0].startswith("1 of train's 2 utterances was used")
