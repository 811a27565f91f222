"""An int8 graph as the constants and the steps that the kernel in cuda.cu works through. This needs only numpy."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, assert_never

import numpy as np

from ecgedge.graph.operators import Add, Carry, Concatenate, Convolution, Crop, Operator, Quantization, TensorInfo
from ecgedge.graph.reference import ADD_HEADROOM_BITS, add_scales, convolution_scales
from ecgedge.graph.wiring import Graph

KERNEL = Path(__file__).with_suffix(".cu")


class _Kind(IntEnum):
    LOAD = 0
    STORE = 1
    COPY = 2
    CONVOLVE = 3
    ADD = 4


class _Step(NamedTuple):
    """Places and distances are in bytes. A place is in the arena or, to load or store, in one example's ports."""

    kind: _Kind
    rows: int
    channels: int
    target: int
    target_pitch: int  # from one row to the next
    source: int
    source_pitch: int
    second: int = 0  # the other side of a sum
    taps: int = 0
    gap: int = 0  # from one tap to the next
    hop: int = 0  # from one row's first tap to the next row's
    constants: int = 0  # the operator's first row in `constants_of`
    zero_point: int = 0


class Program(NamedTuple):
    """A graph at one length of its inputs."""

    steps: np.ndarray  # int32 [step, field]
    arena_bytes: int
    inputs: list[TensorInfo]
    outputs: list[TensorInfo]
    input_bytes: int  # of one example
    port_bytes: int  # its outputs too


def constants_of(graph: Graph) -> list[np.ndarray]:
    """For each operator, int32 `[row, 4]`. They do not depend on the inputs' length."""
    tensors = graph.tensors()
    return [_constants(each, [tensors[name].quantization for name in each.inputs]) for each in graph.operators]


def program_of(graph: Graph, constants: Sequence[np.ndarray], steps: int = 1) -> Program:
    tensors, inputs, outputs = graph.tensors(steps), graph.inputs(steps), graph.outputs(steps)
    places, arena_bytes = _arena(graph, tensors)
    starts = list(accumulate((each.size for each in inputs + outputs), initial=0))
    given_at, states_at = starts[: len(graph.given)], iter(starts[len(graph.given) :])
    result_at, next_states_at = starts[len(inputs)], iter(starts[len(inputs) + 1 :])

    def at(tensor: TensorInfo, row: int = 0, channel: int = 0) -> tuple[int, int]:
        return places[tensor.name] + row * _pitch(tensor) + channel, _pitch(tensor)

    def load(tensor: TensorInfo, rows: int, port: int) -> _Step:
        return _Step(_Kind.LOAD, rows, tensor.channels, *at(tensor), port, tensor.channels)

    def store(tensor: TensorInfo, rows: int, port: int) -> _Step:
        return _Step(_Kind.STORE, rows, tensor.channels, port, tensor.channels, *at(tensor, tensor.length - rows))

    def copy(tensor: TensorInfo, target: tuple[int, int]) -> _Step:
        return _Step(_Kind.COPY, tensor.length, tensor.channels, *target, *at(tensor))

    table = [load(each, each.length, port) for each, port in zip(inputs, given_at, strict=False)]
    for operator, row in zip(graph.operators, accumulate(map(len, constants), initial=0), strict=False):
        made, first, last = tensors[operator.output], tensors[operator.inputs[0]], tensors[operator.inputs[-1]]
        step = _Step(_Kind.COPY, made.length, made.channels, *at(made), *at(first), constants=row)
        match operator:
            case Convolution():
                gap, hop = operator.dilation * _pitch(first), operator.stride * _pitch(first)
                step = step._replace(kind=_Kind.CONVOLVE, gap=gap, hop=hop, zero_point=made.quantization.zero_point)
                if operator.dilation == 1:  # its taps lie end to end, and one long loop is faster
                    table.append(step._replace(taps=1, source_pitch=operator.kernel * _pitch(first)))
                else:
                    table.append(step._replace(taps=operator.kernel))
            case Add():
                table.append(step._replace(kind=_Kind.ADD, second=places[last.name]))
            case Concatenate():
                table += [copy(first, at(made)), copy(last, at(made, channel=first.channels))]
            case Crop():
                table.append(step._replace(source=at(first, operator.steps)[0]))
            case Carry():
                table += [load(made, operator.steps, next(states_at)), copy(first, at(made, operator.steps))]
                table.append(store(made, operator.steps, next(next_states_at)))
            case _:
                assert_never(operator)
    table.append(store(outputs[0], outputs[0].length, result_at))
    return Program(np.array(table, np.int32), arena_bytes, inputs, outputs, result_at, starts[-1])


def _constants(operator: Operator, entering: Sequence[Quantization]) -> np.ndarray:
    if isinstance(operator, Add):
        zero_points = [each.zero_point for each in (*entering, operator.quantization)]
        scales = np.pad(add_scales(operator, entering), ((0, 0), (0, 1)))
        return np.vstack(([*zero_points, 1 << ADD_HEADROOM_BITS], scales)).astype(np.int32)
    if not isinstance(operator, Convolution):
        return np.empty((0, 4), np.int32)
    outputs, _, channels = operator.weight.shape
    bias = operator.bias - entering[0].zero_point * operator.weight.sum(axis=(1, 2), dtype=np.int64)
    by_output = np.pad([bias, *convolution_scales(operator, entering[0])], ((0, 0), (0, -outputs % 4)))
    weight = np.pad(operator.weight, ((0, -outputs % 4), (0, 0), (0, -channels % 4)))
    words = np.ascontiguousarray(weight).reshape(len(weight), -1).view(np.int32)
    return np.vstack((by_output, words.T)).astype(np.int32).reshape(-1, 4)


def _pitch(tensor: TensorInfo) -> int:
    return tensor.channels + -tensor.channels % 4


def _arena(graph: Graph, tensors: Mapping[str, TensorInfo]) -> tuple[dict[str, int], int]:
    """Each tensor's place, in the first gap among those that are still to be read, and the size of it all."""
    last_read = {name: index for index, each in enumerate(graph.operators) for name in each.inputs}
    made_at = {each.output: index for index, each in enumerate(graph.operators)}
    spans: dict[str, tuple[int, int]] = {}
    for name, tensor in tensors.items():
        start, size, now = 0, tensor.length * _pitch(tensor), made_at.get(name, -1)
        for low, high in sorted(span for other, span in spans.items() if last_read.get(other, -1) >= now):
            if start + size <= low:
                break
            start = high
        spans[name] = start, start + size
    return {name: start for name, (start, _) in spans.items()}, max(end for _, end in spans.values())
