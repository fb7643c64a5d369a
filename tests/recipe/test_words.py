"""Words through the recipe's steps and the commands, on a corpus in which each phone is a tone."""

import gzip
import json
import re
import shutil

import made
import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from made import WORDS, run_step

from asrdnn import AsrdnnError, Recognizer
from asrdnn.cli.main import cli
from asrdnn.kaldi.tables import read_token_table
from asrdnn.lexicon.files import read_lexicon
from asrdnn.results.status import Result
from asrdnn.results.summaries import results_markdown
from asrdnn.transcripts.ctm import read_ctm

PERFECT = "%WER 0.00 [ 0 / 12, 0 ins, 0 del, 0 sub ]"
LEXICON = "".join(f"{word} {phones}\n" for word, phones in WORDS.items())


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def spoken(tmp_path_factory):
    """Its words are in Cyrillic letters, one for each tone, and it has no lexicon."""
    corpus = made.make_folder(tmp_path_factory.mktemp("words") / "tones")
    (corpus / "lexicon.txt").unlink()
    for path in corpus.glob("*/*.txt"):
        words = re.findall(r"\w+", path.read_text().lower())
        path.write_text(" ".join(map(in_letters, words)).title() + ".", "utf-8")
    return made.run_stages(corpus, tmp_path_factory.mktemp("work"), "decode.word_lm=auto")


def in_letters(word):
    letters = {"aa": "а", "iy": "и", "m": "м", "s": "с", "k": "к"}
    return "".join(map(letters.get, WORDS[word].split()))


def unigrams(words, mark=str):
    lines = [f"-1 {mark(word)}" for word in ("<s>", "</s>", *words)]
    return "\n".join(["\\data\\", f"ngram 1={len(lines)}", "\\1-grams:", *lines, "\\end\\\n"])


def asrdnn(*arguments):
    return CliRunner().invoke(cli, [*map(str, arguments)], catch_exceptions=False).stdout


def first_line(path):
    return path.read_text().splitlines()[0]


@pytest.fixture
def said(tmp_path):
    """A data directory as one is made for Kaldi, with words in `text`."""
    folder, tables = tmp_path / "data/said", {"wav.scp": "", "text": "", "utt2spk": ""}
    folder.mkdir(parents=True)
    for _, _, number, words, _, samples in list(made.utterances())[-4:]:
        soundfile.write(folder / f"{number}.wav", samples, 16000)
        values = (folder / f"{number}.wav", f"{' [noise] '.join(words).upper()}.", "somebody")
        for name, value in zip(tables, values, strict=True):
            tables[name] += f"u{number} {value}\n"
    for name, text in tables.items():
        (folder / name).write_text(text)
    return folder


def decoded(model, data, arpa, lexicon=LEXICON, name="lm.arpa"):
    out = data.parents[1]
    (out / name).write_bytes(arpa if isinstance(arpa, bytes) else arpa.encode())
    (out / "lexicon").write_bytes(lexicon.encode())
    run_step("decode", "--lm", out / name, "--lexicon", out / "lexicon", model, data, out / "out")
    run_step("score", data, out / "out")
    return out / "out"


def test_the_recipe_gives_a_wer_with_letters_for_phones(spoken):
    out = spoken.folder / "decode_test"
    assert read_token_table(out / "hyp_words.txt") == read_token_table(spoken.data / "test/words")
    assert first_line(out / "wer") == PERFECT
    assert ["letters stand" in (out / name).read_text() for name in ("per", "wer")] == [True, False]
    assert "weights, tuned on dev: " in (out / "wer").read_text()
    rows = [line.split() for line in (out / "nbest.txt").read_text("utf-8").splitlines()]
    firsts = {key[:-2]: words for key, _, _, *words in rows if key.endswith("-1")}
    assert firsts == read_token_table(out / "decoded_words.txt")
    header, _, row = results_markdown([Result.of(spoken.folder)]).splitlines()[2:5]
    cells = dict(zip(*(map(str.strip, line.split("|")) for line in (header, row)), strict=True))
    assert (cells["test WER"], cells["unknown words"]) == ("0.00", "0.0% of 12")
    assert asrdnn("compare", "--work", spoken.work, "e", "e").count(PERFECT) == 2


@pytest.mark.usefixtures("warm")
def test_run_sh_redoes_only_decoding_for_another_language_model(spoken, tmp_path):
    work = shutil.copytree(spoken.work, tmp_path / "work")
    text = ", ".join(in_letters(word).upper() for word in WORDS)
    (tmp_path / "text").write_text(f"{text}!\n", "utf-8")
    run_step("make-word-lm", "--order", 2, tmp_path / "text", tmp_path)
    options = ["--work", work, "--exp", "e", "--set", f"decode.word_lm={tmp_path}/words.arpa"]
    done = made.run([made.ROOT / "run.sh", *options])
    assert f"test {PERFECT}" in done.stdout
    assert "up to date: finetune.sh" in done.stderr
    assert "compiling a graph of 5 words" in done.stderr
    assert "WER by speaker" in (work / "report.html").read_text()
    assert made.due(work) is None
    (tmp_path / "words.arpa").write_text(unigrams(["ки"]), "utf-8")
    assert made.due(work) == 6


def test_a_wer_goes_with_its_language_model(spoken, tmp_path):
    work = shutil.copytree(spoken.work, tmp_path / "work")
    assert made.due(work, "decode.beam=9") == 6
    assert made.due(work, "decode.beam=13", "decode.word_lm=") == 6
    e = made.run_stages(spoken.config.corpus, work)
    assert made.per(e) == made.per(spoken)
    assert not (e.folder / "decode_test/wer").exists()
    assert "WER" not in results_markdown([Result.of(e.folder)])
    assert made.due(work, "decode.word_lm=auto") == 6


def test_a_first_pass_adapts_the_words_and_leaves_the_phones(spoken, tmp_path, monkeypatch):
    monkeypatch.setattr("asrdnn.folders.second_pass.FEWEST_FRAMES", 100)
    settings = "decode.word_lm=auto", "normalise.cmvn=fmllr"
    outputs = []
    for passes in (0, 20):
        e = made.run_stages(
            spoken.config.corpus, tmp_path, *settings, f"decode.adapt_passes={passes}"
        )
        outputs.append(
            [(e.folder / "decode_test" / n).read_text() for n in ("ctm", "nbest.txt", "wer")]
        )
    (phones, nbest, _), (phones_after, nbest_after, wer) = outputs
    assert (phones == phones_after, nbest == nbest_after) == (True, False)
    assert wer.startswith(PERFECT)
    assert "adapted to each speaker" in wer


def test_a_second_language_model_is_tuned_named_and_followed(spoken, tmp_path):
    work, second = shutil.copytree(spoken.work, tmp_path / "work"), tmp_path / "big.arpa"
    second.write_text(unigrams(map(in_letters, WORDS), str.upper), "utf-8")
    settings = "decode.word_lm=auto", f"decode.rescore_lm={second}", "decode.adapt_passes=3"
    assert made.due(work, *settings) == 6
    wer = (
        made.run_stages(spoken.config.corpus, work, *settings).folder / "decode_test/wer"
    ).read_text()
    assert wer.startswith(PERFECT)
    assert "rescored by big.arpa, tuned on dev: share" in wer
    assert "outside text" not in wer
    assert "adapted" not in wer
    second.write_text(unigrams(["other"]))
    assert made.due(work) == 6
    with pytest.raises(AsrdnnError, match="has only 0 of the graph's 5 words"):
        made.run_stages(spoken.config.corpus, work, *settings)


def test_a_pretrained_language_model_is_noted_beside_the_wer_alone(spoken, tmp_path):
    import tokenizers
    import transformers

    sizes = transformers.GPT2Config(
        vocab_size=256, n_positions=64, n_embd=24, n_layer=1, bos_token_id=0, eos_token_id=0
    )
    transformers.GPT2LMHeadModel(sizes).save_pretrained(folder := tmp_path / "tiny")
    letters = {c: n for n, c in enumerate(tokenizers.pre_tokenizers.ByteLevel.alphabet())}
    tokenizers.ByteLevelBPETokenizer(letters, []).save(str(folder / "tokenizer.json"))
    work = shutil.copytree(spoken.work, tmp_path / "work")
    e = made.run_stages(
        spoken.config.corpus, work, "decode.word_lm=auto", f"decode.rescore_lm={folder}"
    )
    per, wer = ((e.folder / "decode_test" / name).read_text() for name in ("per", "wer"))
    assert wer.startswith(PERFECT)
    assert ("outside text" in per, "outside text: tiny" in wer) == (False, True)
    assert "0.00 (outside text)" in results_markdown([Result.of(e.folder)])


def test_timits_words_are_read_from_beside_its_audio(work, own_corpus):
    for part, speaker, number, words, *_ in made.utterances():
        stem = own_corpus / part / "DR1" / speaker / f"SI{number}"
        stem.with_suffix(".TXT").write_text(f"0 9 {', '.join(words).title()}?\n")
        if number % 2:
            stem.with_suffix(".wrd").write_text("".join(f"0 9 {word}\n" for word in words))
    run_step("prepare-data", own_corpus, work / "own")
    run_step("make-word-lm", work / "own/train", work)
    run_step("make-graph", "--lm", work / "words.arpa", work / "exp/e", work / "exp/e/graph")
    # CMUdict has `mask` and `ask` with a vowel that the model never heard.
    (work / "lexicon").write_text(LEXICON)
    options = ("--lm", work / "words.arpa", "--lexicon", work / "lexicon")
    assert "%WER" in asrdnn("evaluate", work / "exp/e", own_corpus, "--out", work / "plain")
    lines = asrdnn("evaluate", work / "exp/e", own_corpus, "--out", work / "out", *options)
    assert re.match(r"%PER .*\n%WER 0.00 \[ 0 / 72,", lines)


def test_words_have_the_times_of_their_tones(trained, said):
    found = read_ctm(decoded(trained.folder, said, unigrams(WORDS)) / "words.ctm")
    for _, _, number, words, labels, _ in list(made.utterances())[-4:]:
        ends = np.cumsum([len(WORDS[word].split()) for word in words])
        edges = [labels[n][1] / 16000 for n in (0, *ends)]
        own = found[f"u{number}"]
        assert [each.label for each in own] == words
        assert [own[0].start, *(each.end for each in own)] == pytest.approx(edges, abs=0.03)


@pytest.mark.parametrize(
    ("arpa", "lexicon", "name"),
    [
        (gzip.compress(unigrams(WORDS).encode()), LEXICON.upper().replace("IY", "IY1"), "lm.gz"),
        (
            "\ufeffBy some tool\n" + unigrams([*WORDS, "<unk>", "#0", "lacking"], str.upper),
            "<UNK> spn\n!SIL sil\n" + LEXICON.replace("\n", " sp\r\n") + "#0 q9\n",
            "lm",
        ),
        (
            unigrams([*WORDS, "quay"]).replace("-1 quay", "-0.9 quay").replace("\n", "\r\n"),
            re.sub(r"(?m)^\w+", r"\g<0> 1.0", LEXICON) + "quay 0.9 k aa k\nquay 0.1 k iy\n",
            "lm",
        ),
    ],
    ids=["gzip and stress", "capitals and odd words", "probabilities"],
)
def test_files_as_other_tools_write_them(trained, said, arpa, lexicon, name):
    assert first_line(decoded(trained.folder, said, arpa, lexicon, name) / "wer") == PERFECT


def test_a_lexicon_does_not_tell_the_search_which_words_to_expect(trained, said):
    out = decoded(trained.folder, said, unigrams([*WORDS, "scheme"]))
    assert "scheme " in (out / "graph/words.txt").read_text()
    assert first_line(out / "wer") == PERFECT


def test_an_abbreviation_counts_as_its_word(trained, said):
    masks = (said / "text").read_text().count("MASK")
    (said / "text").write_text((said / "text").read_text().replace("MASK", "MISTER"))
    arpa, lexicon = (each.replace("mask", "mr") for each in (unigrams(WORDS), LEXICON))
    out = decoded(trained.folder, said, arpa, lexicon)
    assert first_line(out / "wer") == PERFECT
    assert masks
    assert f"the WER would be {100 * masks / 12:.2f}" in (out / "wer").read_text()


def test_unknown_words_are_errors_and_sclite_agrees(trained, said, program):
    out = decoded(trained.folder, said, unigrams(word for word in WORDS if word != "mask"))
    lacking = (said / "text").read_text().count("MASK")
    assert f"[ {lacking} / 12 ], each an error" in (out / "wer").read_text()
    files = ("-r", out / "ref_words.trn", "trn", "-h", out / "hyp_words.trn", "trn")
    table = made.run([program("sctk"), "sclite", *files, "-i", "rm", "-o", "rsum", "stdout"]).stdout
    _, words, _, _, _, _, errors, _ = re.findall(r"\d+", re.search(r"\|\s*Sum .*", table)[0])
    assert f"[ {errors} / {words}," in first_line(out / "wer")
    assert int(errors) >= lacking > 0


@pytest.mark.parametrize(
    ("arpa", "lexicon", "message"),
    [
        (unigrams(["other"]), LEXICON, "no word in common"),
        (unigrams(WORDS), "mask ɱ ɑ ʃ\nkey ɣ ɪ\n", "lacks most of its phones"),
        (unigrams(WORDS)[:-7], LEXICON, "cut off"),
        (unigrams(WORDS).replace("-1 </s>", "-99 </s>"), LEXICON, "no sentence can end"),
    ],
    ids=["words", "phones", "cut off", "no end"],
)
def test_files_that_do_not_fit_are_named(trained, said, arpa, lexicon, message):
    with pytest.raises(AsrdnnError, match=message):
        decoded(trained.folder, said, arpa, lexicon)


def test_an_export_spells_words_without_holding_those_of_its_corpus(spoken, tmp_path):
    asrdnn("export", spoken.folder, tmp_path / "model")
    assert sorted(read_lexicon(tmp_path / "model/lexicon.txt").entries) == [*"аикмс"]
    words, _, samples = made.speak(21)
    text = " ".join(map(in_letters, words))
    own, exported = (Recognizer.load(each) for each in (spoken.folder, tmp_path / "model"))
    assert exported.align(samples, text) == own.align(samples, text)


def test_an_export_carries_its_graph_and_gives_subtitles(spoken, tmp_path, caplog):
    asrdnn("export", spoken.folder, tmp_path / "model")
    assert "word sequences of the training transcripts" in caplog.text
    (first, _, one), (second, _, two) = made.speak(21), made.speak(22)
    pause = np.random.default_rng(0).normal(0, 98, 16000).astype(np.int16)
    soundfile.write(audio := tmp_path / "two.wav", np.concatenate([one, pause, two]), 16000)
    lines = [" ".join(map(in_letters, words)) for words in (first, second)]
    command = ("transcribe", tmp_path / "model", audio)
    assert asrdnn(*command, "--words") == f"two {' '.join(lines)}\n"
    words = json.loads(asrdnn(*command, "--words", "--format", "json"))["words"]
    times = [f"00:00:{words[n][edge]:06.3f}" for n, edge in ((0, "start"), (2, "end"))]
    cues = asrdnn(*command, "--format", "vtt").split("\n\n")
    assert (cues[0], cues[2].split("\n")[1]) == ("WEBVTT", lines[1])
    assert cues[1].split("\n")[1] == lines[0]
    assert [each[:10] for each in cues[1].split(" --> ")] == [each[:10] for each in times]
    (tmp_path / "model/graph/HCLG.fst").write_bytes(b"cut")
    with pytest.raises(AsrdnnError, match="damaged"):
        Recognizer.load(tmp_path / "model").transcribe(audio, words=True)


def test_a_graph_rests_on_the_models_lexicon_beside_a_named_one(spoken, tmp_path):
    model = shutil.copytree(spoken.folder, tmp_path / "model")
    (tmp_path / "lm").write_text(unigrams(["ки", "сим"]), "utf-8")
    (tmp_path / "named").write_text("ки к и\n", "utf-8")

    def graph():
        options = ("--lm", tmp_path / "lm", "--lexicon", tmp_path / "named")
        run_step("make-graph", *options, model, tmp_path / "graph")
        return (tmp_path / "graph/HCLG.fst").read_bytes()

    before = graph()
    (model / "lexicon.txt").write_text("сим с а м\n", "utf-8")
    assert graph() != before


def test_words_are_heard_where_the_home_cannot_be_written_in(spoken, tmp_path, monkeypatch):
    words, _, samples = made.speak(21)
    (lm := tmp_path / "lm").write_text(unigrams(map(in_letters, WORDS)), "utf-8")
    monkeypatch.setenv("XDG_CACHE_HOME", str(lm))  # no folder can be made there, even by root
    found = Recognizer.load(spoken.folder).transcribe(samples, lm=lm)
    assert found.text.split() == [*map(in_letters, words)]


def test_a_recognizer_compiles_a_new_language_model_once(spoken, tmp_path, caplog):
    words, _, samples = made.speak(21)
    (lm := tmp_path / "lm").write_text(unigrams([*map(in_letters, WORDS), "сас"]), "utf-8")
    for _ in range(2):
        found = Recognizer.load(spoken.folder).transcribe(samples, lm=lm)
        assert found.text.split() == [*map(in_letters, words)]
    assert caplog.text.count("compiling a graph of 6 words") == 1
    assert "".join(each.label for each in found.phones).replace("sil", "") == "".join(
        found.text.split()
    )
