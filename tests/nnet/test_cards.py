"""Machines with an old card, an old driver or too few cards, with stand-ins for torch."""

import warnings

import pytest
import torch

from asrdnn import Recognizer
from asrdnn.errors import AsrdnnError
from asrdnn.nnet import hardware
from asrdnn.nnet.hardware import CPU, Hardware


@pytest.fixture(autouse=True)
def _one_card(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Tesla V100")
    monkeypatch.setattr(hardware, "_run_one_kernel", lambda _: None)
    hardware._card_or_why_not.cache_clear()
    yield
    hardware._card_or_why_not.cache_clear()


def test_a_card_without_kernels_is_passed_over_and_the_build_is_named(monkeypatch, caplog):
    def fail(_):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(hardware, "_run_one_kernel", fail)
    assert Hardware.choose("auto", "auto").device == CPU
    assert "no kernels for the Tesla V100" in caplog.text
    with pytest.raises(AsrdnnError, match="cu126"):
        Hardware.choose("cuda", "auto")


def test_an_old_driver_is_named(monkeypatch, caplog):
    def unavailable():
        said = "CUDA initialization: The NVIDIA driver on your system is too old"
        warnings.warn(said, stacklevel=1)
        return False

    monkeypatch.setattr(torch.cuda, "is_available", unavailable)
    assert Hardware.choose("auto", "auto").device == CPU
    assert "driver is too old" in caplog.text


def test_a_machine_with_no_card_gets_no_warning(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert Hardware.choose("auto", "auto").device == CPU
    assert not caplog.text


def test_more_processes_than_cards_share_them(monkeypatch):
    assert not hardware.cards_are_shared()
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    assert hardware.find_card(required=True) == torch.device("cuda", 0)
    assert hardware.cards_are_shared()


def test_a_torch_without_the_private_product_is_noticed(monkeypatch):
    monkeypatch.setattr(hardware, "_onednn_product", lambda a, b: torch.ops.mkldnn.gone(a, b))
    assert not hardware._onednn_works.__wrapped__()


def test_a_recognizer_takes_the_card_unless_told_not_to(trained, monkeypatch):
    moved = []
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    monkeypatch.setattr(torch.nn.Module, "to", lambda _, device: moved.append(device.type))
    for options in ({}, {"device": "cpu"}, {"device": "cuda"}):
        Recognizer.load(trained.folder, **options)
    assert moved == ["cuda", "cpu", "cuda"]
    with pytest.raises(AsrdnnError, match="auto, cpu or cuda"):
        Recognizer.load(trained.folder, device="gpu")
