import sys
from collections import Counter

import made
import numpy as np
import pytest
from scipy import stats

from asrdnn.phones import ScoringRule, timit_phones
from asrdnn.scoring.errors import Errors, count_errors, paired_phones
from asrdnn.scoring.significance import bootstrap_interval, holm, paired_difference, seed_difference


def errors(counts):
    return Errors(list(counts), [40] * len(counts), Counter())


def test_the_count_equals_kaldis(reference):
    done = made.asrdnn(
        "score", reference / "scoring" / "ref39.txt", reference / "scoring" / "hyp39.txt"
    )
    assert done.stdout.startswith("%PER 40.72 [ 496 / 1218, ")


def test_the_samples_reference_equals_kaldis(sample, reference, tmp_path):
    text = made.run_stages(sample, tmp_path, last=0).data / "test" / "text"
    done = made.asrdnn("score", reference / "scoring" / "ref39.txt", text, "--fold", "timit")
    assert done.stdout.startswith("%PER 0.00 [ 0 / 1218, ")


def test_timits_rule_folds_each_token_and_merges_nothing():
    rule = ScoringRule("timit", "h#")
    assert rule.apply(["h#", "pau", "q", "ix", "ih", "vcl"]) == ["sil", "sil", "ih", "ih", "sil"]
    assert (len(timit_phones()), len(set(rule.apply(timit_phones())))) == (61, 39)


def test_each_kind_of_error():
    assert (
        str(count_errors([("abcd", "axcde"), ("abc", "")]))
        == "%PER 71.43 [ 5 / 7, 1 ins, 3 del, 1 sub ]"
    )
    assert paired_phones(list("abc"), list("bcd")) == [("a", ""), ("b", "b"), ("c", "c"), ("", "d")]


def test_score_folds_nothing_unasked_and_refuses_a_missing_utterance(tmp_path):
    (tmp_path / "ref").write_bytes(b"\xef\xbb\xbfu1\tao sil \r\n\r\nu2 b")
    (tmp_path / "hyp").write_text("u2\nu1 aa sil\n")
    assert made.asrdnn("score", "ref", "hyp", cwd=tmp_path).stdout.startswith("%PER 66.67 [ 2 / 3,")
    (tmp_path / "hyp").write_text("u1 aa sil\n")
    assert "u2 is not in hyp" in made.asrdnn("score", "ref", "hyp", cwd=tmp_path, status=1).stderr


def test_the_interval_is_close_to_the_normal_one():
    counts = np.random.default_rng(0).binomial(40, 0.3, 200)
    expected = stats.norm.interval(0.95, counts.mean() * 2.5, stats.sem(counts) * 2.5)
    assert bootstrap_interval(errors(counts)) == pytest.approx(expected, abs=0.1)


def test_with_one_source_of_noise_the_tests_are_the_paired_t_test():
    a, b = np.random.default_rng(0).binomial(40, [[0.3], [0.27]], (2, 30))
    expected = pytest.approx(stats.ttest_rel(a, b).pvalue)
    assert paired_difference([errors(a)], [errors(b)]).p == expected
    assert seed_difference((a - b).astype(float)).p == expected


def test_a_gap_that_seeds_do_not_agree_on_is_noise():
    base = np.full(30, 12)
    assert paired_difference([errors(base + 1)] * 3, [errors(base)] * 3).real
    assert not paired_difference(
        [errors(base + gap) for gap in (4, -3, 2)], [errors(base)] * 3
    ).real


def test_holm():
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def test_sclite_counts_our_trn_files_as_we_do(program, sample, tmp_path):
    settings = ("pretrain.method=none", "finetune.max_epochs=3", "finetune.batch_size=256")
    folder = made.run_stages(sample, tmp_path, *settings).per_file("test").parent
    command = [
        program("sctk"),
        "sclite",
        "-r",
        "ref.trn",
        "trn",
        "-h",
        "hyp.trn",
        "trn",
        "-i",
        "swb",
        "-o",
        "rsum",
        "stdout",
    ]
    (total,) = [
        line for line in made.run(command, cwd=folder).stdout.splitlines() if "| Sum " in line
    ]
    figures, ours = total.replace("|", " ").split(), int((folder / "per").read_text().split()[3])
    assert figures[1:3] == ["32", "1218"]
    assert (
        ours <= int(figures[7]) <= ours + 12
    )  # sclite weighs substitutions more, so it may count more


def test_score_reads_from_pipes():
    script = '"$0" -m asrdnn score <(echo u a b) <(echo u a)'
    assert made.run(["bash", "-c", script, sys.executable]).stdout.startswith("%PER 50.00")
