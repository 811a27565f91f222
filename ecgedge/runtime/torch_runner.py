"""A graph in torch, on the CPU or a GPU. It needs only torch and numpy."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from ecgedge.errors import InputError
from ecgedge.graph import Graph
from ecgedge.graph.torch import GraphModule

_REPLAYS = 64


def checked_device(name: str) -> torch.device:
    kind, _, index = name.lower().partition(":")
    if name.lower() != "cpu" and (kind != "cuda" or not (index or "0").isdecimal()):
        raise InputError(f"There is no device {name!r}. Choose cpu, cuda or cuda:N.")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        cause = "torch finds no such GPU" if torch.version.cuda else "this torch was built without CUDA"
        raise InputError(f"Cannot use {name}: {cause}. Use the CPU, or a machine with an NVIDIA GPU and a CUDA torch.")
    return torch.device(name.lower())


class EagerRunner:
    def __init__(self, graph: Graph, device: torch.device) -> None:
        self._module, self._device = GraphModule(graph).to(device), device

    @torch.inference_mode()
    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        return [
            each.cpu().numpy() for each in self._module(*(torch.tensor(each, device=self._device) for each in inputs))
        ]


class FusedRunner:
    """For a GPU: fused kernels, replayed as one CUDA graph with the copies each way. Batches grow to a power of two."""

    def __init__(self, graph: Graph, device: torch.device, compiler: str = "inductor") -> None:
        module = GraphModule(graph).to(device)

        def forward(*inputs: Tensor) -> list[Tensor]:
            return module(*inputs)

        # torch.compile keeps its few variants by code object, so each graph needs its own.
        forward.__code__ = forward.__code__.replace()
        self._forward = torch.compile(forward, backend=compiler, dynamic=True)
        self._device, self._lock = device, threading.Lock()
        self._replay_for = lru_cache(_REPLAYS)(self._record)

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        count = len(inputs[0])
        batch = max(1 << (count - 1).bit_length(), 2)  # a batch of one would be compiled apart
        with self._lock:
            given, replay, found = self._replay_for(tuple((batch, *each.shape[1:]) for each in inputs))
            for buffer, array in zip(given, inputs, strict=True):
                buffer[:count] = array
            replay()
            return [buffer[:count].copy() for buffer in found]

    @torch.no_grad()
    def _record(
        self, shapes: Sequence[tuple[int, ...]]
    ) -> tuple[list[np.ndarray], Callable[[], None], list[np.ndarray]]:
        device, on_gpu = self._device, self._device.type == "cuda"
        given = [torch.zeros(shape, dtype=torch.int8, pin_memory=on_gpu) for shape in shapes]
        outputs = self._forward(*(each.to(device) for each in given))
        found = [torch.zeros(each.shape, dtype=torch.int8, pin_memory=on_gpu) for each in outputs]

        @torch.no_grad()
        def run() -> None:
            for buffer, output in zip(
                found, self._forward(*(each.to(device, non_blocking=True) for each in given)), strict=True
            ):
                buffer.copy_(output, non_blocking=True)

        return (
            [each.numpy() for each in given],
            _captured(run, device) if on_gpu else run,
            [each.numpy() for each in found],
        )


def _captured(run: Callable[[], None], device: torch.device) -> Callable[[], None]:
    with torch.cuda.device(device):
        graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            run()  # what is set up on first use must not be captured
        side.synchronize()
        with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
            run()

    def replay() -> None:
        graph.replay()
        torch.cuda.synchronize(device)

    return replay
