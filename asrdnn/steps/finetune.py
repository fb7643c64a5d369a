"""The acoustic model, its priors and a log of its epochs."""

from functools import partial
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.experiment import uses
from asrdnn.experiment.record import load_record, record_path
from asrdnn.filenames import CMVN_FILES, FEATURE_FILES, NETWORK_FILES, STACK
from asrdnn.folders.alignment_folder import alignment_inputs
from asrdnn.model.description import find_model
from asrdnn.nnet.schedules import SCHEDULES
from asrdnn.progress import log
from asrdnn.runner.context import Context, require
from asrdnn.runner.dispatch import forced
from asrdnn.runner.job import Job, roles
from asrdnn.steps.compute_cmvn import for_training_set, normalisation_needs

LAST_EPOCH = ".last_epoch"


def job(
    context: Context,
    feats: Path,
    cmvn: Path,
    ali: Path,
    out: Path,
    stack: Path | None = None,
    dev_feats: Path | None = None,
    dev_ali: Path | None = None,
    to_align: bool = False,
) -> Job:
    config = context.config
    if bool(dev_feats) != bool(dev_ali):
        raise AsrdnnError("--dev-feats and --dev-ali go together: give both or neither")
    sets = {"": (feats, ali)}
    sets |= {"dev ": (dev_feats, dev_ali)} if dev_feats and dev_ali else {}
    init = find_model(config.finetune.init) if config.finetune.init else None
    if init and init.resolve() == out.resolve():
        raise AsrdnnError(
            "finetune.init names the model that would be replaced: choose another --exp. "
            "To train this one further, raise finetune.max_epochs"
        )
    needed, inputs = normalisation_needs(cmvn), roles("cmvn", cmvn, CMVN_FILES)
    for own_feats, own_ali in sets.values():
        needed |= {own_feats / name: "make_features" for name in FEATURE_FILES} | {own_ali: "align"}
    if stack and not init:
        inputs |= {STACK: stack / STACK}
        record = load_record(record_path(stack, "pretrain"))
        if not record or record.outputs:  # `pretrain.method=none` leaves no weights
            needed |= {stack / STACK: "pretrain"}
    require(needed)
    for name, (own_feats, own_ali) in sets.items():
        inputs |= roles(f"{name}feats", own_feats, FEATURE_FILES)
        inputs |= {f"{name}ali/{file}": path for file, path in alignment_inputs(own_ali).items()}

    keys = uses.keys("finetune", config)
    used = for_training_set(config, feats)
    if to_align and config.align.pass_epochs:
        used = used.with_values({"finetune.max_epochs": config.align.pass_epochs})
    if to_align:
        used = used.with_values({"finetune.smbr_epochs": 0})
    return Job(
        "finetune",
        context,
        out,
        partial(_train, list(sets.values()), cmvn, stack),
        uses.without_stand_ins(keys),
        inputs,
        roles("init", init, NETWORK_FILES) if init else {},
        used=used,
        also_asked=[*keys, "pretrain.method", "align.passes", *["align.pass_epochs"] * to_align],
    )


def _train(sets: list[tuple[Path, Path]], cmvn: Path, stack: Path | None, job: Job) -> None:
    """`sets` has the features and alignments for training, and any for dev."""
    from asrdnn.folders.training_set import AlignedSet, train_model
    from asrdnn.nnet.checkpoint import Checkpoint
    from asrdnn.nnet.hardware import rank

    config, asked = job.config, job.context.config.flat()
    if replaced := [f"{key}={used}" for key, used in config.flat().items() if used != asked[key]]:
        log.info(f"for this training set and model: {', '.join(replaced)}")
    init = find_model(config.finetune.init) if config.finetune.init else None
    train, *dev = (AlignedSet.open(feats, ali, init) for feats, ali in sets)
    # Unless the schedule is planned for a count of epochs, more can follow the last one.
    extensible = not SCHEDULES[config.finetune.schedule_name].planned
    writes = rank() == 0
    identity = job.identity(("finetune.max_epochs", "finetune.patience") if extensible else ())
    again = forced() and job.record is not None and job.record.settings == job.settings
    last = job.folder / LAST_EPOCH if extensible and not again else None
    checkpoint = Checkpoint(job.checkpoint, identity, writes, last)
    train_model(train, dev[0] if dev else None, cmvn, stack, config, checkpoint, job.out)
    if writes and extensible and job.checkpoint.exists():
        job.checkpoint.replace(job.folder / LAST_EPOCH)
