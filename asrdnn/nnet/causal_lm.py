"""A pretrained causal language model, such as GPT-2, run on many texts that begin alike."""

from collections.abc import Sequence
from functools import cache
from inspect import signature
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from asrdnn.arrays import Floats
from asrdnn.errors import AsrdnnError
from asrdnn.nnet.encoders.encoder import read_config
from asrdnn.nnet.encoders.families import load_pretrained, quiet_transformers
from asrdnn.nnet.hardware import CPU, Hardware

Tokens = tuple[int, ...]

_MOST_HISTORY, _KEPT_HISTORY = 400, 100  # tokens
_MARKS, _ENDINGS = (",", "."), (*".,;:!?", '."', ',"', "\n")
_LEAST_MARK = np.log(0.03)  # a less likely mark is not tried before a word
_LEAST_FORM = np.log(0.05)  # nor a capital, if its token is so much less likely than the small one


def _class_name(folder: Path) -> str:
    """That of transformers for the model in `folder`."""
    with quiet_transformers():
        from transformers.models.auto import modeling_auto

    config = read_config(folder)
    name = modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(str(config.get("model_type")))
    if config.get("is_encoder_decoder") or name not in (config.get("architectures") or [name]):
        name = None
    if not name:
        raise AsrdnnError(f"{folder}: not a causal language model, such as openai-community/gpt2")
    return str(name)


class _Reader:
    """The texts form a tree, which is given to the model as one sequence: a mask lets each token
    see only those before it in its own text. So a token is computed once, whatever follows it.
    """

    def __init__(self, folder: Path, tokenizer: str, device: str) -> None:
        from tokenizers import Tokenizer

        try:
            self._tokenizer = Tokenizer.from_file(str(folder / tokenizer))
        except Exception as error:  # it raises nothing narrower
            raise AsrdnnError(f"{folder / tokenizer} is missing or damaged; fetch it") from error
        self._hardware = hardware = Hardware.choose(device, "auto")
        self._model = load_pretrained(_class_name(folder), folder).to(
            hardware.device, hardware.dtype
        )
        if hardware.device == CPU and (hardware.onednn or hardware.dtype == torch.bfloat16):
            _pack(self._model)
        config = self._model.config
        self.longest: int = getattr(config, "max_position_embeddings", None) or 1024
        marks = np.ravel([config.bos_token_id or config.eos_token_id or 0])
        self.start: Tokens = (int(marks[0]),)
        with quiet_transformers() as transformers:
            self._cache = transformers.DynamicCache()  # of keys and values
        options = signature(self._model.forward).parameters  # its releases differ
        self._cache_option = "cache" if "cache" in options else "past_key_values"
        self._texts = dict[Tokens, list[int]]()  # the places of each one's tokens in the cache
        self._following = dict[Tokens, Floats]()
        self._check(folder)

    def tokens(self, text: str) -> Tokens:
        return tuple(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def following(self, text: Tokens) -> Floats:
        """The log probability of each token after a text that was read."""
        return self._following[text]

    @torch.inference_mode()
    def read(self, texts: Sequence[Tokens]) -> None:
        """These texts, and so all their beginnings."""
        new = list[Tokens]()
        for text in texts:
            known = len(text)
            while known and text[:known] not in self._texts:
                known -= 1
            for end in range(known + 1, len(text) + 1):
                self._texts[text[:end]] = [*self._texts.get(text[: end - 1], []), len(self._texts)]
                new.append(text[:end])
        if not new:
            return
        mask = np.full((len(new), len(self._texts)), -np.inf, np.float32)
        for row, text in enumerate(new):
            mask[row, self._texts[text]] = 0
        device = self._hardware.device
        found = self._model(
            input_ids=torch.tensor([[text[-1] for text in new]], device=device),
            position_ids=torch.tensor([[len(text) - 1 for text in new]], device=device),
            attention_mask=torch.from_numpy(mask)[None, None].to(device, self._hardware.dtype),
            use_cache=True,
            **{self._cache_option: self._cache},
        )
        rows = found.logits[0].log_softmax(-1, dtype=torch.float32).cpu()
        self._following.update(zip(new, (row.numpy().copy() for row in rows), strict=True))

    @torch.inference_mode()
    def keep_only(self, texts: Sequence[Tokens]) -> None:
        """Forgets all but these and their beginnings. Only whole ones need have been read."""
        wanted = {text[:end] for text in set(texts) for end in range(1, len(text) + 1)}
        kept = {text: own for text, own in self._texts.items() if text in wanted}
        moved = {own[-1]: place for place, own in enumerate(kept.values())}
        self._texts = {text: [moved[place] for place in own] for text, own in kept.items()}
        self._following = {text: self._following[text] for text in kept}
        places = torch.tensor([*moved], dtype=torch.long, device=self._hardware.device)
        for layer in self._cache.layers:
            layer.keys, layer.values = layer.keys[:, :, places], layer.values[:, :, places]

    def __len__(self) -> int:
        return len(self._texts)

    def _check(self, folder: Path) -> None:
        """Some kinds of model have no mask, or count places by their own rule."""
        text, other = self.start + self.tokens(" one two three"), self.start + self.tokens(" a b c")
        with torch.inference_mode():
            alone = self._model(input_ids=torch.tensor([text], device=self._hardware.device))
        expected = alone.logits[0, -1].float().softmax(-1).cpu().numpy()
        try:
            self.read([other, text[:-1]])
            self.keep_only([other[:-1], text])
            self.read([text])
            fits = abs(np.exp(self.following(text)) - expected).sum() < 0.3
        except (RuntimeError, ValueError, TypeError, AttributeError, IndexError):
            fits = False
        if not fits:
            raise AsrdnnError(
                f"{folder}: this kind of model cannot score a lattice; give one with plain "
                "attention, such as GPT-2 or Llama"
            )


class CausalLm:
    """It learned from text with capitals and punctuation, which recognised words lack.

    So a word's probability is the sum over its likely forms, and the history takes the best one.
    """

    memory, beam, width = 3, 8.0, 24

    def __init__(self, folder: Path, tokenizer: str, device: str) -> None:
        self._reader = reader = _Reader(folder, tokenizer, device)
        self._tokens = cache(reader.tokens)
        self.start = reader.start + self._tokens("\n")
        self._endings = [*{self._tokens(each)[-1] for each in _ENDINGS}]
        self._longest = min(_MOST_HISTORY, reader.longest // 2)

    def advance(self, steps: Sequence[tuple[Tokens, str | None]]) -> list[tuple[float, Tokens]]:
        reader, histories = self._reader, [history for history, _ in steps]
        if len(reader) > max(map(len, histories), default=0) + 8 * self.width:
            reader.keep_only(histories)
        reader.read(histories)
        forms = [self._forms(history, word) if word else [] for history, word in steps]
        reader.read([text[:-1] for own in forms for text in own])
        return [self._scored(*each) for each in zip(histories, forms, strict=True)]

    def _forms(self, history: Tokens, word: str) -> list[Tokens]:
        following = self._reader.following(history)
        space = " " * (history != self.start)
        small, capital = (self._tokens(space + w) for w in (word.lower(), word.capitalize()))
        likeliest = max(following[small[0]], following[capital[0]])
        forms = [own for own in (small, capital) if following[own[0]] > likeliest + _LEAST_FORM]
        for mark, own in zip(map(self._tokens, _MARKS), (small, capital), strict=True):
            if following[mark[-1]] > _LEAST_MARK:
                forms.append(mark[-1:] + own)
                forms += [mark[-1:] + capital] * (own != capital and capital in forms)
        return [history + form for form in dict.fromkeys(forms)]

    def _scored(self, history: Tokens, texts: list[Tokens]) -> tuple[float, Tokens]:
        following = self._reader.following
        if not texts:
            return -float(np.logaddexp.reduce(following(history)[self._endings])), history
        values = [
            sum(float(following(text[:n])[text[n]]) for n in range(len(history), len(text)))
            for text in texts
        ]
        best = texts[int(np.argmax(values))]
        if len(best) > self._longest:
            best = self.start + best[-min(_KEPT_HISTORY, self._longest // 2) :]
        return -float(np.logaddexp.reduce(values)), best


class _Packed(nn.Module):
    """oneDNN would reorder the weights at each call, which takes longer than a few tokens do."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 16)
        self._bias = bias

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = torch.ops.mkldnn._linear_pointwise(x, self._weight, self._bias, "none", [], "")
        return y


def _pack(model: nn.Module) -> None:
    for module in list(model.modules()):
        for name, own in module.named_children():
            if type(own) is nn.Linear:
                setattr(module, name, _Packed(own.weight, own.bias))
            elif type(own).__name__ == "Conv1D":  # GPT-2's name for one that is transposed
                setattr(
                    module, name, _Packed(own.get_parameter("weight").T, own.get_parameter("bias"))
                )
