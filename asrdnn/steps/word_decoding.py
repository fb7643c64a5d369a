"""The words that `steps/tune.sh` and `steps/decode.sh` find beside the phones."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from asrdnn.arrays import Floats
from asrdnn.atomic import read_json, write_rows
from asrdnn.filenames import GRAPH_FACTS
from asrdnn.folders.data import DataDir, scored_words, spoken_words
from asrdnn.model.graph import load_graph
from asrdnn.model.trained import TrainedModel, word_weights
from asrdnn.progress import log, progress
from asrdnn.runner.job import Job
from asrdnn.scoring.errors import count_errors
from asrdnn.search.descent import Point, descend
from asrdnn.search.phone_decoder import DecodingWeights
from asrdnn.search.word_decoder import WordDecoder

TUNING_FRAMES = 100_000  # about 3,000 words
TUNING_ACTIVE = 1000  # a third of the time of a full search, for about a point of WER
# They reach far beyond any model's best values, so there is nothing for a user to widen.
_LM_WEIGHTS = [0.2, 0.3, 0.4, 0.55, 0.75, 1, 1.3, 1.7, 2.2, 2.8, 3.5, 4.5, 5.5, 7, 8.5, 10.5, 13]
_LM_WEIGHTS += [16, 20, 25, 32]
_PENALTIES = [-6, -4.5, -3, -2, -1, 0, 1, 2, 3, 4.5, 6]  # times the language model's weight
_PRIOR_SCALES = [0, 0.25, 0.5, 0.75, 1, 1.25]


class WordSearch:
    """One model with one graph."""

    def __init__(self, job: Job, model: TrainedModel, folder: Path) -> None:
        self._job, self._model = job, model
        self._graph = load_graph(folder, model.description.inventory)
        self._key = read_json(folder / GRAPH_FACTS)["key"]

    def decoder(self, weights: DecodingWeights, max_active: int | None = None) -> WordDecoder:
        inventory, beam = self._model.description.inventory, self._job.config.decode.beam
        return WordDecoder(
            inventory, self._graph, self._model.log_priors, weights, beam, max_active
        )

    def tune(
        self, data: DataDir, posteriors: Mapping[str, Floats], stored: Mapping[str, Any]
    ) -> dict[str, Any]:
        """From the weights in `stored`. Returns what to store."""
        spoken = spoken_words(data, {*scored_words(self._graph.words)})
        said = {key: scored_words(spoken[key]) for key in posteriors if key in spoken}

        start = word_weights(stored)
        if not any(said.values()):
            log.warning(f"warning: {data.folder} has no words, so their weights are not tuned")
            return {}
        keys = list(said)[:: 1 + sum(len(posteriors[key]) for key in said) // TUNING_FRAMES]

        def wer(point: Point) -> float:
            decoder = self.decoder(_weights(point), TUNING_ACTIVE)
            each = progress(keys, "tuning words", "utt")
            pairs = [(said[key], scored_words(decoder.words(posteriors[key]))) for key in each]
            return round(count_errors(pairs).per, 4)

        first = (start.lm_weight, start.prior_scale, start.insertion_penalty / start.lm_weight)
        rates = descend([_LM_WEIGHTS, _PRIOR_SCALES, _PENALTIES], first, wer, rounds=1)
        rows = (asdict(_weights(point)) | {"wer": rate} for point, rate in rates.items())
        write_rows(self._job.out / "word_tuning.csv", rows)
        best = _weights(min(rates, key=rates.__getitem__))
        log.info(f"for words, best of {len(rates)} on {data.folder.name}: {best}")
        return {"words": asdict(best) | {"graph": self._key, "beam": self._job.config.decode.beam}}

    def notes(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        """What scoring says about these words."""
        how = "not tuned"
        if tuned := stored.get("words"):
            how = f"tuned on {stored.get('tuned_on', 'dev')}"
            how += "" if tuned.get("graph") == self._key else " with another graph"
        beam = self._job.config.decode.beam
        return {"word_weights": f"weights, {how}: {word_weights(stored)}; beam {beam:g}"}


def _weights(point: Point) -> DecodingWeights:
    lm_weight, prior_scale, penalty = point
    return DecodingWeights(lm_weight, round(penalty * lm_weight, 4), prior_scale)
