"""The demo corpus: random phrases in synthetic voices, written in TIMIT's layout."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile
import soxr

from asrdnn.audio import SAMPLE_RATE
from asrdnn.lexicon.espeak import Espeak
from asrdnn.phones import TIMIT_SILENCE
from asrdnn.progress import log, progress

SPEAKERS = {"TRAIN": 24, "DEV": 4, "TEST": 4}
SENTENCES = 5
_VOICES = "m1 f1 m2 f2 m3 f3 m4 f4 m5 f5 m6 m7"
_NOISE = 0.002
_PAUSE = SAMPLE_RATE // 8
_SENTENCE = (
    "the|a|that|this|your|each|our|one|every|another",
    "young|brown|quick|huge|shy|thin|noisy|careful|yellow|rich|gentle|proud|good|vague|usual|cheap",
    "farmer|judge|child|sailor|goose|author|nurse|boy|mouse|singer|cook|thief|zebra|captain|lawyer",
    "found|pushed|chose|bought|measured|took|joined|watched|enjoyed|gathered|showed|threw|hid|gave",
    "three|some|those|five|both|many|eight|twelve|few|such",
    "oranges|books|shoes|coins|maps|feathers|chairs|houses|rings|jugs|treasures|apples|vases|keys",
    "today|at noon|in June|outside|by night|with joy|up north|long ago|for lunch|again|very often",
)
_ESPEAK_TO_TIMIT = """
    @=ax @2=ax @-=ax @5=ax a#=ax @L=el 3=axr 3:=er a=ae aa=ae A:=aa 0=aa A@=aa+r V=ah
    E=eh e@=eh+r I=ih I2=ih I#=ix i=iy i:=iy i@3=ih+r i@=iy+ax O:=ao O2=ao O=ao O@=ao+r
    o@=ao+r U=uh U@=uh+r u:=uw aI=ay aI3=ay+axr aI@=ay+ax aU=aw eI=ey OI=oy oU=ow
    tS=ch dZ=jh T=th D=dh S=sh Z=zh N=ng h=hh j=y r-=r t#=dx t2=t ?=q n-=en l#=l
    p=p b=b t=t d=d k=k g=g f=f v=v s=s z=z m=m n=n l=l r=r w=w
"""
_TIMIT_PHONES: dict[str, list[str]] = {
    name: phones.split("+") for name, phones in (p.split("=") for p in _ESPEAK_TO_TIMIT.split())
} | {";": []}  # a glide between two vowels, which TIMIT does not label
_STRESS_MARKS = "',"


def _labels(phonemes: list[tuple[int, str]], scale: float, length: int) -> str:
    starts: list[tuple[int, str]] = [(0, TIMIT_SILENCE)]
    for (sample, name), (following, _) in pairwise(phonemes):
        phones = ["pau"] if name.startswith("_") else _TIMIT_PHONES[name.lstrip(_STRESS_MARKS)]
        for index, phone in enumerate(phones if following > sample else []):
            start = sample + (following - sample) * index / len(phones)
            starts.append((_PAUSE + round(start * scale), phone))
    end = starts.pop()[0] if starts[-1][1] == "pau" else _PAUSE + round(phonemes[-1][0] * scale)
    starts.append((end, TIMIT_SILENCE))
    ends = [start for start, _ in starts[1:]] + [length]
    return "".join(
        f"{start} {end} {phone}\n" for (start, phone), end in zip(starts, ends, strict=True)
    )


def synthesise_corpus(root: Path) -> None:
    espeak, random, voices = Espeak("the demo corpus"), np.random.default_rng(0), _VOICES.split()
    log.info("synthesising the demo corpus")
    parts = [part for part, count in SPEAKERS.items() for _ in range(count)]
    for speaker, part in progress(list(enumerate(parts)), "synthesising", "speaker"):
        voice = voices[speaker % len(voices)]
        speed = int(random.integers(150, 190))
        pitch = int(random.integers(30, 70))
        # Playing a voice faster or slower moves its formants, as another vocal tract would.
        rate = espeak.rate * random.uniform(0.92, 1.08)
        folder = root / part / "DR1" / f"{voice[0]}SY{speaker:02}".upper()
        folder.mkdir(parents=True)
        for sentence in range(SENTENCES):
            text = " ".join(random.choice(slot.split("|")) for slot in _SENTENCE)
            samples, phonemes = espeak.say(text, f"en-us+{voice}", speed, pitch)
            samples = np.pad(soxr.resample(samples, rate, SAMPLE_RATE), _PAUSE)
            samples = samples / 2 + random.normal(0, _NOISE, len(samples))
            stem = folder / f"SI{speaker * SENTENCES + sentence + 1}"
            soundfile.write(stem.with_suffix(".WAV"), samples, SAMPLE_RATE, "PCM_16", format="NIST")
            stem.with_suffix(".PHN").write_text(_labels(phonemes, SAMPLE_RATE / rate, len(samples)))
            stem.with_suffix(".TXT").write_text(f"0 {len(samples)} {text}\n")
