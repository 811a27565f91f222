"""A graph as the C runs it: operations on places in one scratch memory. library/graph/graph.h has their fields."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, assert_never

import numpy as np

from ecgedge.graph import Add, Carry, Concatenate, Convolution, Crop, Graph, Operator, TensorInfo
from ecgedge.graph.reference import FixedPoint, add_scales, convolution_scales
from ecgedge.stream.beats import referee, segments
from firmware_sim.memory import Memory

# Values that the stage before a graph needs while it writes that graph's inputs.
_SPARE = {"referee": 2 * referee.LAGS + referee.QRS_LENGTH, "classifier": 5 * segments.BEAT_LENGTH}
_SPARE_NAME = " spare"
_READ_OVER = 3  # values that a kernel may read past its input, to multiply them by zero


class Operation(NamedTuple):
    kind: str
    layer: int  # the convolution that its instructions are counted with
    source: str  # a tensor, and then where in it the reading begins
    source_offset: int
    target: str
    target_offset: int
    depth: int
    step: int = 0
    positions: int = 1
    width: int = 0
    other: str = ""
    zero_point: int = 0
    weight: np.ndarray | None = None  # [channel, depth]
    channels: np.ndarray | None = None  # [channel, (bias, multiplier, shift)]


@dataclass(frozen=True)
class Plan:
    graph: Graph
    operations: list[Operation]
    places: dict[str, int]  # of each tensor
    size: int

    @property
    def spare(self) -> int:
        return self.places[_SPARE_NAME]


def plans_of(graphs: Mapping[str, Graph]) -> dict[str, Plan]:
    return {name: _plan(graph, _SPARE.get(name, 0)) for name, graph in graphs.items()}


def _plan(graph: Graph, spare: int) -> Plan:
    tensors, memory = graph.tensors(), Memory()
    memory.add(_SPARE_NAME, spare, 0)
    for each in graph.given:
        memory.add(each.name, each.size, 0)
    operations: list[Operation] = []
    layer, layers = 0, len(graph.convolutions)
    for time, operator in enumerate(graph.operators, 1):
        given, result = [tensors[name] for name in operator.inputs], tensors[operator.output]
        memory.add(result.name, result.size, time)
        for each in given:
            memory.use(each.name, time)
        operations += _lowered(operator, given, result, min(layer, layers - 1), memory, time)
        layer += isinstance(operator, Convolution)
    places, size = memory.places()
    return Plan(graph, operations, places, size + _READ_OVER)


def _lowered(
    operator: Operator, given: list[TensorInfo], result: TensorInfo, layer: int, memory: Memory, time: int
) -> Iterator[Operation]:
    def whole(tensor: TensorInfo, offset: int) -> Iterator[Operation]:
        """A tensor is written where it is wanted in the first place, if it can be."""
        if not memory.nest(tensor.name, result.name, offset):
            yield Operation("COPY", layer, tensor.name, 0, result.name, offset, tensor.size)

    first, zero_point = given[0], result.quantization.zero_point
    match operator:
        case Convolution():
            source, depth, step = first.name, operator.weight[0].size, operator.stride * first.channels
            if operator.dilation > 1:  # the kernels read one run of values, so the taps are gathered first
                source = f"{result.name} taps"
                memory.add(source, result.length * depth, time)
                for tap in range(0, depth, first.channels):
                    ends = first.name, tap * operator.dilation, source, tap
                    yield Operation("COPY", layer, *ends, first.channels, step, result.length, depth)
                step = depth
            weight = operator.weight.reshape(result.channels, depth).astype(np.int64)
            bias = operator.bias - first.quantization.zero_point * weight.sum(axis=1)
            channels = _channels(bias, convolution_scales(operator, first.quantization))
            shape = depth, step, result.length, result.channels
            yield Operation("CONVOLVE", layer, source, 0, result.name, 0, *shape, "", zero_point, weight, channels)
        case Add():
            entering = [each.quantization for each in given]
            channels = _channels(
                np.array([*(-each.zero_point for each in entering), 0]), add_scales(operator, entering)
            )
            add = Operation("ADD", layer, first.name, 0, result.name, 0, result.size)
            yield add._replace(other=given[1].name, zero_point=zero_point, channels=channels)
        case Concatenate():
            for tensor, offset in zip(given, (0, first.channels), strict=True):
                if result.length == 1:
                    yield from whole(tensor, offset)
                else:
                    shape = tensor.channels, tensor.channels, result.length, result.channels
                    yield Operation("COPY", layer, tensor.name, 0, result.name, offset, *shape)
        case Crop():
            yield Operation("COPY", layer, first.name, first.size - result.size, result.name, 0, result.size)
        case Carry():
            carried = result.size - first.size
            yield from whole(first, carried)
            yield Operation("CARRY", layer, result.name, 0, result.name, 0, carried, first.size, zero_point=zero_point)
        case _:
            assert_never(operator)


def _channels(bias: np.ndarray, scales: FixedPoint) -> np.ndarray:
    """A shift past 30 bits leaves nothing of any sum, and C could not make it."""
    return np.column_stack((bias, scales.multiplier * (scales.shift >= -30), scales.shift.clip(-30, 30)))
