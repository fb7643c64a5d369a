"""Every kind of training at its defaults, on the CPU and on any card."""

import made
import pytest
import torch

from asrdnn.nnet.encoders.encoder import Encoder
from asrdnn.nnet.hardware import Hardware
from asrdnn.nnet.head import Head
from asrdnn.nnet.layerwise import pretrain
from asrdnn.nnet.sizes import Sizes
from asrdnn.nnet.training import finetune


# The CPU runs them too, so that the tests themselves are kept working.
@pytest.fixture(params=["cpu", pytest.param("cuda", marks=made.CUDA)])
def hardware(request):
    return Hardware.choose(request.param, "auto")


@pytest.fixture(params=[True, False], ids=["resident", "streamed"])
def _room(request, monkeypatch):
    monkeypatch.setattr(Hardware, "has_room_for", lambda *_: request.param)


@pytest.mark.usefixtures("_room")
def test_a_feed_forward_model_learns_with_dropout(hardware):
    _, epochs = made.train("finetune.stretch=0.1", "finetune.warp=0.02", hardware=hardware)
    assert max(epoch.dev_accuracy for epoch in epochs) > 85


@pytest.mark.usefixtures("_room")
@pytest.mark.parametrize("method", ["rbm", "revised_rbm", "autoencoder"])
def test_pre_training_learns(hardware, method):
    config = made.config(
        f"pretrain.method={method}", "pretrain.first_epochs=12", "pretrain.batch_size=32"
    )
    stack, rows = pretrain(made.TRAIN.frames, config, hardware, made.Memory())
    assert rows[11]["reconstruction_error"] < 0.7
    assert all(torch.isfinite(tensor).all() for tensor in stack.values())


def test_a_convolutional_ensemble_learns(hardware):
    assert (
        made.train(*made.ENSEMBLE, "model.channels=8", hardware=hardware)[1][-1].dev_accuracy > 80
    )


def test_a_head_learns(hardware):
    chunks = (
        "finetune.epoch_frames=2304",
        "finetune.batch_size=384",
        "finetune.schedule=one_cycle",
    )
    config = made.config("model.kind=head", "encoder.name=unused", "pretrain.method=none", *chunks)
    encoder = Encoder(None, (1,), 8)

    def build():
        return Head(config.model, Sizes(16, 1, 0, 6, encoder), 0.1)

    _, epochs = finetune(build, {}, made.TRAIN, made.DEV, config, hardware, made.Memory())
    assert epochs[-1].dev_accuracy > 80
