"""What only a large corpus reaches, on a small one with the thresholds lowered."""

import made
import numpy as np
import pytest
import torch

from asrdnn import arrays as memory
from asrdnn.nnet import checkpoint, minibatches
from asrdnn.nnet.hardware import Hardware
from asrdnn.nnet.layerwise import pretrain
from asrdnn.nnet.minibatches import UNLABELLED, Labelled, epoch_parts, shuffled


@pytest.fixture(autouse=True)
def _as_if_large(monkeypatch):
    monkeypatch.setattr(minibatches, "PART_FRAMES", 800)
    monkeypatch.setattr(minibatches, "SHUFFLED_AT_ONCE", 1000)
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(memory, "BLOCK", 7)
    monkeypatch.setattr(memory, "MOST_IN_MEMORY", 64)


class StopsInsideAnEpoch(made.Memory):
    def save(self, tensors, notes):
        first_time = not (self.saved and self.saved[1]["step"]) and not self.stop_after
        super().save(tensors, notes)
        if first_time and notes["step"] and len(notes["rows"]) == 1:
            self.stop_after = -1
            raise KeyboardInterrupt


def test_the_parts_of_an_epoch_draw_every_frame_once():
    parts = epoch_parts(50, 64)
    drawn = [shuffled(3200, 64, None, np.random.default_rng(0), part) for part in parts]
    assert len(parts) == 4
    assert np.array_equal(np.sort(np.concatenate(drawn), None), np.arange(3200))
    assert len(set(drawn[0][0] // 64)) > 8  # a batch mixes many stretches


@pytest.mark.parametrize("kind", [[], made.CONVOLUTIONAL], ids=["feedforward", "convolutional"])
def test_fine_tuning_goes_on_from_inside_an_epoch_to_the_same_model(kind, caplog):
    settings, stopping = (*kind, "finetune.max_epochs=2", "model.channels=4"), StopsInsideAnEpoch()
    with pytest.raises(KeyboardInterrupt):
        made.train(*settings, checkpoint=stopping)
    resumed, unbroken = (made.train(*settings, checkpoint=each) for each in (stopping, None))
    assert "after 1 epoch and" in caplog.text
    torch.testing.assert_close(resumed[0].state_dict(), unbroken[0].state_dict(), atol=0, rtol=0)
    assert resumed[1] == unbroken[1]


def test_so_does_pre_training(caplog):
    def train(saved):
        return pretrain(made.TRAIN.frames, made.config(), Hardware(), saved)

    stopping = StopsInsideAnEpoch()
    with pytest.raises(KeyboardInterrupt):
        train(stopping)
    resumed, unbroken = train(stopping), train(made.Memory())
    assert "after 1 epoch and" in caplog.text
    torch.testing.assert_close(resumed[0], unbroken[0], atol=0, rtol=0)


def test_labels_that_are_worked_through_in_blocks_on_disk(tmp_path):
    states = np.random.default_rng(0).integers(UNLABELLED, 4, 40).repeat(3)
    data, used = Labelled(None, states, scratch=tmp_path), states != UNLABELLED
    assert isinstance(data.usable.base, np.memmap)
    assert np.array_equal(data.usable, np.flatnonzero(used))
    assert np.array_equal(
        data.run_starts(), np.flatnonzero(used & (np.diff(states, prepend=9) != 0))
    )
    assert np.array_equal(data.state_counts(6), np.bincount(states[used], minlength=6))
    assert not list(tmp_path.iterdir())
