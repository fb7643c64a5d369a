"""Stage 4: the stack of RBMs or auto-encoders, or nothing."""

from asrdnn.atomic import write_rows
from asrdnn.experiment.job import Job
from asrdnn.experiment.outputs import EPOCHS, STACK
from asrdnn.progress import log


def run(job: Job) -> None:
    config = job.config
    if config.pretrain.method == "none":
        log.info("no pre-training")
        return
    from asrdnn.experiment.checkpoint_file import CheckpointFile
    from asrdnn.experiment.normalised import normalised_frames
    from asrdnn.nnet.hardware import Hardware
    from asrdnn.nnet.pretrain import pretrain
    from asrdnn.nnet.tensors import serialise

    hardware = Hardware.choose(config.device, config.precision)
    shape = f"{config.model.layers} x {config.model.units} {config.model.activation}"
    log.info(f"{config.pretrain.method}, {shape}, on {hardware}")
    _, frames = normalised_frames(job, "train")
    stack, rows = pretrain(frames, config, hardware, CheckpointFile(job.checkpoint, job.identity))
    (job.out / STACK).write_bytes(serialise(stack))
    write_rows(job.out / EPOCHS, rows)
