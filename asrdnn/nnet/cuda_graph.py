"""A training step captured as a CUDA graph: at 256 frames, launching kernels is the cost."""

from collections.abc import Callable
from itertools import count

import torch

_WARM_UP_STEPS = 3


def replayed(step: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """Each call runs `step` once. `step` must read and write the same tensors every time."""
    if device.type != "cuda":
        return step
    graph, stream, calls = torch.cuda.CUDAGraph(), torch.cuda.Stream(), count()

    def run() -> None:
        call = next(calls)
        if call < _WARM_UP_STEPS:
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                step()
            torch.cuda.current_stream().wait_stream(stream)
            return
        if call == _WARM_UP_STEPS:
            with torch.cuda.graph(graph, stream=stream):
                step()  # recorded, not run
        graph.replay()

    return run
