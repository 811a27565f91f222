"""The one graph that every export and backend is made from: a chain of unpadded 1-D convolutions.

A dense layer is a convolution as long as its input. Every layer but the last of a graph that ends
in logits has a ReLU. Tensors are `[batch, 1, length, channels]`, as TFLite lays them out.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

RELU_ZERO_POINT = -128
# Fixed for all models, so that the stream works on their integers without knowing the bundle.
INPUT_SCALE = 1 / 32
LOGIT_SCALE = 1 / 16


class Quantization(NamedTuple):
    """real = scale * (integer - zero_point)"""

    scale: float
    zero_point: int


@dataclass(frozen=True)
class Layer:
    weight: np.ndarray  # [out, kernel, in]; int8, or float32 in a float graph
    bias: np.ndarray  # int32, in units of input scale * weight scale
    weight_scale: np.ndarray  # one for each output channel
    stride: int
    output: Quantization

    @property
    def relu(self) -> bool:
        return self.output.zero_point == RELU_ZERO_POINT

    @property
    def kernel(self) -> int:
        return self.weight.shape[1]

    @property
    def carried(self) -> int:
        """Input steps that a streaming layer keeps for its next call."""
        return self.kernel - self.stride


class Port(NamedTuple):
    """An input or output of a graph."""

    name: str
    length: int
    channels: int
    quantization: Quantization

    def shape(self, batch: int = 1) -> tuple[int, int, int, int]:
        return (batch, 1, self.length, self.channels)


@dataclass(frozen=True)
class Graph:
    layers: tuple[Layer, ...]
    input: Quantization
    length: int  # of one input; a streaming graph takes any multiple of it
    streaming: bool = False
    feature_count: int = 0  # a second input, joined to the channels that enter layer `feature_layer`
    feature_layer: int = 0

    @property
    def quantized(self) -> bool:
        return self.layers[0].weight.dtype == np.int8

    def entering(self, index: int) -> Quantization:
        return self.layers[index - 1].output if index else self.input

    def joins(self, index: int) -> bool:
        return bool(self.feature_count) and index == self.feature_layer

    def lengths(self, steps: int = 1) -> list[int]:
        """The length of the input and of each layer's output."""
        lengths = [self.length * steps]
        for layer in self.layers:
            padded = lengths[-1] + layer.carried * self.streaming
            lengths.append((padded - layer.kernel) // layer.stride + 1)
        return lengths

    def inputs(self, steps: int = 1) -> list[Port]:
        channels = self.layers[0].weight.shape[2] - self.feature_count * self.joins(0)
        ports = [Port("signal", self.length * steps, channels, self.input)]
        if self.feature_count:
            ports.append(Port("features", 1, self.feature_count, self.entering(self.feature_layer)))
        return ports + self._states("state")

    def outputs(self, steps: int = 1) -> list[Port]:
        last = self.layers[-1]
        name = "columns" if self.streaming else "logits"
        return [Port(name, self.lengths(steps)[-1], len(last.weight), last.output), *self._states("next_state")]

    def initial_state(self) -> list[np.ndarray]:
        return [np.full(port.shape(), port.quantization.zero_point, np.int8) for port in self._states("")]

    def _states(self, prefix: str) -> list[Port]:
        return [
            Port(f"{prefix}_{index}", layer.carried, layer.weight.shape[2], self.entering(index))
            for index, layer in enumerate(self.layers)
            if self.streaming
        ]

    @property
    def warmup_steps(self) -> int:
        return warmup_steps([(layer.kernel, layer.stride) for layer in self.layers])

    @property
    def macs(self) -> int:
        return sum(layer.weight.size * n for layer, n in zip(self.layers, self.lengths()[1:], strict=True))

    @property
    def weight_bytes(self) -> int:
        return sum(layer.weight.nbytes + layer.bias.nbytes for layer in self.layers)

    def to_arrays(self) -> dict[str, np.ndarray]:
        tensors = [self.input, *(layer.output for layer in self.layers)]
        arrays = {
            "layout": np.array([self.length, self.streaming, self.feature_count, self.feature_layer]),
            "strides": np.array([layer.stride for layer in self.layers]),
            "scales": np.array([tensor.scale for tensor in tensors], np.float32),
            "zero_points": np.array([tensor.zero_point for tensor in tensors]),
        }
        for index, layer in enumerate(self.layers):
            arrays |= {f"{key}_{index}": getattr(layer, key) for key in _LAYER_ARRAYS}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Graph":
        length, streaming, feature_count, feature_layer = arrays["layout"].tolist()
        first, *outputs = map(Quantization, arrays["scales"].tolist(), arrays["zero_points"].tolist())
        layers = tuple(
            Layer(**{key: arrays[f"{key}_{index}"] for key in _LAYER_ARRAYS}, stride=stride, output=output)
            for index, (stride, output) in enumerate(zip(arrays["strides"].tolist(), outputs, strict=True))
        )
        return cls(layers, first, length, bool(streaming), feature_count, feature_layer)


_LAYER_ARRAYS = ("weight", "bias", "weight_scale")


def receptive_field(kernels_and_strides: Sequence[tuple[int, int]]) -> int:
    field = 1
    for kernel, stride in reversed(kernels_and_strides):
        field = (field - 1) * stride + kernel
    return field


def warmup_steps(kernels_and_strides: Sequence[tuple[int, int]]) -> int:
    """How many of a streaming graph's first outputs still see its initial state."""
    return (receptive_field(kernels_and_strides) - 1) // math.prod(stride for _, stride in kernels_and_strides)


def softmax(logits: np.ndarray) -> np.ndarray:
    """Probabilities from a graph's int8 logits, along the last axis."""
    weights = np.exp(logits * LOGIT_SCALE)
    return weights / weights.sum(axis=-1, keepdims=True)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(logits * -LOGIT_SCALE))
