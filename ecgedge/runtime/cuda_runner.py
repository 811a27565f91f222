"""An int8 graph on an NVIDIA GPU: a call is one copy in, one kernel and one copy out."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from queue import SimpleQueue

import numpy as np
import torch
from torch import Tensor

from ecgedge.graph import Graph
from ecgedge.graph.cuda import Program, constants_of, program_of
from ecgedge.runtime.cuda_driver import Lane

# A large call takes longer to copy than to compute, so it goes in parts, several at a time.
_LANES, _PART_BYTES = 4, 2**21
_PROGRAMS = 256


class CudaRunner:
    def __init__(self, graph: Graph, device: torch.device) -> None:
        if device.type == "cuda" and device.index is None:
            device = torch.device("cuda", torch.cuda.current_device())
        self._graph, self._device, self._constants = graph, device, constants_of(graph)
        self._uploaded = torch.from_numpy(np.concatenate(self._constants)).to(device)
        self._idle, self._threads = _lanes(device)
        self._program_for = lru_cache(_PROGRAMS)(self._program)

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        count = len(inputs[0])
        program, steps = self._program_for(inputs[0].shape[2] // self._graph.given[0].length)
        if (shapes := [each.shape for each in inputs]) != (wanted := [each.shape(count) for each in program.inputs]):
            raise ValueError(f"The graph takes {wanted}, not {shapes}.")
        outputs = [np.empty(each.shape(count), np.int8) for each in program.outputs]
        size = max(_PART_BYTES // program.port_bytes, 1)

        def run_part(start: int) -> None:
            part = slice(start, start + size)
            self._run(program, steps, [each[part] for each in inputs], [each[part] for each in outputs])

        if count > size:
            list(self._threads.map(run_part, range(0, count, size)))
        elif count:
            self._run(program, steps, inputs, outputs)
        return outputs

    def _program(self, steps: int) -> tuple[Program, Tensor]:
        program = program_of(self._graph, self._constants, steps)
        return program, torch.from_numpy(program.steps).to(self._device)

    def _run(self, program: Program, steps: Tensor, inputs: Sequence[np.ndarray], outputs: list[np.ndarray]) -> None:
        lane, count, at = self._idle.get(), len(inputs[0]), 0
        try:
            staged = lane.staged(count * program.port_bytes)
            for array in inputs:
                staged[at : (at := at + array.size)] = array.ravel()
            lane.run(program, steps, self._uploaded, count)
            for array in outputs:
                array.ravel()[:] = staged[at : (at := at + array.size)]
        finally:
            self._idle.put(lane)


@cache
def _lanes(device: torch.device) -> tuple[SimpleQueue[Lane], ThreadPoolExecutor]:
    """All graphs on a GPU share them."""
    idle: SimpleQueue[Lane] = SimpleQueue()
    for _ in range(_LANES):
        idle.put(Lane(device))
    return idle, ThreadPoolExecutor(_LANES)
