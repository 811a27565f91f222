"""What each operator takes and gives. Its arithmetic is in reference.py.

Tensors are `[batch, 1, length, channels]`, as TFLite lays them out. Nothing is padded.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

RELU_ZERO_POINT = -128


class Quantization(NamedTuple):
    """real = scale * (integer - zero_point)"""

    scale: float
    zero_point: int

    @property
    def relu(self) -> bool:
        """With zero at the bottom of the int8 range, saturation is a ReLU. A float graph reads it as one too."""
        return self.zero_point == RELU_ZERO_POINT


class TensorInfo(NamedTuple):
    name: str
    length: int
    channels: int
    quantization: Quantization

    def shape(self, batch: int = 1) -> tuple[int, int, int, int]:
        return (batch, 1, self.length, self.channels)

    @property
    def size(self) -> int:
        return self.length * self.channels


@dataclass(frozen=True, kw_only=True)
class _Wired:
    """The names of the tensors that an operator reads and writes. `chain` fills them in."""

    inputs: tuple[str, ...] = ()
    output: str = ""

    def _require(self, holds: bool, words: str) -> None:
        if not holds:
            raise ValueError(f"the {type(self).__name__} that gives {self.output!r} needs {words}")


@dataclass(frozen=True)
class Convolution(_Wired):
    """A dense layer is a convolution as long as its input."""

    weight: np.ndarray  # [out, kernel, in]; int8, or float32 in a float graph
    bias: np.ndarray  # int32, in units of input scale * weight scale
    weight_scale: np.ndarray  # one for each output channel
    quantization: Quantization
    stride: int = 1
    dilation: int = 1

    @property
    def kernel(self) -> int:
        return self.weight.shape[1]

    @property
    def span(self) -> int:
        """The input steps from its first tap to its last."""
        return (self.kernel - 1) * self.dilation + 1

    def result(self, given: TensorInfo) -> TensorInfo:
        self._require(given.channels == self.weight.shape[2], f"{self.weight.shape[2]} channels, not {given.channels}")
        self._require(given.length >= self.span, f"{self.span} steps, not {given.length}")
        length = (given.length - self.span) // self.stride + 1
        return TensorInfo(self.output, length, len(self.weight), self.quantization)


@dataclass(frozen=True)
class Add(_Wired):
    """The sum of two tensors, each at its own scale: the join of a residual block."""

    quantization: Quantization

    def result(self, first: TensorInfo, second: TensorInfo) -> TensorInfo:
        self._require(first.shape() == second.shape(), f"equal shapes, not {first.shape()} and {second.shape()}")
        return first._replace(name=self.output, quantization=self.quantization)


@dataclass(frozen=True)
class Concatenate(_Wired):
    """The channels of one tensor, and then those of another."""

    def result(self, first: TensorInfo, second: TensorInfo) -> TensorInfo:
        self._require(first.length == second.length, f"equal lengths, not {first.length} and {second.length}")
        self._require(first.quantization == second.quantization, "one scale and zero point, as TFLite does")
        return first._replace(name=self.output, channels=first.channels + second.channels)


@dataclass(frozen=True)
class Crop(_Wired):
    """Drops the first steps, so that a shortcut is as short as the convolutions beside it have become."""

    steps: int

    def result(self, given: TensorInfo) -> TensorInfo:
        self._require(0 < self.steps < given.length, f"more than {self.steps} steps, not {given.length}")
        return given._replace(name=self.output, length=given.length - self.steps)


@dataclass(frozen=True)
class Carry(_Wired):
    """Puts the last steps of the call before in front of a tensor, so that a graph can stream.

    Each one gives its graph a `state_N` input and a `next_state_N` output.
    """

    steps: int

    def result(self, given: TensorInfo) -> TensorInfo:
        self._require(self.steps > 0, "a step to carry")
        return given._replace(name=self.output, length=given.length + self.steps)


Operator = Convolution | Add | Concatenate | Crop | Carry
