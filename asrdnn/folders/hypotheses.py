"""A folder of hypotheses: a set's phones and words, and what scoring must know of their model."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asrdnn.arrays import Floats
from asrdnn.atomic import read_json, write_json
from asrdnn.filenames import DECODED, GRAPH_FACTS, HYPOTHESES, NBEST, WORD_CTM, WORD_HYPOTHESES
from asrdnn.folders.feature_set import FeatureSet
from asrdnn.folders.heard import OUTSIDE_TEXT, TrainingSpeech
from asrdnn.folders.posteriors import Posteriors, Survey
from asrdnn.kaldi.tables import format_table
from asrdnn.lexicon.text import is_noise
from asrdnn.lm.arpa import read_arpa
from asrdnn.lm.ngram import NGram, for_phones
from asrdnn.model.decoding_weights import phone_weights, word_choice, word_weights
from asrdnn.model.description import Description
from asrdnn.model.graph_folder import load_graph
from asrdnn.model.second_lm import is_pretrained, load_second_lm
from asrdnn.progress import progress
from asrdnn.search.phone_decoder import Decoder
from asrdnn.search.weights import UNTUNED
from asrdnn.settings import Config
from asrdnn.transcripts.ctm import format_ctm
from asrdnn.transcripts.transcription import Segment

if TYPE_CHECKING:
    from asrdnn.search.hclg import Hclg
    from asrdnn.search.rescoring import SecondLm
    from asrdnn.search.word_decoder import Heard, WordDecoder

ALTERNATIVES = 100  # in NBEST, for each utterance


@dataclass(frozen=True)
class Decoders:
    """A model's decoder of phones and any of words, on one set. `stored` is what tuning stores."""

    posteriors: Posteriors
    survey: Survey
    lm_file: Path
    graph_folder: Path | None
    config: Config
    kept: dict[str, Floats] = field(default_factory=dict)  # posteriors that tuning has computed
    heard: dict[str, "Heard"] = field(default_factory=dict)  # and the lattices of its last search

    @cached_property
    def lm(self) -> NGram:
        inventory, path = self.posteriors.model.description.inventory, self.lm_file
        return for_phones(read_arpa(path), inventory.phones, inventory.silence, str(path))

    @cached_property
    def phones(self) -> Decoder:
        model = self.posteriors.model
        return Decoder(model.description.inventory, self.lm, model.log_priors, UNTUNED)

    @cached_property
    def graph(self) -> "Hclg":
        assert self.graph_folder
        return load_graph(self.graph_folder, self.posteriors.model.description.inventory)

    @cached_property
    def graph_key(self) -> str | None:
        return read_json(self.graph_folder / GRAPH_FACTS)["key"] if self.graph_folder else None

    @cached_property
    def _second_lm(self) -> tuple["SecondLm", list[str]]:
        """And the graph's words as it is given them."""
        assert self.config.decode.rescore_lm
        words = ["", *("" if is_noise(word) else word for word in self.graph.words[1:])]
        return load_second_lm(self.config.decode.rescore_lm, words[1:], self.config.device), words

    def rescored(self, heard: "Heard", stored: Mapping[str, Any]) -> "Heard":
        from asrdnn.search.rescoring import rescored

        if not self.config.decode.rescore_lm:
            return heard
        lm, words = self._second_lm
        return heard._replace(lattice=rescored(heard.lattice, words, lm, word_weights(stored)))

    def words(
        self, stored: Mapping[str, Any], rescored: bool = False, beam_share: float = 1
    ) -> "WordDecoder":
        from asrdnn.search.word_decoder import WordDecoder

        model, weights = self.posteriors.model, word_weights(stored)
        inventory, choice = model.description.inventory, word_choice(stored, rescored)
        beam = beam_share * self.config.decode.beam
        return WordDecoder(inventory, self.graph, model.log_priors, weights, beam, choice=choice)

    @property
    def _adapts(self) -> bool:
        """It would learn the first language model's errors, which a second could then not mend."""
        decode = self.config.decode
        return bool(self.graph_folder and decode.adapt_passes and not decode.rescore_lm)

    def second_pass(self, stored: Mapping[str, Any]) -> Callable[[str], Floats] | None:
        """It gives the posteriors that are searched for words, if those are not the phones'."""
        from asrdnn.folders.second_pass import FIRST_BEAM_SHARE, SecondPass
        from asrdnn.nnet.hardware import Hardware

        if not self._adapts:
            return None
        hardware = Hardware.choose(self.posteriors.model.device, self.config.precision)
        first = self.words(stored, beam_share=FIRST_BEAM_SHARE)
        return SecondPass(self.posteriors, first, self.config.decode.adapt_passes, hardware).of

    def write(self, keys: Sequence[str], stored: Mapping[str, Any], out: Path) -> None:
        framing = self.posteriors.features.facts.framing
        phones = self.phones.with_weights(phone_weights(stored))
        words = (
            self.words(stored, bool(self.config.decode.rescore_lm)) if self.graph_folder else None
        )
        adapted = self.second_pass(stored)
        names = (HYPOTHESES, "ctm", *((WORD_HYPOTHESES, WORD_CTM, NBEST) if words else ()))
        with ExitStack() as stack:
            files = {n: stack.enter_context((out / n).open("w", encoding="utf-8")) for n in names}

            def write(key: str, found: list[Segment], table: str, ctm: str) -> None:
                files[table].write(format_table({key: [segment.label for segment in found]}))
                files[ctm].write(format_ctm(key, found))

            for key in progress(keys, "decoding", "utt"):
                own = self.kept[key] if key in self.kept else self.posteriors.of(key)
                write(key, phones.segments(own, framing), HYPOTHESES, "ctm")
                if words:
                    heard = self.heard.get(key) or self.rescored(
                        words.hear([adapted(key) if adapted else own]), stored
                    )
                    write(key, words.spoken(heard, framing).words, WORD_HYPOTHESES, WORD_CTM)
                    best = words.alternatives(heard.lattice, ALTERNATIVES)
                    for rank, (said, *costs) in enumerate(best, 1):
                        print(
                            f"{key}-{rank}", *map("{:.2f}".format, costs), *said, file=files[NBEST]
                        )

    def notes(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        """Those of `write_notes` that depend on the audio and the language models."""
        notes: dict[str, Any] = {"lm_order": self.lm.order, "caveats": self.survey.caveats}
        notes["other_band"] = self.survey.other_band
        if self.graph_folder:
            how = "not tuned"
            if tuned := stored.get("words"):
                how = f"tuned on {stored.get('tuned_on', 'dev')}"
                how += "" if tuned.get("graph") == self.graph_key else " with another graph"
            beam, second = self.config.decode.beam, self.config.decode.rescore_lm
            notes["word_weights"] = f"weights, {how}: {word_weights(stored)}; beam {beam:g}"
            if self._adapts:
                notes["word_weights"] += "; adapted to each speaker by the words of a first pass"
            if second:
                name, (weights, share, _) = Path(second).name, word_choice(stored, rescored=True)
                how = how if stored.get("rescoring", {}).get("lm") == name else "not tuned for it"
                notes["rescoring"] = f"rescored by {name}, {how}: share {share:g}, {weights}"
                notes["word_caveats"] = [f"{OUTSIDE_TEXT}: {name}"] * is_pretrained(second)
        return notes


def write_notes(
    out: Path,
    model: Path,
    features: FeatureSet,
    stored: Mapping[str, Any],
    notes: Mapping[str, Any],
) -> None:
    """What scoring must know of the model and the audio, since it is given neither."""
    heard, test = TrainingSpeech.read(model), TrainingSpeech.of(features)
    unknown = "overlap with training not checked: this model does not record what it heard"
    caveats = [*(heard.caveats(test) if heard else [unknown]), *notes.get("caveats", [])]
    if tuned := TrainingSpeech(utterances=stored.get("tuning_set", [])).count_in(test.utterances):
        caveats.append(f"{tuned} of {len(test.utterances)} utterances were used for tuning")
    if not stored:
        caveats.append("weights not tuned: tune.sh finds better ones")
    inventory = Description.read(model).inventory
    own = {
        "phones": inventory.phones,
        "silence": inventory.silence,
        "weights": str(phone_weights(stored)),
        "tuned_on": stored.get("tuned_on", "dev") if stored else None,
        "caveats": caveats,
        "misfits": heard.misfits if heard else [],
    }
    write_json(out / DECODED, {**notes, **own})
