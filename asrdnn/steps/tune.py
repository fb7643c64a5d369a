"""The decoding weights that give the fewest errors on one data directory, and its hypotheses."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asrdnn.arrays import Floats
from asrdnn.atomic import write_json, write_rows
from asrdnn.errors import AsrdnnError, TrainingDiverged
from asrdnn.filenames import DECODING, EPOCHS, TEXT
from asrdnn.folders.data import DataDir, spoken_words, word_files
from asrdnn.folders.heard import TrainingSpeech
from asrdnn.folders.scored_text import HOPELESS_PER, ScoredText
from asrdnn.lexicon.text import scored_words, written_words
from asrdnn.model.decoding_weights import phone_rates, phone_weights, word_choice
from asrdnn.model.description import Description, model_digest, read_tuning
from asrdnn.nnet.networks import KINDS
from asrdnn.progress import counted, log, progress
from asrdnn.runner.context import Context, require
from asrdnn.runner.job import Job
from asrdnn.scoring.rates import count_errors
from asrdnn.search.weights import DecodingWeights
from asrdnn.settings import FEW_EPOCHS
from asrdnn.steps.decode import WORD_KEYS, Plan, shard_work, start_decoding, write_hypotheses
from asrdnn.textfiles import read_text

if TYPE_CHECKING:
    from asrdnn.folders.hypotheses import Decoders
    from asrdnn.search.word_decoder import Heard, WordDecoder

GRID_KEYS = ("decode.lm_weights", "decode.insertion_penalties", "decode.prior_scales")
TUNING_FRAMES = 500_000  # more of dev would not move the weights
GRAPH_TUNING_FRAMES = 100_000  # for the slower searches, of tied states and of about 3,000 words


def job(context: Context, plan: Plan, out: Path, update_model: bool = False) -> Job:
    inputs, sources = plan.files(context.config)
    require({plan.folder / TEXT: "prepare_data"})
    if update_model and plan.lm:
        raise AsrdnnError(
            "--update-model needs weights for the model's own lm.arpa: leave --lm out"
        )
    own = KINDS[Description.read(plan.model).model.kind].decoding_keys if context.given else ()
    return Job(
        "tune",
        context,
        out,
        partial(_tune, plan, own),
        [*plan.keys("tune", context.config), *own],
        inputs | plan.data.text_files() | (word_files(plan.data) if plan.graph else {}),
        sources,
        also_asked=WORD_KEYS,
        options={"update_model": update_model},
        copies={DECODING: plan.model / DECODING} if update_model and out != plan.model else {},
        shard_work=partial(shard_work, plan),
    )


def _tune(plan: Plan, model_keys: Sequence[str], job: Job) -> None:

    settings = {k.partition(".")[2]: job.settings[k] for k in model_keys if k in job.settings}
    if not (decoders := start_decoding(job, plan, settings)):
        return
    posteriors, name = decoders.posteriors, plan.folder.name
    features, inventory = posteriors.features, posteriors.model.description.inventory
    enough = GRAPH_TUNING_FRAMES if inventory.tied else TUNING_FRAMES
    keys = [key for key in features.keys if key in plan.data.text]
    # Against a wrong text, the weights that say the least would win.
    misfits = plan.data.having_texts((TrainingSpeech.read(plan.model) or TrainingSpeech()).misfits)
    tuned_on = name
    if (sound := [key for key in keys if key not in misfits]) and sound != keys:
        tuned_on += f" without its {counted(len(keys) - len(sound), 'text')} that did not fit"
        keys = sound
    keys = keys[:: 1 + sum(features.lengths) // enough]
    _ = decoders.lm  # a bad one is reported before the network runs
    decoders.kept.update({key: posteriors.of(key) for key in progress(keys, name, "utt")})
    if plan.graph and plan.data.text_is_in_words:  # there are no phones to tune on
        best = phone_weights(read_tuning(plan.model / DECODING, plan.model))
    else:
        best = _tune_phones(job, plan, decoders)
    stored = asdict(best) | {"tuned_on": tuned_on, "model_settings": settings}
    stored |= _tune_words(job, plan.data, decoders, stored) if plan.graph else {}
    tuning_set = TrainingSpeech.of(features).utterances
    known_by = {"model": model_digest(plan.model), "tuning_set": tuning_set}
    write_json(job.out / DECODING, stored | known_by)
    write_hypotheses(job, plan, decoders, stored)


def _tune_phones(job: Job, plan: Plan, decoders: "Decoders") -> DecodingWeights:

    model, decoder = decoders.posteriors.model, decoders.phones
    inventory = model.description.inventory
    text = ScoredText.of(plan.data, inventory.phones, inventory.silence, job.config.data.scoring)
    pairs = [(text.phones[key], posteriors) for key, posteriors in decoders.kept.items()]

    def per(weights: DecodingWeights) -> float:
        own = decoder.with_weights(weights)
        return round(count_errors([(said, text.scored(own.phones(x))) for said, x in pairs]).per, 4)

    grid = [job.settings[key] for key in GRID_KEYS]
    rates = phone_rates(grid, per, not inventory.tied, model.network.threads)
    write_rows(job.out / "tuning.csv", (asdict(own) | {"per": rates[own]} for own in rates))
    best = min(rates, key=rates.__getitem__)
    log.info(f"best of {len(rates)} on {plan.folder.name}: {best}")
    if job.options["update_model"] and rates[best] > HOPELESS_PER:
        _report_hopeless(rates[best], plan.model)
    return best


def _tune_words(
    job: Job, data: DataDir, decoders: "Decoders", stored: dict[str, Any]
) -> dict[str, Any]:
    """From the weights in `stored`. Returns what to add to it."""
    from asrdnn.model.word_tuning import WordTuning
    from asrdnn.search.rescoring import SHARES

    spoken, kept = spoken_words(data, {*written_words(decoders.graph.words)}), decoders.kept
    keys = [key for key in kept if key in spoken]
    if not any(scored_words(spoken[key]) for key in keys):
        log.warning(f"warning: {data.folder} has no words, so their weights are not tuned")
        return {}
    keys = keys[:: 1 + sum(len(kept[key]) for key in keys) // GRAPH_TUNING_FRAMES]
    tuning = WordTuning([spoken[key] for key in keys], decoders.graph.words)

    def hear(decoder: "WordDecoder", posteriors: Callable[[str], Floats] | None) -> list["Heard"]:
        each = map(posteriors or kept.__getitem__, progress(keys, "lattices", "utt"))
        return [decoder.hear([own]) for own in each]

    first = decoders.words(stored)
    choice, table = tuning.best([each.lattice for each in hear(first, None)], first.choice)
    write_rows(job.out / "word_tuning.csv", table)
    log.info(f"for words, best of {len(table)} on {data.folder.name}: {choice.weights}")
    words = asdict(choice.weights) | {"graph": decoders.graph_key, "beam": job.config.decode.beam}
    found, framing = {"words": words}, decoders.posteriors.features.facts.framing
    # The hypotheses come from a search with these weights, as those of any other set will.
    heard = hear(decoder := decoders.words(found), decoders.second_pass(found))
    words["calibration"] = tuning.calibration([decoder.spoken(each, framing) for each in heard])
    if (oracle := tuning.oracle([each.lattice for each in heard])) is not None:
        log.info(f"oracle, not a result: the lattices' best paths have {oracle:.2f}% of errors")
    if second := job.config.decode.rescore_lm:
        heard = [decoders.rescored(each, found) for each in progress(heard, "rescoring", "utt")]
        start = word_choice(found, rescored=True)
        choice, table = tuning.best([each.lattice for each in heard], start, SHARES)
        write_rows(job.out / "rescoring.csv", table)
        log.info(f"for rescoring, best of {len(table)}: share {choice.share:g}, {choice.weights}")
        found["rescoring"] = asdict(choice.weights) | {
            "share": choice.share,
            "lm": Path(second).name,
        }
        decoder = decoders.words(found, rescored=True)
        spoken_again = [decoder.spoken(each, framing) for each in heard]
        found["rescoring"]["calibration"] = tuning.calibration(spoken_again)
    decoders.heard.update(zip(keys, heard, strict=True))
    return found


def _report_hopeless(per: float, model: Path) -> None:
    if not (model / EPOCHS).exists():
        return
    finding = f"the model learned nothing: its best PER is {per:.1f}%"
    _, *epochs = read_text(model / EPOCHS).splitlines()
    if len(epochs) > FEW_EPOCHS:
        raise TrainingDiverged(
            f"{finding}. Change finetune.rate, or check that the transcripts belong to the audio"
        )
    log.warning(f"warning: {finding}; raise finetune.max_epochs or finetune.patience")
