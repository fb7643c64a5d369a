"""eSpeak NG through ctypes: speech, and the sample at which each phoneme starts."""

import ctypes
from typing import Any

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.audio.reading import FULL_SCALE
from asrdnn.errors import AsrdnnError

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


class Espeak:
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
