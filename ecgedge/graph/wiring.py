"""A graph: a list of operators on named tensors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ecgedge.graph.operators import Carry, Concatenate, Convolution, Crop, Operator, TensorInfo


@dataclass(frozen=True)
class Graph:
    """Its result is the output of the last operator. One that streams takes any multiple of its inputs' lengths."""

    given: tuple[TensorInfo, ...]  # `signal`, and perhaps `features`
    operators: tuple[Operator, ...]  # each after those whose outputs it reads

    def __post_init__(self) -> None:
        self.tensors()  # raises ValueError where the operators do not fit together

    def tensors(self, steps: int = 1) -> dict[str, TensorInfo]:
        """Every tensor by its name, when the inputs are `steps` times their own length."""
        found = {each.name: each._replace(length=each.length * steps) for each in self.given}
        for operator in self.operators:
            if operator.output in found or not found.keys() >= set(operator.inputs):
                raise ValueError(f"{operator.output!r} must be a new name, made from tensors that come before it")
            found[operator.output] = operator.result(*(found[name] for name in operator.inputs))
        return found

    def inputs(self, steps: int = 1) -> list[TensorInfo]:
        tensors = self.tensors(steps)
        return [tensors[each.name] for each in self.given] + self._states("state")

    def outputs(self, steps: int = 1) -> list[TensorInfo]:
        return [self.tensors(steps)[self.operators[-1].output], *self._states("next_state")]

    def initial_state(self) -> list[np.ndarray]:
        """Silence: each state at its zero point."""
        return [np.full(each.shape(), each.quantization.zero_point, np.int8) for each in self._states("state")]

    def _states(self, prefix: str) -> list[TensorInfo]:
        return [each._replace(name=f"{prefix}_{index}") for index, each in enumerate(self._carried)]

    @cached_property
    def _carried(self) -> list[TensorInfo]:
        tensors = self.tensors()
        return [tensors[each.output]._replace(length=each.steps) for each in self.operators if isinstance(each, Carry)]

    @property
    def streaming(self) -> bool:
        return bool(self._carried)

    @cached_property
    def convolutions(self) -> list[Convolution]:
        return [operator for operator in self.operators if isinstance(operator, Convolution)]

    @property
    def quantized(self) -> bool:
        return all(each.weight.dtype == np.int8 for each in self.convolutions)

    @cached_property
    def warmup_steps(self) -> int:
        """How many of the first outputs still see the initial state."""
        seeing = dict.fromkeys((each.name for each in self.given), 0)
        for operator in self.operators:
            steps = max(seeing[name] for name in operator.inputs)
            match operator:
                case Carry():
                    steps += operator.steps
                case Crop():
                    steps = max(steps - operator.steps, 0)
                case Convolution():
                    steps = math.ceil(steps / operator.stride)
            seeing[operator.output] = steps
        return seeing[self.operators[-1].output]

    @property
    def macs(self) -> int:
        tensors = self.tensors()
        return sum(each.weight.size * tensors[each.output].length for each in self.convolutions)

    @property
    def weight_bytes(self) -> int:
        return sum(each.weight.nbytes + each.bias.nbytes for each in self.convolutions)


def chain(signal: TensorInfo, layers: Sequence[Convolution], streaming: bool = False) -> Graph:
    """Convolutions one after another. Where one takes more channels than it is given, the rest are `features`."""
    given, (name, _, channels, quantization) = [signal], signal
    operators: list[Operator] = []
    for index, layer in enumerate(layers):
        if streaming and layer.span > layer.stride:
            operators.append(Carry(layer.span - layer.stride, inputs=(name,), output=f"carried_{index}"))
            name = operators[-1].output
        if layer.weight.shape[2] > channels:
            given.append(TensorInfo("features", 1, layer.weight.shape[2] - channels, quantization))
            operators.append(Concatenate(inputs=(name, "features"), output="joined"))
            name = operators[-1].output
        output = (
            f"layer_{index}"
            if index < len(layers) - 1
            else "columns"
            if streaming and layer.quantization.relu
            else "logits"
        )
        operators.append(replace(layer, inputs=(name,), output=output))
        name, channels, quantization = output, len(layer.weight), layer.quantization
    return Graph(tuple(given), tuple(operators))


def receptive_field(kernels_and_strides: Sequence[tuple[int, int]]) -> int:
    field = 1
    for kernel, stride in reversed(kernels_and_strides):
        field = (field - 1) * stride + kernel
    return field


def warmup_steps(kernels_and_strides: Sequence[tuple[int, int]]) -> int:
    """`Graph.warmup_steps` of a streaming chain that has no weights yet."""
    return (receptive_field(kernels_and_strides) - 1) // math.prod(stride for _, stride in kernels_and_strides)
