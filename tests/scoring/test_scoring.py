import re
import sys
from collections import Counter

import made
import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

from asrdnn.atomic import write_json
from asrdnn.cli.main import cli
from asrdnn.phones import ScoringRule, timit_phones
from asrdnn.scoring.rates import (
    Errors,
    bootstrap_interval,
    count_errors,
    holm,
    paired_difference,
    paired_phones,
    seed_difference,
)

LETTERS = list("abcdefghijklmnopqrstuvwxyz")
FACTS = {"phones": ["sil", "x"], "silence": "sil", "scoring": "plain"}


def errors(counts):
    return Errors(list(counts), [40] * len(counts), Counter())


def score(*arguments):
    return CliRunner().invoke(cli, ["score", *map(str, arguments)], catch_exceptions=False).stdout


def scored(folder, said, heard):
    """As a user scores another decoder's hypotheses."""
    for path, table in ((folder / "data/text", said), (folder / "phones.txt", heard)):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{k} {' '.join(own)}\n" for k, own in table.items()), "utf-8")
    write_json(folder / "corpus.json", FACTS)
    made.run_step("score", folder / "data", folder)
    return (folder / "per").read_text()


def test_the_count_equals_kaldis(reference):
    files = (reference / "scoring" / name for name in ("ref39.txt", "hyp39.txt"))
    assert score(*files).startswith("%PER 40.72 [ 496 / 1218, ")


def test_the_samples_reference_equals_kaldis(sample, reference, tmp_path):
    text = made.run_stages(sample, tmp_path, last=0).data / "test" / "text"
    said = score(reference / "scoring" / "ref39.txt", text, "--fold", "timit")
    assert said.startswith("%PER 0.00 [ 0 / 1218, ")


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
    assert score(tmp_path / "ref", tmp_path / "hyp").startswith("%PER 66.67 [ 2 / 3,")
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


@pytest.mark.parametrize(
    "phones",
    [
        "S s T t @ { } / 3: 3 r\\ r aI @U",
        "(a) a <b> b c* c d; d ;; ** %e e f- f -f _ # ? ' \" ~ + & ! , . = | ` ^ $ [g] g",
        "ʃ Ʃ à å É é a: aː ŋ 1 2",
    ],
    ids=["SAMPA", "marks", "IPA"],
)
def test_sclite_counts_any_spelling_as_we_do(program, tmp_path, phones):
    phones = phones.split()
    pairs = [(a, b) for a in phones for b in (*phones, "")]
    keys = [f"{'sS'[n % 2]}_({n // 2})" for n in range(len(pairs))]
    said, heard = ({k: [pair[n], "x"] for k, pair in zip(keys, pairs, strict=True)} for n in (0, 1))
    counts = f"[ {len(phones) ** 2} / {2 * len(pairs)},"
    assert counts in scored(tmp_path, said, heard)
    command = [program("sctk"), "sclite", "-r", "ref.trn", "-h", "hyp.trn", "-i", "rm"]
    table = made.run([*command, "-o", "rsum", "stdout"], cwd=tmp_path).stdout
    _, total, _, _, _, _, wrong, _ = re.findall(r"\d+", re.search(r"\|\s*Sum .*", table)[0])
    assert f"[ {wrong} / {total}," == counts
    assert counts in score(tmp_path / "ref.trn", tmp_path / "hyp.txt")


def misheard(share):
    """Four speakers' eight sentences, and hypotheses in which this share of phones is random."""
    random = np.random.default_rng(0)
    said = {f"s{n // 8}_{n % 8}": random.choice(LETTERS, 25 + n % 5 * 6) for n in range(32)}
    heard = {
        key: np.where(random.random(len(own)) < share, random.choice(LETTERS, len(own)), own)
        for key, own in said.items()
    }
    return said, heard


@pytest.mark.parametrize("share", [0, 0.5, 0.7, 0.85, 1])
def test_sound_references_fit_however_weak_the_model_is(tmp_path, share):
    assert "do not fit" not in scored(tmp_path, *misheard(share))


@pytest.mark.parametrize(
    ("wrong", "theirs"),
    [
        (range(8, 16), [*range(9, 16), 8]),
        (range(32), [*range(1, 32), 0]),
        ((3, 20), (20, 3)),
        (range(24, 32), None),
    ],
    ids=["one speaker shifted", "all shifted", "two swapped", "texts from elsewhere"],
)
def test_references_that_do_not_fit_are_scored_and_counted(tmp_path, wrong, theirs):
    said, heard = misheard(0.4)
    keys, texts = list(said), list(said.values())
    others = [texts[n] for n in theirs] if theirs else [texts[n][::-1] for n in wrong]
    said |= {keys[n]: text for n, text in zip(wrong, others, strict=True)}
    per = scored(tmp_path, said, heard)
    assert f" / {sum(map(len, said.values()))}," in per
    assert f"\n{len(wrong)} of 32 references do not fit" in per
    assert (tmp_path / "misfits.txt").read_text().split() == [keys[n] for n in wrong]


def test_score_reads_from_pipes():
    script = '"$0" -m asrdnn score <(echo u a b) <(echo u a)'
    assert made.run(["bash", "-c", script, sys.executable]).stdout.startswith("%PER 50.00")
