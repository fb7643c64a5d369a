"""Stage 6: hypotheses and CTM for dev and test, with weights tuned on dev alone."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from itertools import product

import torch

from asrdnn.arrays import Floats
from asrdnn.atomic import write_rows, write_text
from asrdnn.experiment.directory import SCORED_SETS
from asrdnn.experiment.job import Job
from asrdnn.experiment.normalised import normalised_frames
from asrdnn.experiment.outputs import scoring_rule
from asrdnn.folders.model import BIGRAM, DECODING, TrainedModel, save_weights
from asrdnn.hmm.decoder import Decoder, Weights
from asrdnn.kaldi.archives import write_archive
from asrdnn.kaldi.arpa import read_arpa
from asrdnn.kaldi.ctm import format_ctm
from asrdnn.kaldi.tables import format_table, read_token_table
from asrdnn.nnet.hardware import Hardware
from asrdnn.progress import log, progress
from asrdnn.scoring.errors import count_errors

TUNING_FRAMES = 500_000  # more of dev would not move the weights


def run(job: Job) -> None:
    model = TrainedModel.load(job.inputs["finetune"])
    model.network.to(Hardware.choose(job.config.device, "float32").device)
    decodable = bool(model.description.inventory.states)
    if job.config.decode.loglikes or not decodable:
        for subset in SCORED_SETS:
            (job.out / f"decode_{subset}").mkdir()
            scaled = (
                (key, each - model.log_priors) for key, each in _posteriors(job, model, subset)
            )
            write_archive(job.out / f"decode_{subset}" / "loglikes.ark", scaled)
            log.info(f"wrote {job.folder}/decode_{subset}/loglikes.ark, for latgen-faster-mapped")
    if not decodable:
        return
    dev = dict(_posteriors(job, model, "dev"))
    weights = _tune(job, model, dev)
    save_weights(job.out / DECODING, weights, job.inputs["finetune"])
    decoder = model.decoder(job.inputs["finetune"], weights)
    for subset, posteriors in (("dev", dev.items()), ("test", _posteriors(job, model, "test"))):
        found = {key: decoder.segments(each, model.description.framing) for key, each in posteriors}
        folder = job.out / f"decode_{subset}"
        write_text(
            folder / "phones.txt", format_table({k: [s.label for s in v] for k, v in found.items()})
        )
        write_text(folder / "ctm", "".join(format_ctm(key, each) for key, each in found.items()))


def _posteriors(job: Job, model: TrainedModel, subset: str) -> Iterator[tuple[str, Floats]]:
    features, frames = normalised_frames(job, subset)
    for index in progress(range(len(features.keys)), subset, "utt"):
        yield features.keys[index], model.network.log_posteriors(frames.utterance(index))


def _tune(job: Job, model: TrainedModel, posteriors: dict[str, Floats]) -> Weights:
    settings, inventory = job.config.decode, model.description.inventory
    rule = scoring_rule(job.inputs["prepare"])
    bigram = read_arpa(job.inputs["finetune"] / BIGRAM)
    references = read_token_table(job.inputs["prepare"] / "dev" / "text")
    keys = list(posteriors)[:: 1 + sum(map(len, posteriors.values())) // TUNING_FRAMES]
    grid = [
        Weights(*each)
        for each in product(
            settings.lm_weights, settings.insertion_penalties, settings.prior_scales
        )
    ]

    def per(weights: Weights) -> float:
        decoder = Decoder(inventory, bigram, model.log_priors, weights)
        pairs = [
            (rule.apply(references[key]), rule.apply(decoder.phones(posteriors[key])))
            for key in keys
        ]
        return round(count_errors(pairs).per, 4)

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        pending = {weights: pool.submit(per, weights) for weights in grid}
        rates = {weights: pending[weights].result() for weights in progress(grid, "tuning", "try")}
    write_rows(
        job.out / "decode_dev" / "tuning.csv",
        (asdict(w) | {"per": rate} for w, rate in rates.items()),
    )
    best = min(rates, key=rates.__getitem__)
    log.info(f"best of {len(grid)} on dev: {best}")
    return best
