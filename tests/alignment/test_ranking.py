import math
import shutil

import made
import pytest

from asrdnn.alignment.screening import rank, warn_of_doubts
from asrdnn.kaldi.tables import format_table, read_table


def test_stage_3_names_swapped_transcripts_and_no_others(sample, tmp_path, caplog):
    experiment = made.run_stages(sample, tmp_path, last=1)
    data = shutil.copytree(experiment.data, tmp_path / "spoiled") / "train"
    (data / "phones.ctm").unlink()
    text = read_table(data / "text")
    keys = list(text)
    pairs = {keys[n]: keys[n + 1] for n in range(0, 80, 20)}
    pairs |= {b: a for a, b in pairs.items()}
    (data / "text").write_text(format_table({key: text[pairs.get(key, key)] for key in keys}))
    made.run_step("align", data, experiment.feats / "train", tmp_path / "ali")
    lines = read_table(tmp_path / "ali" / "fit.txt")
    assert set(list(lines)[:8]) == set(pairs)
    assert {key for key, line in lines.items() if "doubtful" in line} == set(pairs)
    assert sum(f"transcript of {pairs[key]} fits" in lines[key] for key in pairs) >= 6
    assert "may not fit the audio in 8 of 80 utterances" in caplog.text


@pytest.mark.parametrize(("sound", "doubtful"), [(0.3, "fge"), (0.55, "fg")])
def test_the_limit_rises_where_all_transcripts_fit_loosely(sound, doubtful):
    misfits = dict.fromkeys("abcd", sound) | {"e": 0.8, "f": math.inf, "g": 1.1}
    verdicts = rank(misfits, {}, lambda *_: 1.0)
    assert "".join(each.utterance for each in verdicts if each.doubtful) == doubtful
    assert str(verdicts[0]) == "f inf doubtful (too short for its transcript)"


def test_a_long_recording_is_named_with_the_times_that_do_not_fit():
    first, _ = rank({"a": 0.5, "b": 0.4}, {"a": [], "b": [(61.2, 90.0)]}, lambda *_: 1.0)
    assert str(first) == "b 0.40 doubtful (seconds 61 to 90)"


def test_a_set_in_which_nothing_fits_gets_a_warning(caplog):
    warn_of_doubts(rank({"a": 0.85, "b": 0.9}, {}, lambda *_: 1.0), "train", "fit.txt")
    assert "no transcript fits well" in caplog.text
