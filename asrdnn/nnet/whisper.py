"""Whisper as a whole: the text of up to 30 seconds of speech, and how sure it is of each part."""

import json
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from asrdnn.arrays import Floats
from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio.reading import FULL_SCALE
from asrdnn.errors import AsrdnnError
from asrdnn.nnet.encoders.encoder import WHISPER, Source, read_config
from asrdnn.nnet.encoders.families import load_pretrained, quiet_transformers
from asrdnn.nnet.hardware import Hardware

WINDOW_SECONDS = 30
FILES = _TOKENIZER, _GENERATION = "tokenizer.json", "generation_config.json"
_LEAST_PEAK = 0.05  # of full scale; Whisper does not set the level for itself
_LOOP_TOKENS, _LOOP_TURNS = 32, 4
_PROMPT, _EXACT_TOKENS = 4, 16


class Answer(NamedTuple):
    text: str
    language: str
    no_speech: float  # the probability that no one speaks
    ends: list[int]  # for each token, where in the text it ends
    log_probabilities: list[float]  # of each token

    def log_probability(self, start: int, end: int) -> float:
        """Of the tokens that spell `text[start:end]`."""
        spans = zip([0, *self.ends], self.ends, self.log_probabilities, strict=False)
        # A token may hold only a part of a character, and then has no length.
        return sum(
            value for first, last, value in spans if first <= end - (first < last) and last > start
        )


class _Decoder:
    """Reads one window's text a token at a time.

    It takes half the time of transformers' own, whose attention suits many queries and not one.
    """

    def __init__(self, model: Any, outputs: Tensor, encoded: Tensor) -> None:
        self._model, self._outputs, self._place = model, outputs, 0
        self._audio = [_keys_and_values(each.encoder_attn, encoded) for each in model.layers]
        self._text = [pair[:, :, :0] for pair in self._audio]

    def after(self, token: int) -> Tensor:
        """The log probability of each token that may follow this one and all before it."""
        model = self._model
        x = (model.embed_tokens.weight[token] + model.embed_positions.weight[self._place])[None]
        self._place += 1
        for n, layer in enumerate(model.layers):
            own = layer.self_attn_layer_norm(x)
            self._text[n] = torch.cat([self._text[n], _keys_and_values(layer.self_attn, own)], 2)
            x = x + _attended(layer.self_attn, own, self._text[n])
            x = x + _attended(layer.encoder_attn, layer.encoder_attn_layer_norm(x), self._audio[n])
            x = x + layer.fc2(functional.gelu(layer.fc1(layer.final_layer_norm(x))))
        x = model.layer_norm(x)
        logits: Tensor = functional.linear(x, self._outputs)[0].float()
        # In bfloat16 the likeliest tokens would often tie, so theirs are computed again.
        best = logits.topk(_EXACT_TOKENS).indices
        logits[best] = (model.embed_tokens.weight[best] * x).sum(1)
        return logits.log_softmax(0).cpu()


def _keys_and_values(attention: Any, x: Tensor) -> Tensor:
    """From (steps, width) to (2, heads, steps, a head's width)."""
    pair = torch.stack([attention.k_proj(x), attention.v_proj(x)])
    return torch.unflatten(pair, 2, (attention.num_heads, -1)).transpose(1, 2).contiguous()


def _attended(attention: Any, x: Tensor, pair: Tensor) -> Tensor:
    query = attention.q_proj(x).view(attention.num_heads, 1, -1) * attention.scaling
    output: Tensor = attention.out_proj(((query @ pair[0].mT).softmax(2) @ pair[1]).view(1, -1))
    return output


class Whisper:
    """`name` is on the hub, or a folder. `device` is as the setting."""

    def __init__(self, name: str, device: str = "cpu") -> None:
        _, folder = Source.find(name, "--whisper FOLDER", FILES)
        _check(folder)
        self._hardware = hardware = Hardware.choose(device, "auto")
        self._model = load_pretrained("WhisperModel", folder).to(hardware.device)
        for layer in self._model.modules():
            if isinstance(layer, nn.Linear):
                layer.to(hardware.dtype)
        self._outputs = self._model.decoder.embed_tokens.weight.to(hardware.dtype)
        with quiet_transformers() as transformers:
            self._log_mels = transformers.WhisperFeatureExtractor(self._model.config.num_mel_bins)
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
            generation = json.loads((folder / _GENERATION).read_bytes())
            self._end = self._token("endoftext")
        except Exception as error:  # tokenizers raises nothing narrower
            raise AsrdnnError(
                f"{folder}: {' or '.join(FILES)} is damaged; fetch them again"
            ) from error
        self._never = generation.get("suppress_tokens") or []  # such as brackets and ♪
        self.languages = [code.strip("<|>") for code in generation.get("lang_to_id") or ["en"]]
        self._turn = threading.Lock()  # one window keeps all the cores busy

    def transcribe(self, samples: Floats, language: str | None) -> Answer:
        """`samples` are on the 16-bit scale. `language` is one of `languages`, or is detected."""
        gain = max(1 / FULL_SCALE, _LEAST_PEAK / max(float(np.abs(samples).max()), 1e-3))
        mels = self._log_mels(gain * samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
        with self._turn, torch.inference_mode(), self._hardware.autocast():
            encoded = self._model.encoder(mels.input_features.to(self._hardware.device))[0][0]
            decoder = _Decoder(self._model.decoder, self._outputs, encoded)
            opening = decoder.after(self._token("startoftranscript"))
            language = language or max(self.languages, key=lambda c: float(opening[self._token(c)]))
            for name in (language, "transcribe") if len(self.languages) > 1 else ():
                decoder.after(self._token(name))
            tokens, values = self._greedy(decoder)
        # Releases differ in the name of the token for no speech, but not in its place.
        no_speech = float(opening[self._token("notimestamps") - 1].exp())
        ends = [len(self._tokenizer.decode(tokens[: n + 1])) for n in range(len(tokens))]
        return Answer(self._tokenizer.decode(tokens), language, no_speech, ends, values)

    def _token(self, name: str) -> int:
        if (token := self._tokenizer.token_to_id(f"<|{name}|>")) is None:
            raise AsrdnnError(f"Whisper's {_TOKENIZER} lacks <|{name}|>; fetch it again")
        return token

    def _greedy(self, decoder: _Decoder) -> tuple[list[int], list[float]]:
        tokens, values, best = list[int](), list[float](), self._token("notimestamps")
        while len(tokens) < self._model.config.max_target_positions - _PROMPT and not loops(tokens):
            scores = decoder.after(best)
            scores[self._never] = -torch.inf
            if (best := int(scores[: self._end + bool(tokens)].argmax())) == self._end:
                break
            tokens.append(best)
            values.append(float(scores[best]))
        return tokens, values


def loops(tokens: Sequence[int]) -> bool:
    """Whether they end in many turns of one phrase."""
    for period in range(1, len(tokens) // _LOOP_TURNS + 1):
        length = max(_LOOP_TOKENS, _LOOP_TURNS * period)
        if len(tokens) >= length and tokens[-length:-period] == tokens[period - length :]:
            return True
    return False


def _check(folder: Path) -> None:
    if (kind := read_config(folder).get("model_type")) != WHISPER:
        raise AsrdnnError(
            f"{folder}: a model of type {kind} is no Whisper; give one such as openai/whisper-base"
        )
    if lacking := [name for name in FILES if not (folder / name).is_file()]:
        raise AsrdnnError(
            f"{folder}: no {' or '.join(lacking)}; copy it from the Whisper that this one was "
            "trained from"
        )
