import json

import made
import numpy as np
import pytest
import soundfile
import torch
from praatio import textgrid
from scipy.signal import correlate

from asrdnn import AsrdnnError, Recognizer
from asrdnn.audio.recording import Recording
from asrdnn.nnet.encoders.encoder import Source
from asrdnn.nnet.hardware import Hardware
from asrdnn.nnet.whisper import FILES, Answer, Whisper, loops
from asrdnn.recognition.dictation import Dictation
from recipes.english.non_speech import music, noise

TINY = "openai/whisper-tiny"


@pytest.fixture(scope="module")
def english(downloaded):
    downloaded("openai/whisper-base")
    return Recognizer.load("english").for_aligning()


@pytest.fixture(scope="module")
def talk(sample):
    """Fourteen sentences with noise between some, and each word with its times."""
    parts, words = [], []
    paths = sorted(sample.glob("dr4-*/s[ix]*.wav"))[:14]
    for number, path in enumerate(paths):
        start = sum(map(len, parts))
        rows = np.loadtxt(path.with_suffix(".wrd"), str)
        words += [(word, (start + int(a)) / 16000, (start + int(b)) / 16000) for a, b, word in rows]
        parts.append(soundfile.read(path)[0])
        if number in (2, 13):
            parts.append(np.random.default_rng(0).normal(0, 0.003, 6 * 16000))
    return np.concatenate(parts), words


class Faulty:
    """It knows the words of any stretch of the talk, and spoils them as `fault` does."""

    languages = ("en",)

    def __init__(self, talk, fault):
        self.talk, self.fault, self.heard = talk, fault, []

    def transcribe(self, samples, language):
        whole, words = self.talk
        start = correlate(whole, samples, "valid").argmax() / 16000
        end = start + len(samples) / 16000
        self.heard.append(end - start)
        said = [word for word, a, b in words if start < (a + b) / 2 < end]
        text = " " + " ".join(self.fault(said) if end - start > 20 else said)
        return Answer(text, "en", 0.0, [len(text)], [-0.1])


@pytest.mark.parametrize(
    "fault",
    [
        lambda words: words[: len(words) // 2],
        lambda words: words[:10] + words[30:],
        lambda words: words[:20] + words[15:20] * 9,
        lambda words: [*words, "thank you very much for watching this video"],
        lambda words: [],
    ],
    ids=["stops", "skips", "loops", "invents", "gives up"],
)
def test_the_aligner_catches_whispers_faults(english, talk, fault):
    whisper = Faulty(talk, fault)
    dictation = Dictation(whisper, english.listener, english.pronouncer)
    found = dictation.transcribe(Recording.of(talk[0]), None, "trained")
    assert 20 < max(whisper.heard) <= 30
    assert found.text.split() == [word for word, _, _ in talk[1]]
    times = np.array([(word.start, word.end) for word in found.words])
    assert np.abs(times - [each[1:] for each in talk[1]]).mean() < 0.025
    edges = [(phone.start, phone.end) for phone in found.phones]
    assert [0, *(end for _, end in edges)] == [*(start for start, _ in edges), found.duration]


def test_a_loop_is_many_turns_of_one_phrase():
    assert loops([9, 8] + [1, 2, 3] * 11)
    assert not loops([*range(40), 1, 1, 1, 1, 1])


def test_the_decoder_gives_the_text_of_transformers(downloaded, sample, monkeypatch):
    import transformers

    folder = Source.find(downloaded(TINY, FILES), more=FILES)[1]
    samples = soundfile.read(sample / "dr4-falr0" / "sa2.wav", dtype="float32")[0]
    samples *= 0.5 / samples.max()
    monkeypatch.setattr(Hardware, "choose", lambda *_: Hardware())
    answer = Whisper(TINY).transcribe(32768 * samples, None)
    peer = transformers.WhisperForConditionalGeneration.from_pretrained(folder)
    mels = transformers.WhisperFeatureExtractor()(samples, sampling_rate=16000).input_features
    tokens = peer.generate(torch.tensor(np.array(mels)), language="en")[0].tolist()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / FILES[0]))
    assert answer.text == tokenizer.decode(tokens, skip_special_tokens=True)
    assert answer.language == "en"


def test_no_words_where_no_one_speaks(english, downloaded):
    random, length = np.random.default_rng(0), 20 * 16000
    for sound in (np.zeros(length), noise(length, random), music(length, random)):
        sound = 0.3 * sound / (np.abs(sound).max() or 1)
        found = english.transcribe(sound, whisper=downloaded(TINY, FILES))
        assert (found.words, [phone.label for phone in found.phones]) == ((), ["sil"])


@pytest.mark.usefixtures("english", "warm")
def test_a_folder_without_texts_becomes_textgrids(downloaded, sample, tmp_path):
    (folder := tmp_path / "field").mkdir()
    soundfile.write(path := folder / "a.wav", *soundfile.read(sample / "dr4-falr0" / "sa2.wav"))
    refusal = made.asrdnn("align", "english", folder, status=1)
    assert "asrdnn transcribe --words --format textgrid" in refusal.stderr
    options = ["--whisper", downloaded(TINY, FILES), "--format"]
    made.asrdnn("transcribe", "multilingual", folder, *options, "textgrid", "--out", tmp_path)
    words, phones = textgrid.openTextgrid(str(tmp_path / "a.TextGrid"), False).tiers
    assert [each.label for each in words.entries[:3]] == ["don't", "ask", "me"]
    assert "æ" in [each.label for each in phones.entries]
    found = json.loads(made.asrdnn("transcribe", "english", path, *options, "json").stdout)
    assert (found["words"][0]["label"], found["words"][-1]["label"]) == ("Don't", "that.")


def test_options_that_do_not_go_together(english, downloaded, tmp_path):
    sound, tiny = np.zeros(1600), downloaded(TINY, FILES)
    for options, cause in (
        ({"whisper": tiny, "lexicon": "words.txt"}, "no language model or lexicon"),
        ({"whisper": tiny, "language": "de"}, "transcribe with `multilingual`"),
        ({"whisper": tiny, "language": "xx"}, "no language 'xx'"),
        ({"whisper": tmp_path}, "no config.json"),
    ):
        with pytest.raises(AsrdnnError, match=cause):
            english.transcribe(sound, **options)
