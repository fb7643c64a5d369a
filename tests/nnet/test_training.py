import subprocess
import sys
from dataclasses import replace

import made
import numpy as np
import pytest
import torch
from made import DEV, FLOAT32, TRAIN, train

from asrdnn.errors import TrainingDiverged
from asrdnn.features.splicing import Frames
from asrdnn.nnet import augment, chunks
from asrdnn.nnet.checkpoint import Checkpoint
from asrdnn.nnet.convolutional import Convolutional
from asrdnn.nnet.feedforward import FeedForward
from asrdnn.nnet.hardware import CPU, Hardware
from asrdnn.nnet.minibatches import UNLABELLED, Labelled, corrupt_labels
from asrdnn.nnet.optimisers import Muon
from asrdnn.nnet.schedules import SCHEDULES, finetune_rate
from asrdnn.nnet.self_training import self_trained
from asrdnn.nnet.sizes import Sizes
from asrdnn.nnet.training import evaluate, finetune


@pytest.mark.parametrize("cost", ["ce", "sse", "exp"])
@pytest.mark.parametrize("units", ["sigmoid", "relu", "softplus"])
def test_every_unit_and_cost_learns_at_its_default_rate(units, cost):
    model, epochs = train(
        f"model.activation={units}", f"finetune.cost={cost}", "finetune.patience=2"
    )
    accuracy = evaluate(model, DEV)[1]
    assert accuracy > 85
    assert accuracy == pytest.approx(max(epoch.dev_accuracy for epoch in epochs), abs=1e-3)


MUON = [*made.CONVOLUTIONAL, "finetune.optimiser=muon", "model.channels=4"]
SOAP = [*MUON, "finetune.optimiser=soap", "model.stride=3", "model.bottleneck=4"]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    "kind",
    [
        ["finetune.mixing=0.2", "finetune.input_dropout=0.1"],
        MUON,
        SOAP,
        [*made.ENSEMBLE, "model.channels=4"],
    ],
    ids=["feedforward", "muon", "soap", "ensemble"],
)
def test_a_stopped_run_ends_the_same(kind, dtype):
    short = (*kind, "finetune.max_epochs=3", "finetune.epoch_frames=768")
    checkpoint, hardware = made.Memory(stop_after=2), Hardware(CPU, dtype)
    with pytest.raises(KeyboardInterrupt):
        train(*short, checkpoint=checkpoint, hardware=hardware)
    resumed, unbroken = (
        train(*short, checkpoint=each, hardware=hardware) for each in (checkpoint, None)
    )
    torch.testing.assert_close(resumed[0].state_dict(), unbroken[0].state_dict(), atol=0, rtol=0)
    assert resumed[1] == unbroken[1]


@pytest.mark.parametrize(
    "kind", [["finetune.max_epochs=8"], MUON, SOAP], ids=["plain", "muon", "soap"]
)
def test_a_network_learns_in_bfloat16(kind):
    assert train(*kind, hardware=Hardware(CPU, torch.bfloat16))[1][-1].dev_accuracy > 80


def test_a_damaged_checkpoint_is_named_and_not_used(tmp_path, caplog):
    path, short = tmp_path / "checkpoint", "finetune.max_epochs=2"
    first = train(short, checkpoint=Checkpoint(path, "job"))
    path.write_bytes(path.read_bytes()[:-64] + b"x" * 64)
    again = train(short, checkpoint=Checkpoint(path, "job"))
    assert f"{path} is damaged" in caplog.text
    torch.testing.assert_close(again[0].state_dict(), first[0].state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize("shape", [(24, 40), (40, 24)])
def test_muon_steps_as_torchs_own_does(shape):
    torch.manual_seed(0)
    start = torch.randn(shape)
    ours, theirs = (torch.nn.Parameter(start.clone()) for _ in range(2))
    peer = torch.optim.Muon([theirs], 0.1, 0.2, ns_steps=4, adjust_lr_fn="match_rms_adamw")
    optimiser = Muon([ours], 0.2, FLOAT32)
    optimiser.param_groups[0]["lr"] = 0.1
    for _ in range(3):
        ours.grad = theirs.grad = torch.randn(shape)
        optimiser.step()
        peer.step()
    assert (ours - theirs).norm() < 0.03 * (ours - start).norm()


def test_divergence_names_the_setting():
    with pytest.raises(TrainingDiverged, match=r"diverged.*finetune\.rate"):
        train("finetune.rate=1000")


def test_learning_nothing_is_an_error_unless_the_run_was_cut_short(caplog):
    useless = replace(TRAIN, states=np.zeros_like(TRAIN.states))
    with pytest.raises(TrainingDiverged, match="learned nothing"):
        train("finetune.max_epochs=6", data=useless)
    train("finetune.max_epochs=1", data=useless)
    assert "warning: so few epochs" in caplog.text


def test_the_papers_two_schedules():
    def shares(*overrides):
        settings = made.config("finetune.steady_epochs=0", *overrides).finetune
        schedule = SCHEDULES[settings.schedule_name]
        return [schedule.shares(settings, [30, 35, 35.4, 37, 36][:done], 1)[0] for done in range(6)]

    assert shares("finetune.dropout=0") == [1, 1, 1, 0.5, 0.5, 0.25]
    assert shares("finetune.dropout=0.2") == pytest.approx([0.9**n for n in range(6)])


def test_labels_are_spoiled_by_the_share_asked_for():
    states = np.arange(60_000) % 6
    wrong = corrupt_labels(states, 6, made.config("finetune.wrong_labels=0.4").finetune, 1)
    dropped = (
        corrupt_labels(states, 6, made.config("finetune.thinning=0.9").finetune, 1) == UNLABELLED
    )
    assert (wrong != states).mean() == pytest.approx(0.4, abs=0.01)
    assert (dropped[states < 3].mean(), dropped[states >= 3].mean()) == pytest.approx(
        (0, 0.9), abs=0.01
    )


def warp(x, strength):
    return augment.warp_frequency(x, torch.full((len(x), 1), strength))


@pytest.mark.parametrize("change", [warp, augment.colour, augment.mask, augment.add_noise])
def test_an_augmentation_does_nothing_at_zero_and_something_above(change):
    x = torch.randn(4, 50, 2, 40)
    torch.testing.assert_close(change(x, 0), x)
    assert not torch.allclose(change(x, 0.5), x)


def convolutional(*overrides):
    config = made.config("features.deltas=0", *made.CONVOLUTIONAL, *overrides)
    return Convolutional(config.model, Sizes(16, 1, 0, 9), 0), config


def test_a_frames_neighbours_are_the_same_state_of_the_phones_around_it():
    states = np.array([0, 0, 1, 2, 2, 2, 3, 4, 4, 5, UNLABELLED, 6, 7, 7, 8])
    model, config = convolutional()
    learner = model.learner(Labelled(Frames.of(np.zeros((15, 16))), states), config, FLOAT32)
    assert learner._targets(np.array([6, 7, 8, 9])).tolist() == [
        [3, 0, 6],
        [4, 1, 7],
        [4, 1, 7],
        [5, 2, 8],
    ]


@pytest.mark.parametrize("stride", [2, 3, 4])
@pytest.mark.parametrize("frames", [0, 1, 2, 7])
def test_views_change_the_posteriors_and_keep_their_frames(frames, stride):
    features = TRAIN.frames.utterance(0)[:frames]
    for views in (1, 5):
        model, _ = convolutional(f"model.views={views}", f"model.stride={stride}")
        averaged, plain = (model.log_posteriors(features, quick) for quick in (False, True))
        assert averaged.shape == (frames, 9)
        assert np.allclose(averaged, plain, atol=1e-5) == (views == 1 or not frames)


def test_an_update_leaves_the_number_of_threads_as_the_user_set_it():
    update = (
        "import torch; from asrdnn.nnet.hardware import CPU, Hardware;"
        "from asrdnn.nnet.speedups import MasterWeights;"
        "w = MasterWeights(torch.zeros(4, 4), Hardware(CPU, torch.bfloat16));"
        "w.add(w.fast.clone());"
        "print(torch.get_num_threads())"
    )
    limits = made.environment(NUMBA_NUM_THREADS="3")
    assert subprocess.check_output([sys.executable, "-c", update], env=limits).strip() == b"1"


def test_a_chunk_jumps_as_often_as_asked():
    torch.manual_seed(0)
    jumped = augment.jumping_starts(100, 200, 10**6, 0.05).diff() != 0
    assert jumped.float().mean() == pytest.approx(0.05, abs=0.005)
    assert augment.jumping_starts(100, 200, 10**6, 0).shape == (100, 1)


def test_members_learn_from_their_own_chunks_and_decode_by_their_mean():
    model, _ = convolutional("model.members=2", "model.views=1")
    x = torch.randn(2, 8, 16)
    first, second = (member(x)[0] for member in model.eval().members)
    assert not torch.allclose(first, second)
    torch.testing.assert_close(model(x)[0], torch.stack([first[0], second[1]]))
    torch.testing.assert_close(model.decoding_logits(x[0].numpy()), (first[0] + second[0]) / 2)


def test_a_large_batch_takes_no_larger_step_than_one_of_1024():
    rates = [finetune_rate(made.config(f"finetune.batch_size={n}")) for n in (256, 1024, 4096)]
    assert rates[0] == rates[1] == 4 * rates[2]


def test_each_process_draws_its_own_chunks(monkeypatch):
    def drawn(rank):
        monkeypatch.setattr(chunks, "rank", lambda: rank)
        model, config = convolutional()
        seen = []
        model.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
        list(
            model.learner(TRAIN, config, FLOAT32).epoch(
                np.random.default_rng(0), np.zeros(1), range(1)
            )
        )
        return seen[0]

    assert torch.equal(drawn(0), drawn(0))
    assert not torch.allclose(drawn(0), drawn(1))


def test_with_many_states_the_neighbours_are_predicted_at_fewer_steps():
    config = made.config("features.deltas=0", *made.CONVOLUTIONAL)
    model = Convolutional(config.model, Sizes(16, 1, 0, 400), 0)
    assert model(torch.zeros(1, 192, 16))[1].shape == (1, 24, 2, 400)
    learner = model.learner(TRAIN, config, FLOAT32)
    list(learner.epoch(np.random.default_rng(0), np.zeros(learner.steps), range(learner.steps)))
    assert learner.cost_share() == pytest.approx(np.log(400), abs=0.5)


def test_a_fused_network_learns_as_the_plain_one(monkeypatch):
    plain = train(*SOAP)[1][-1]
    monkeypatch.setattr("asrdnn.nnet.convolutional._FUSED_OPERATIONS", 0)
    model, (*_, fused) = train(*SOAP)
    assert model.members[0].blocks[1].fused_on
    assert fused.dev_accuracy == pytest.approx(plain.dev_accuracy, abs=5)


def test_spliced_frames_are_blanked_by_the_share_asked_for():
    torch.manual_seed(0)
    settings = made.config("finetune.input_dropout=0.2", "finetune.batch_size=64").finetune
    perturbation, kept = augment.Perturbation(21, 1, 40, settings, FLOAT32), []
    for _ in range(20):
        perturbation.renew()
        kept.append(float(perturbation(torch.ones(64, 21 * 40)).mean()))
    assert np.mean(kept) == pytest.approx(0.8 * 0.84, abs=0.03)


def test_a_copy_learns_the_states_that_it_is_sure_of():
    model = train("finetune.max_epochs=2")[0]
    features, wanted = TRAIN.frames.utterance(0), TRAIN.states.copy()
    before = model.log_posteriors(features)
    wanted[(unsure := wanted != 0)] = UNLABELLED
    wanted[~unsure] = 1
    after = self_trained(model, features, wanted, 5, FLOAT32).log_posteriors(features)
    assert (after - before)[~unsure, 1].mean() > 0.1
    assert (model.log_posteriors(features) == before).all()


@pytest.mark.parametrize("units", ["relu", "softplus"])
def test_a_narrow_network_does_not_diverge_on_features_that_move_together(units, caplog):
    """As the filterbanks of a clean recording do, between its pauses and its speech."""
    random = np.random.default_rng(0)
    states = random.integers(6, size=1500).repeat(10)
    values = 0.6 * (states[:, None] - 2.5) / 1.7 + 0.8 * random.normal(size=(len(states), 120))
    data = Labelled(Frames.of(values), states)
    wide = ("normalise.context=5", "finetune.batch_size=256", "finetune.max_epochs=1")
    config = made.config(
        "pretrain.method=none", "model.units=128", f"model.activation={units}", *wide
    )
    finetune(
        lambda: FeedForward(config.model, Sizes(120, 1, 5, 6), 0),
        {},
        data,
        data,
        config,
        FLOAT32,
        made.Memory(),
    )
    assert "diverged" not in caplog.text
