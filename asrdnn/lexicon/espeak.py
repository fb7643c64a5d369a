"""eSpeak NG through ctypes: a text's phonemes, and speech with the start of each phoneme."""

import ctypes
import threading
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.errors import AsrdnnError

SEPARATOR = "_"  # between the phonemes of a word

_SYNCHRONOUS = 2
_PHONEME_EVENTS = 1
_END_OF_LIST, _PHONEME = 0, 7
_RATE, _PITCH = 1, 3
_UTF8, _IPA = 1, 2


class _Event(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ("type", "id", "position", "length", "ms", "sample")),
        ("user_data", ctypes.c_void_p),
        ("name", ctypes.c_char * 8),
    )


class _Voice(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("codes", ctypes.c_void_p), ("file", ctypes.c_char_p))


_Callback = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.POINTER(_Event)
)


class Voice(NamedTuple):
    priority: int  # among the voices that have one code, the lowest is the usual one
    file: str
    name: str


class Espeak:
    """`purpose` is what needs it, for the message if it is not installed."""

    # The library has one state for the whole process.
    _lock, _voice = threading.Lock(), ""

    def __init__(self, purpose: str) -> None:
        try:
            import espeakng_loader
        except ImportError as error:
            raise AsrdnnError(
                f"{purpose} needs eSpeak NG, which is under the GPL and so is installed apart: "
                "pip install espeakng-loader"
            ) from error
        self._library = ctypes.CDLL(espeakng_loader.get_library_path())
        data = espeakng_loader.get_data_path().encode()
        self.rate: int = self._library.espeak_Initialize(_SYNCHRONOUS, 0, data, _PHONEME_EVENTS)
        self._library.espeak_ng_SetRandSeed(ctypes.c_long(1))  # it seeds its noise from the clock
        self._library.espeak_TextToPhonemes.restype = ctypes.c_char_p
        self._library.espeak_ListVoices.restype = ctypes.POINTER(ctypes.POINTER(_Voice))
        Espeak._voice = ""

    @cached_property
    def voices(self) -> dict[str, Voice]:
        """By the code of their language."""
        found = [
            (code, Voice(priority, each.contents.file.decode(), each.contents.name.decode()))
            for each in takewhile(bool, self._library.espeak_ListVoices(None))
            for priority, code in _codes(each.contents.codes)
        ]
        return dict(sorted(found, reverse=True))

    def phonemes(self, text: str, voice: str) -> str:
        """In IPA, more or less. Where it turns to another language, that stands in brackets."""
        encoded, clauses = text.encode(), []
        rest, mode = ctypes.c_char_p(encoded), _IPA | ord(SEPARATOR) << 8
        with self._lock:
            if voice != Espeak._voice:
                self._choose(voice)
            while rest.value:
                clauses.append(self._library.espeak_TextToPhonemes(ctypes.byref(rest), _UTF8, mode))
        return b" ".join(clauses).decode(errors="ignore")

    def say(
        self, text: str, voice: str, speed: int, pitch: int
    ) -> tuple[Floats, list[tuple[int, str]]]:
        """The samples, from -1 to 1, and the one at which each phoneme starts."""
        heard, phonemes, encoded = list[int](), list[tuple[int, str]](), text.encode()

        def receive(samples: Any, count: int, events: Any) -> int:
            heard.extend(samples[:count] if count else [])
            for event in takewhile(lambda each: each.type != _END_OF_LIST, events):
                if event.type == _PHONEME:
                    phonemes.append((event.sample, event.name.decode()))
            return 0

        callback = _Callback(receive)  # kept, because the library holds no reference
        with self._lock:
            self._choose(voice)
            self._library.espeak_SetSynthCallback(callback)
            self._library.espeak_SetParameter(_RATE, speed, 0)
            self._library.espeak_SetParameter(_PITCH, pitch, 0)
            size = ctypes.c_size_t(len(encoded) + 1)
            self._library.espeak_Synth(encoded, size, 0, 1, 0, 0, None, None)
        return np.array(heard, np.float32) / 2**15, phonemes

    def _choose(self, voice: str) -> None:
        if self._library.espeak_SetVoiceByName(voice.encode()):
            raise AsrdnnError(f"eSpeak has no voice {voice}: reinstall espeakng-loader")
        Espeak._voice = voice


def _codes(address: int) -> Iterator[tuple[int, str]]:
    """Each is a byte of priority and then a string. An empty one ends the list."""
    while entry := ctypes.string_at(address):
        yield entry[0], entry[1:].decode().lower()
        address += len(entry) + 1
