from copy import deepcopy

import pytest
import torch
from torch.nn import functional

from asrdnn.nnet.convolutional import Block
from asrdnn.nnet.fused import FusedCrossEntropy
from asrdnn.nnet.hardware import Hardware

PRECISIONS = pytest.mark.parametrize(
    ("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.03)]
)


def assert_near(found, expected, tolerance):
    assert (found.float() - expected).norm() <= tolerance * expected.norm()


@PRECISIONS
@pytest.mark.parametrize(("kernel", "steps"), [(7, 20), (1, 5), (9, 3)])
def test_a_fused_block_gives_autograds_results(dtype, tolerance, kernel, steps):
    torch.manual_seed(0)
    plain = Block(24, kernel, 0.3).train()
    plain.context[1].weight.data.uniform_(0.5, 2)
    fused = deepcopy(plain)
    fused.fused_on = Hardware(dtype=dtype)
    x, delta = torch.randn(2, 6, steps, 24).to(dtype)
    results = []
    for block, own in ((fused, x.clone()), (plain, x.float().clone())):
        torch.manual_seed(1)
        y = block(own.requires_grad_())
        y.backward(delta.to(y.dtype))
        gradients = [weight.grad for weight in block.parameters()]
        results.append([y, own.grad, *gradients, *(each.float() for each in block.buffers())])
    for found, expected in zip(*results, strict=True):
        assert_near(found, expected, tolerance)


@PRECISIONS
def test_the_fused_cross_entropy_gives_autograds_results(dtype, tolerance):
    torch.manual_seed(0)
    logits, states = (8 * torch.randn(50, 37)).to(dtype), torch.randint(37, (50,))
    exact = logits.float().clone().requires_grad_()
    cost = FusedCrossEntropy.apply(logits.requires_grad_(), states)
    expected = functional.cross_entropy(exact, states)
    (3 * cost).backward()
    (3 * expected).backward()
    assert_near(cost, expected, 1e-5)
    assert_near(logits.grad, exact.grad, tolerance)
