"""The demo corpus: random phrases in synthetic voices, written in TIMIT's layout."""

import ctypes
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr

from asrdnn.arrays import Floats
from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio.reading import FULL_SCALE
from asrdnn.errors import AsrdnnError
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

_SYNCHRONOUS = 2
_PHONEME_EVENTS = 1
_END_OF_LIST, _PHONEME = 0, 7
_RATE, _PITCH = 1, 3


class _Event(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ("type", "id", "position", "length", "ms", "sample")),
        ("user_data", ctypes.c_void_p),
        ("name", ctypes.c_char * 8),
    )


_Callback = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.POINTER(_Event)
)


class _Espeak:
    """eSpeak NG through ctypes: speech, and the sample at which each phoneme starts."""

    def __init__(self) -> None:
        try:
            import espeakng_loader
        except ImportError as error:
            raise AsrdnnError(
                "the demo corpus needs a speech synthesiser: pip install espeakng-loader"
            ) from error
        self._library = ctypes.CDLL(espeakng_loader.get_library_path())
        data = espeakng_loader.get_data_path().encode()
        self.rate: int = self._library.espeak_Initialize(_SYNCHRONOUS, 0, data, _PHONEME_EVENTS)
        self._library.espeak_ng_SetRandSeed(ctypes.c_long(1))  # it seeds its noise from the clock
        self._callback = _Callback(self._receive)  # kept, because the library holds no reference
        self._library.espeak_SetSynthCallback(self._callback)
        self._samples: list[int] = []
        self._phonemes: list[tuple[int, str]] = []

    def _receive(self, samples: Any, count: int, events: Any) -> int:
        self._samples += samples[:count] if count else []
        for event in events:
            if event.type == _END_OF_LIST:
                break
            if event.type == _PHONEME:
                self._phonemes.append((event.sample, event.name.decode()))
        return 0

    def say(
        self, text: str, voice: str, speed: int, pitch: int
    ) -> tuple[Floats, list[tuple[int, str]]]:
        self._samples, self._phonemes = [], []
        if self._library.espeak_SetVoiceByName(voice.encode()):
            raise AsrdnnError(f"eSpeak has no voice {voice}: reinstall espeakng-loader")
        self._library.espeak_SetParameter(_RATE, speed, 0)
        self._library.espeak_SetParameter(_PITCH, pitch, 0)
        encoded = text.encode()
        self._library.espeak_Synth(
            encoded, ctypes.c_size_t(len(encoded) + 1), 0, 1, 0, 0, None, None
        )
        return np.array(self._samples, np.float32) / FULL_SCALE, self._phonemes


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
    espeak, random, voices = _Espeak(), np.random.default_rng(0), _VOICES.split()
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
