"""The WER and word times of `english --words` on TIMIT's test speakers, beside Whisper alone.

The peer is transformers' own decoding of the same weights. Both are scored as plain words.
"""

import time
from pathlib import Path

import click
import numpy as np
import torch
import transformers
from rapidfuzz.distance import Levenshtein
from tokenizers import Tokenizer

from asrdnn import Recognizer
from asrdnn.arrays import Floats
from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio.reading import FULL_SCALE, Audio, read_audio
from asrdnn.lexicon.text import plain_words, scored_words
from asrdnn.model.ready import WHISPER
from asrdnn.nnet.encoders.encoder import Source
from asrdnn.nnet.hardware import Hardware
from asrdnn.nnet.whisper import FILES
from asrdnn.scoring.rates import count_errors
from benchmarks.robustness import CONDITIONS


def _scored(text: str) -> list[str]:
    return scored_words(plain_words(text.replace("-", " ")))


@click.command(help=__doc__)
@click.argument("timit", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--whisper", default=WHISPER, show_default=True)
@click.option("--test-speakers", default="faem0,fapb0,marc0,mbma1", show_default=True)
@click.option("--conditions", default="as recorded,room,telephone", show_default=True)
def main(timit: Path, whisper: str, test_speakers: str, conditions: str) -> None:
    transformers.logging.set_verbosity_error()
    english, folder = Recognizer.load("english"), Source.find(whisper, more=FILES)[1]
    dtype, tokenizer = (
        Hardware.choose("cpu", "auto").dtype,
        Tokenizer.from_file(f"{folder}/{FILES[0]}"),
    )
    peer = transformers.WhisperForConditionalGeneration.from_pretrained(folder, dtype=dtype)
    log_mels = transformers.WhisperFeatureExtractor(peer.config.num_mel_bins)

    def alone(samples: Floats) -> str:
        mels = torch.tensor(np.array(log_mels(samples, sampling_rate=SAMPLE_RATE).input_features))
        return str(tokenizer.decode(peer.generate(mels.to(dtype), language="en")[0].tolist()))

    files = sorted(timit.rglob("[sS][iIxX]*.[wW][rR][dD]"))
    files = [f for f in files if f.parent.name.lower().endswith(tuple(test_speakers.split(",")))]
    for name in conditions.split(","):
        ours, theirs, misses, spent = [], [], [], np.zeros(2)
        random = np.random.default_rng(0)
        for file in files:
            rows = np.loadtxt(file, str)
            samples = read_audio(Audio(str(next(file.parent.glob(f"{file.stem}.[wW][aA][vV]")))))
            samples = CONDITIONS[name](samples, random) / FULL_SCALE
            said, started = _scored(" ".join(rows[:, 2])), time.process_time()
            found, halfway = english.transcribe(samples, whisper=whisper), time.process_time()
            ours.append((said, _scored(found.text)))
            theirs.append((said, _scored(alone(samples))))
            spent += halfway - started, time.process_time() - halfway
            truth = rows[:, :2].astype(int) / SAMPLE_RATE
            edits = Levenshtein.opcodes(rows[:, 2].tolist(), found.text.split())
            for a, b, size in edits.as_matching_blocks():
                pairs = zip(found.words[b : b + size], truth[a : a + size], strict=True)
                misses += [np.abs(times - (word.start, word.end)) for word, times in pairs]
        print(f"{name}: {count_errors(ours).line('WER')}, alone {count_errors(theirs).line('WER')}")
        print(f"  right words' times {1000 * np.mean(misses):.1f} ms off;", end=" ")
        print(f"{spent[0] / spent[1]:.2f} of the peer's processor time", flush=True)


if __name__ == "__main__":
    main()
