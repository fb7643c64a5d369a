"""The acoustic model, its priors and a log of its epochs."""

from dataclasses import dataclass
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.experiment import uses
from asrdnn.experiment.record import load_record, record_path
from asrdnn.filenames import CMVN_FILES, FEATURE_FILES, NETWORK_FILES, STACK
from asrdnn.folders.alignments import alignment_inputs
from asrdnn.model.description import find_model
from asrdnn.nnet.schedules import SCHEDULES
from asrdnn.progress import log
from asrdnn.runner.context import Context, require
from asrdnn.runner.dispatch import forced
from asrdnn.runner.job import Job, roles
from asrdnn.steps.compute_cmvn import for_training_set, normalisation_needs

LAST_EPOCH = ".last_epoch"


@dataclass(frozen=True)
class Plan:
    feats: Path
    cmvn: Path
    ali: Path
    stack: Path | None = None
    dev_feats: Path | None = None
    dev_ali: Path | None = None


def job(context: Context, plan: Plan, out: Path, to_align: bool = False) -> Job:
    config = context.config
    if bool(plan.dev_feats) != bool(plan.dev_ali):
        raise AsrdnnError("--dev-feats and --dev-ali go together: give both or neither")
    sets = {"": (plan.feats, plan.ali)}
    sets |= {"dev ": (plan.dev_feats, plan.dev_ali)} if plan.dev_feats and plan.dev_ali else {}
    needed = normalisation_needs(plan.cmvn)
    for feats, ali in sets.values():
        needed |= {feats / feature: "make_features" for feature in FEATURE_FILES} | {ali: "align"}
    # A stack without weights is what `pretrain.method=none` leaves.
    stack = plan.stack / STACK if plan.stack and not config.finetune.init else None
    if plan.stack and stack and not _left_empty(plan.stack):
        needed |= {stack: "pretrain"}
    require(needed)

    inputs = roles("cmvn", plan.cmvn, CMVN_FILES) | ({STACK: stack} if stack else {})
    for name, (feats, ali) in sets.items():
        inputs |= roles(f"{name}feats", feats, FEATURE_FILES)
        inputs |= {f"{name}ali/{file}": path for file, path in alignment_inputs(ali).items()}
    sources = {}
    if config.finetune.init:
        init = find_model(config.finetune.init)
        if init.resolve() == out.resolve():
            raise AsrdnnError(
                "finetune.init names the model that would be replaced: choose another --exp. "
                "To train this one further, raise finetune.max_epochs"
            )
        sources = roles("init", init, NETWORK_FILES)

    keys = uses.keys("finetune", config)
    used = for_training_set(config, plan.feats)
    if to_align and config.align.pass_epochs:
        used = used.with_values({"finetune.max_epochs": config.align.pass_epochs})
    return Job(
        "finetune",
        context,
        out,
        lambda job: _train(job, plan),
        uses.without_stand_ins(keys),
        inputs,
        sources,
        used=used,
        also_asked=[*keys, "pretrain.method", "align.passes", *["align.pass_epochs"] * to_align],
    )


def _left_empty(stack: Path) -> bool:
    record = load_record(record_path(stack, "pretrain"))
    return record is not None and not record.outputs


def _train(job: Job, plan: Plan) -> None:
    from asrdnn.folders.training_set import AlignedSet, train_model
    from asrdnn.nnet.checkpoint import Checkpoint
    from asrdnn.nnet.hardware import rank

    config, asked = job.config, job.context.config.flat()
    if replaced := [f"{key}={used}" for key, used in config.flat().items() if used != asked[key]]:
        log.info(f"for this training set and model: {', '.join(replaced)}")
    init = find_model(config.finetune.init) if config.finetune.init else None
    train, dev = AlignedSet.open(plan.feats, plan.ali, init), None
    if plan.dev_feats and plan.dev_ali:
        dev = AlignedSet.open(plan.dev_feats, plan.dev_ali, init)
    # Unless the schedule is planned for a count of epochs, more can follow the last one.
    extensible = not SCHEDULES[config.finetune.schedule_name].planned
    writes = rank() == 0
    identity = job.identity(("finetune.max_epochs", "finetune.patience") if extensible else ())
    again = forced() and job.record is not None and job.record.settings == job.settings
    last = job.folder / LAST_EPOCH if extensible and not again else None
    checkpoint = Checkpoint(job.checkpoint, identity, writes, last)
    train_model(train, dev, plan.cmvn, plan.stack, config, checkpoint, job.out)
    if writes and extensible and job.checkpoint.exists():
        job.checkpoint.replace(job.folder / LAST_EPOCH)
