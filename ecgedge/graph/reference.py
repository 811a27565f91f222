"""An int8 graph in plain integer arithmetic, bit for bit as TFLite Micro runs it."""

from collections.abc import Sequence
from typing import NamedTuple, assert_never

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ecgedge.graph.operators import Add, Carry, Concatenate, Convolution, Crop, Quantization
from ecgedge.graph.wiring import Graph

ADD_HEADROOM_BITS = 20  # each side of a sum is shifted up by this before it is rescaled


class FixedPoint(NamedTuple):
    """Scales as 31-bit fractions, and shifts to the left."""

    multiplier: np.ndarray
    shift: np.ndarray


def run_reference(graph: Graph, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Map arrays in the order of `graph.inputs()` to arrays in the order of `graph.outputs()`."""
    tensors, values = graph.tensors(), {each.name: array for each, array in zip(graph.given, inputs, strict=False)}
    states, next_states = iter(inputs[len(graph.given) :]), []
    for operator in graph.operators:
        given = [values[name] for name in operator.inputs]
        entering = [tensors[name].quantization for name in operator.inputs]
        match operator:
            case Convolution():
                result = _convolve(operator, given[0], entering[0])
            case Add():
                result = _add(operator, given, entering)
            case Concatenate():
                result = np.concatenate(given, axis=3)
            case Crop():
                result = given[0][:, :, operator.steps :]
            case Carry():
                result = np.concatenate((next(states), given[0]), axis=2)
                next_states.append(result[:, :, -operator.steps :])
            case _:
                assert_never(operator)
        values[operator.output] = result
    return [result, *next_states]


def convolution_scales(layer: Convolution, entering: Quantization) -> FixedPoint:
    """One for each output channel."""
    return _fixed_point(entering.scale * layer.weight_scale.astype(np.float64) / layer.quantization.scale)


def add_scales(add: Add, entering: Sequence[Quantization]) -> FixedPoint:
    """Of each side, to the scale that they share, and then of their sum."""
    shared = 2 * max(each.scale for each in entering)
    sides = [each.scale / shared for each in entering]
    return _fixed_point(np.array([*sides, shared / (2**ADD_HEADROOM_BITS * add.quantization.scale)]))


def _convolve(layer: Convolution, tensor: np.ndarray, entering: Quantization) -> np.ndarray:
    centred = tensor.astype(np.int64) - entering.zero_point
    patches = sliding_window_view(centred, layer.span, axis=2)[:, :, :: layer.stride, :, :: layer.dilation]
    total = np.einsum("bhlck,okc->bhlo", patches, layer.weight.astype(np.int64)) + layer.bias
    return _saturated(_rescale(total, *convolution_scales(layer, entering)), layer.quantization)


def _add(add: Add, given: Sequence[np.ndarray], entering: Sequence[Quantization]) -> np.ndarray:
    *sides, of_sum = zip(*add_scales(add, entering), strict=True)
    first, second = (
        _rescale((tensor.astype(np.int64) - quantization.zero_point) << ADD_HEADROOM_BITS, *scale)
        for tensor, quantization, scale in zip(given, entering, sides, strict=True)
    )
    return _saturated(_rescale(first + second, *of_sum), add.quantization)


def _fixed_point(scales: np.ndarray) -> FixedPoint:
    fraction, exponent = np.frexp(scales)
    multiplier = np.floor(fraction * 2**31 + 0.5).astype(np.int64)
    carry = multiplier >> 31
    return FixedPoint(multiplier >> carry, exponent + carry)


def _rescale(total: np.ndarray, multiplier: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Multiply rounding half up, then shift right rounding half away from zero."""
    left, right = shift.clip(min=0), (-shift).clip(0, 62)
    product = ((total << left) * multiplier + 2**30) >> 31
    return np.sign(product) * ((np.abs(product) + ((1 << right) >> 1)) >> right)


def _saturated(steps: np.ndarray, quantization: Quantization) -> np.ndarray:
    return (steps + quantization.zero_point).clip(-128, 127).astype(np.int8)
