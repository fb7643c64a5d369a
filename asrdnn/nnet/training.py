"""The one fine-tuning loop, for every model, cost and schedule."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.errors import TrainingDiverged
from asrdnn.nnet.acoustic_model import AcousticModel, Learner
from asrdnn.nnet.checkpoint import (
    Checkpoint,
    Tensors,
    is_due,
    log_resumption,
    prefixed,
    reseed,
    under,
)
from asrdnn.nnet.hardware import Hardware, processes
from asrdnn.nnet.minibatches import UNLABELLED, Labelled, epoch_parts
from asrdnn.nnet.schedules import SCHEDULES, finetune_rate
from asrdnn.nnet.sharing import following_the_load
from asrdnn.progress import Estimate, log, progress
from asrdnn.settings import FEW_EPOCHS, Config

MAX_RESTARTS = 3
_CHECK_STEPS = 100  # between looks for divergence
_FINETUNE = 1 << 20  # keeps these seeds apart from those of pre-training's layers


@dataclass(frozen=True)
class Epoch:
    epoch: int
    rate: float
    train_cross_entropy: float
    dev_cross_entropy: float
    dev_accuracy: float  # of frames, in percent


def evaluate(model: AcousticModel, data: Labelled) -> tuple[float, float]:
    """Cross-entropy and accuracy on the labelled frames."""
    cost, right = 0.0, 0
    for index, states in enumerate(np.split(data.states, data.frames.starts[1:-1])):
        if (used := np.flatnonzero(states != UNLABELLED)).size:
            log_posteriors = model.log_posteriors(data.frames.utterance(index), quick=True)
            cost -= float(log_posteriors[used, states[used]].sum())
            right += int((log_posteriors.argmax(1) == states).sum())
    frames = len(data.usable)
    return cost / frames, 100 * right / frames


def kept_epoch(epochs: list[Epoch], config: Config) -> int:
    """The best on dev. One cycle is planned to end at its best, so there it is the last."""
    if SCHEDULES[config.finetune.schedule_name].planned:
        return len(epochs)
    return max(epochs, key=lambda epoch: epoch.dev_accuracy).epoch


def _finished(epochs: list[Epoch], config: Config) -> bool:
    settings, done = config.finetune, len(epochs)
    waited = done and done - max(kept_epoch(epochs, config), settings.steady_epochs)
    return done >= settings.max_epochs or waited >= settings.patience


def _copy(tensors: Tensors) -> Tensors:
    return {name: tensor.detach().clone() for name, tensor in tensors.items()}


class _Run:
    def __init__(
        self, model: AcousticModel, learner: Learner, config: Config, checkpoint: Checkpoint
    ) -> None:
        self.checkpoint, self.saved_at = checkpoint, time.monotonic()
        self.step, self.cost = 0, 0.0  # of the epoch that is under way
        self.model, self.learner, self.config = model, learner, config
        self.epochs: list[Epoch] = []
        self.restarts = 0
        self.rate = finetune_rate(config)
        self.best = _copy(self._state())

    def _state(self) -> Tensors:
        model, learner = self.model.state_dict(), self.learner.state()
        return prefixed("model", model) | prefixed("learner", learner)

    def restore(self, state: Tensors) -> None:
        self.model.load_state_dict(under("model", state))
        self.learner.load_state(under("learner", state))

    def resume(self) -> None:
        tensors, notes = self.checkpoint.load() or ({}, {"rows": []})
        epochs, step = [Epoch(**row) for row in notes["rows"]], notes.get("step", 0)
        # One that was saved under a higher limit may have gone past where this run would stop.
        if tensors and not any(
            _finished(epochs[:done], self.config) for done in range(len(epochs))
        ):
            log_resumption(len(epochs), step)
            self.restore(under("last", tensors))
            self.best, self.restarts = under("best", tensors), notes["restarts"]
            self.epochs, self.step, self.cost = epochs, step, notes.get("cost", 0.0)

    def save(self) -> None:
        notes = {"rows": [asdict(epoch) for epoch in self.epochs], "restarts": self.restarts}
        notes |= {"step": self.step, "cost": self.cost}
        self.checkpoint.save(prefixed("last", self._state()) | prefixed("best", self.best), notes)
        self.saved_at = time.monotonic()

    def _train(self, name: str, rates: Floats, estimate: Estimate) -> float:
        """The rest of the epoch. Returns its mean cost, which is not finite if it diverged."""
        learner, place = self.learner, (self.config.seed, _FINETUNE, len(self.epochs) + 1)
        self.model.train()
        parts = epoch_parts(learner.steps, learner.frames // learner.steps, self.step)
        for part in parts:
            steps = learner.epoch(reseed(*place, step=part.start), rates, part)
            for step, _ in zip(progress(part, name, "batch"), steps, strict=True):
                estimate.advance(1)
                # Several processes could disagree on when it happened, so they finish the part.
                check = step % _CHECK_STEPS == 0 and processes() == 1
                if check and not math.isfinite(learner.cost_share()):
                    return math.nan
            self.step, self.cost = part.stop, self.cost + learner.cost_share()
            if not math.isfinite(self.cost):
                break
            if part != parts[-1] and is_due(self.saved_at):
                self.save()
        return self.cost

    def train_epoch(self, dev: Labelled, estimate: Estimate) -> None:
        settings, learner, number = self.config.finetune, self.learner, len(self.epochs) + 1
        accuracies = [epoch.dev_accuracy for epoch in self.epochs]
        shares = SCHEDULES[settings.schedule_name].shares(settings, accuracies, learner.steps)
        rates = shares * self.rate * 0.5**self.restarts
        name = f"epoch {number}/{settings.max_epochs}"
        started, frames = time.perf_counter(), learner.frames * (1 - self.step / learner.steps)
        train_cost = self._train(name, rates, estimate)
        self.step, self.cost = 0, 0.0
        if not math.isfinite(train_cost):
            self._restart(name)
            return
        speed = frames / (time.perf_counter() - started)
        dev_cost, accuracy = evaluate(self.model, dev)
        if not math.isfinite(dev_cost):
            self._restart(name)
            return
        figures = [round(figure, 4) for figure in (train_cost, dev_cost, accuracy)]
        self.epochs.append(Epoch(number, float(f"{rates.mean():.4g}"), *figures))
        if kept_epoch(self.epochs, self.config) == number:
            self.best = _copy(self._state())
        self.save()
        log.info(
            f"{name}: rate {rates.mean():.2g}, cross-entropy {train_cost:.3f} "
            f"(dev {dev_cost:.3f}), dev frame accuracy {accuracy:.1f}%, {speed:.0f} frames/s"
        )

    def _restart(self, name: str) -> None:
        if self.restarts == MAX_RESTARTS:
            raise TrainingDiverged(
                f"fine-tuning diverged in {name}, even with its rate halved {MAX_RESTARTS} times: "
                f"set finetune.rate well below {self.rate:.2g}"
            )
        self.restarts += 1
        self.restore(self.best)
        self.save()
        log.warning(f"warning: {name} diverged; back to the best weights, at half the rate")


@following_the_load()
def finetune(
    build: Callable[[], AcousticModel],
    pretrained: Tensors,
    train: Labelled,
    dev: Labelled,
    config: Config,
    hardware: Hardware,
    checkpoint: Checkpoint,
) -> tuple[AcousticModel, list[Epoch]]:
    """The model with the weights of the kept epoch, and every epoch's figures."""
    reseed(config.seed, _FINETUNE)
    model = build().to(hardware.device)
    each = f", in each of {processes()} processes" if processes() > 1 else ""
    log.info(f"{sum(p.numel() for p in model.parameters()):,} parameters, on {hardware}{each}")
    model.initialise(train, pretrained)
    run = _Run(model, model.learner(train, config, hardware), config, checkpoint)
    run.resume()
    epochs_left = config.finetune.max_epochs - len(run.epochs)
    estimate = Estimate("fine-tuning", run.learner.steps * epochs_left - run.step)
    while not _finished(run.epochs, config):
        run.train_epoch(dev, estimate)
    run.restore(run.best)
    kept = run.epochs[kept_epoch(run.epochs, config) - 1]
    log.info(f"kept epoch {kept.epoch}, with {kept.dev_accuracy:.1f}% dev frame accuracy")
    _check_that_it_learned(kept, dev, config, run.rate)
    return model, run.epochs


def _check_that_it_learned(kept: Epoch, dev: Labelled, config: Config, rate: float) -> None:
    counts = np.bincount(dev.states[dev.usable])
    guessing = 100 * counts.max() / counts.sum()
    planned = config.finetune.init or config.finetune.max_epochs == config.align.pass_epochs
    if config.finetune.max_epochs <= FEW_EPOCHS and not planned:
        log.warning(
            "warning: so few epochs leave the model half trained; raise finetune.max_epochs"
        )
    elif kept.dev_accuracy < guessing + 2:
        raise TrainingDiverged(
            f"fine-tuning learned nothing: {kept.dev_accuracy:.1f}% dev frame accuracy, where "
            f"guessing the commonest state gives {guessing:.1f}%. Change finetune.rate (now "
            f"{rate:.2g}), or check the labels"
        )
