"""The work of `steps/tune.sh` and `steps/decode.sh`."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, astuple, fields
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any

import torch

from asrdnn.arrays import Floats
from asrdnn.atomic import write_json, write_rows
from asrdnn.errors import AsrdnnError, TrainingDiverged
from asrdnn.filenames import DECODED, DECODING, EPOCHS, LOGLIKES
from asrdnn.folders.features import FeatureSet
from asrdnn.folders.heard import TrainingSpeech
from asrdnn.hmm.inventory import Inventory
from asrdnn.kaldi.archives import write_archive
from asrdnn.model.trained import load_weights, phone_weights, read_tuning, save_weights
from asrdnn.progress import log, progress
from asrdnn.runner.job import Job
from asrdnn.scoring.errors import count_errors
from asrdnn.search.descent import descend
from asrdnn.search.phone_decoder import UNTUNED, Decoder, DecodingWeights
from asrdnn.settings import FEW_EPOCHS
from asrdnn.steps.decode import Plan
from asrdnn.steps.hypotheses import Searches
from asrdnn.steps.posteriors import Posteriors
from asrdnn.steps.references import HOPELESS_PER, ScoredText
from asrdnn.steps.tune import GRID_KEYS
from asrdnn.textfiles import read_text

TUNING_FRAMES = 500_000  # more of dev would not move the weights
TIED_TUNING_FRAMES = 100_000
_NATURAL_ENDS = {"lm_weight": (0,), "insertion_penalty": (), "prior_scale": (0, 1)}


def _start(job: Job, plan: Plan, settings: Mapping[str, Any]) -> Searches | None:
    """There are none for states that only Kaldi can decode."""
    posteriors = Posteriors.compute(job, plan.model, plan.data, plan.feats, settings)
    if set(posteriors.features.keys) != plan.data.audio.keys():
        raise AsrdnnError(f"{plan.feats} and {plan.data.folder} hold different utterances")
    description = posteriors.model.description
    inventory = description.inventory
    if job.config.decode.loglikes or description.for_kaldi or not inventory.states:
        write_archive(job.out / LOGLIKES, posteriors.for_kaldi())
        log.info(f"wrote {job.folder / LOGLIKES}, for latgen-faster-mapped")
    return Searches(job, plan, posteriors) if inventory.states else None


def decode(job: Job, plan: Plan, tuning: Path) -> None:
    stored = read_tuning(tuning, plan.model)
    if not (searches := _start(job, plan, stored.get("model_settings", {}))):
        return
    if not stored:
        log.warning(f"warning: {tuning.parent} has no weights for this model; tune.sh finds them")
    else:
        load_weights(plan.model, tuning)  # a damaged file is named before any work
    _write(searches, stored, stored.get("tuning_set", []))


def tune(job: Job, plan: Plan, settings: Mapping[str, Any]) -> None:
    if not (searches := _start(job, plan, settings)):
        return
    posteriors, name, kept = searches.posteriors, plan.data.folder.name, searches.kept
    features, inventory = posteriors.features, posteriors.model.description.inventory
    enough = TIED_TUNING_FRAMES if inventory.tied else TUNING_FRAMES
    keys = [key for key in features.keys if key in plan.data.text]
    keys = keys[:: 1 + sum(features.lengths) // enough]
    _ = searches.lm  # a bad one is reported before the network runs
    kept |= {key: posteriors.of(key) for key in progress(keys, name, "utt")}
    if searches.words and plan.data.text_is_in_words:  # there are no phones to tune on
        own = read_tuning(plan.model / DECODING, plan.model)
        best = load_weights(plan.model) if own else UNTUNED
    else:
        best = _tune_phones(job, plan, inventory, searches.phones, kept)
    facts: dict[str, Any] = {"tuned_on": name, "model_settings": dict(settings)}
    facts |= {"tuning_set": TrainingSpeech.of(features).utterances}
    facts |= searches.words.tune(plan.data, kept, asdict(best)) if searches.words else {}
    save_weights(job.out / DECODING, best, plan.model, **facts)
    _write(searches, asdict(best) | facts, ())


def _write(searches: Searches, stored: Mapping[str, Any], tuning_set: Sequence[str]) -> None:
    order, posteriors = searches.lm.order, searches.posteriors
    of_words = searches.words.notes(stored) if searches.words else None
    searches.write(stored)
    write_notes(
        searches.job.out,
        searches.plan.model,
        posteriors.model.description.inventory,
        posteriors.features,
        phone_weights(stored),
        stored.get("tuned_on", "dev") if stored else None,
        order,
        tuning_set,
        of_words,
    )


def _tune_phones(
    job: Job, plan: Plan, inventory: Inventory, decoder: Decoder, kept: Mapping[str, Floats]
) -> DecodingWeights:
    references = ScoredText.of(
        plan.data, inventory.phones, inventory.silence, job.config.data.scoring
    )
    keys = [key for key in kept if key in references.phones]
    axes = [job.settings[key] for key in GRID_KEYS]

    def per(weights: DecodingWeights) -> float:
        own = decoder.with_weights(weights)
        pairs = [(references.phones[k], references.scored(own.phones(kept[k]))) for k in keys]
        return round(count_errors(pairs).per, 4)

    if inventory.tied:  # its search is too slow for every point of the grid
        tried = descend(
            axes, tuple(map(median, axes)), lambda each: per(DecodingWeights(*each)), rounds=3
        )
        rates = {DecodingWeights(*each): rate for each, rate in tried.items()}
    else:
        grid = [DecodingWeights(*each) for each in product(*axes)]
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            pending = {weights: pool.submit(per, weights) for weights in grid}
            rates = {each: pending[each].result() for each in progress(grid, "tuning", "try")}
    write_rows(job.out / "tuning.csv", (asdict(w) | {"per": rate} for w, rate in rates.items()))
    best = min(rates, key=rates.__getitem__)
    log.info(f"best of {len(rates)} on {plan.data.folder.name}: {best}")
    if job.options["update_model"]:
        _check_that_it_learned(rates[best], plan.model)
    for warning in edge_warnings(rates, best):
        log.warning(warning)
    return best


def edge_warnings(rates: Mapping[DecodingWeights, float], best: DecodingWeights) -> list[str]:
    """An end of the grid that beats all its other values may be beaten by one beyond it."""
    warnings = []
    for axis, (own, key) in enumerate(zip(fields(DecodingWeights), GRID_KEYS, strict=True)):
        value = astuple(best)[axis]
        others = {each: rate for each, rate in rates.items() if astuple(each)[axis] != value}
        lower = {astuple(each)[axis] < value for each in others}
        natural = value in _NATURAL_ENDS[own.name]
        if len(lower) == 1 and not natural and min(others.values()) > rates[best]:
            beyond = "higher" if True in lower else "lower"
            warnings.append(
                f"warning: the best {own.name}, {value:g}, lies on the edge of its grid; "
                f"add {beyond} values to {key}"
            )
    return warnings


def _check_that_it_learned(per: float, model: Path) -> None:
    if per <= HOPELESS_PER or not (model / EPOCHS).exists():
        return
    finding = f"the model learned nothing: its best PER is {per:.1f}%"
    _, *epochs = read_text(model / EPOCHS).splitlines()
    if len(epochs) > FEW_EPOCHS:
        raise TrainingDiverged(
            f"{finding}. Change finetune.rate, or check that the transcripts belong to the audio"
        )
    log.warning(f"warning: {finding}; raise finetune.max_epochs or finetune.patience")


def write_notes(
    out: Path,
    model: Path,
    inventory: Inventory,
    features: FeatureSet,
    weights: DecodingWeights,
    tuned_on: str | None,
    lm_order: int,
    tuning_set: Sequence[str] = (),
    of_words: Mapping[str, Any] | None = None,
) -> None:
    """What scoring must know of the model, since it is not given one."""
    heard, test = TrainingSpeech.read(model), TrainingSpeech.of(features)
    notes = {"phones": inventory.phones, "silence": inventory.silence, "lm_order": lm_order}
    notes |= {"weights": str(weights), "tuned_on": tuned_on, **(of_words or {})}
    unknown = "overlap with training not checked: this model does not record what it heard"
    caveats = heard.caveats(test) if heard else [unknown]
    if tuned := TrainingSpeech(utterances=list(tuning_set)).count_in(test.utterances):
        caveats.append(f"{tuned} of {len(test.utterances)} utterances were used for tuning")
    write_json(out / DECODED, notes | {"caveats": caveats})
