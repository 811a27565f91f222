"""An int8 graph in plain integer arithmetic, bit for bit as TFLite Micro runs it."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ecgedge.runtime.graph import Graph, Layer, Quantization


def run_reference(graph: Graph, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Map arrays in the order of `graph.inputs()` to arrays in the order of `graph.outputs()`."""
    tensor, *others = inputs
    states = []
    for index, layer in enumerate(graph.layers):
        if graph.streaming:
            tensor = np.concatenate((others[index], tensor), axis=2)
            states.append(tensor[:, :, -layer.carried :])
        if graph.joins(index):
            tensor = np.concatenate((tensor, others[0]), axis=3)
        tensor = _convolve(layer, tensor, graph.entering(index))
    return [tensor, *states]


def _convolve(layer: Layer, tensor: np.ndarray, entering: Quantization) -> np.ndarray:
    centred = tensor.astype(np.int64) - entering.zero_point
    patches = sliding_window_view(centred, layer.kernel, axis=2)[:, :, :: layer.stride]
    total = np.einsum("bhlck,okc->bhlo", patches, layer.weight.astype(np.int64)) + layer.bias
    return (_requantize(total, *fixed_point(layer, entering)) + layer.output.zero_point).clip(-128, 127).astype(np.int8)


def fixed_point(layer: Layer, entering: Quantization) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's scale, as a 31-bit fraction and a shift to the left."""
    fraction, exponent = np.frexp(entering.scale * layer.weight_scale.astype(np.float64) / layer.output.scale)
    multiplier = np.floor(fraction * 2**31 + 0.5).astype(np.int64)
    carry = multiplier >> 31
    return multiplier >> carry, exponent + carry


def _requantize(total: np.ndarray, multiplier: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Multiply rounding half up, then shift right rounding half away from zero."""
    left, right = shift.clip(min=0), (-shift).clip(0, 62)
    product = ((total << left) * multiplier + 2**30) >> 31
    return np.sign(product) * ((np.abs(product) + ((1 << right) >> 1)) >> right)
