"""A graph in torch. int8 values multiply and add exactly in float32, also in TF32, so only the rescaling rounds."""

from collections.abc import Sequence
from typing import assert_never

import numpy as np
import torch
from torch import Tensor, nn

from ecgedge.graph.operators import Add, Carry, Concatenate, Convolution, Crop, Operator, Quantization
from ecgedge.graph.wiring import Graph


class GraphModule(nn.Module):
    """Takes the graph's inputs and gives its outputs. Inside, tensors are `[batch, length, channels]`."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        tensors = graph.tensors()
        self.steps = nn.ModuleList(
            _module(operator, [tensors[name].quantization for name in operator.inputs], graph.quantized)
            for operator in graph.operators
        )
        self.given = [each.name for each in graph.given]
        self.wires = [(operator.inputs, operator.output) for operator in graph.operators]

    def forward(self, *inputs: Tensor) -> list[Tensor]:
        given = [each[:, 0].float() for each in inputs]
        values = {name: given[index] for index, name in enumerate(self.given)}
        states: list[Tensor] = []
        for index, step in enumerate(self.steps):
            names, output = self.wires[index]
            if isinstance(step, _Carry):
                values[output] = torch.cat((given[len(self.given) + len(states)], values[names[0]]), dim=1)
                states.append(values[output][:, -step.length :])
            else:
                values[output] = step(*(values[name] for name in names))
        return [each[:, None].to(inputs[0].dtype) for each in (values[output], *states)]


def _module(operator: Operator, entering: Sequence[Quantization], quantized: bool) -> nn.Module:
    match operator:
        case Convolution():
            return _Convolution(operator, entering[0], quantized)
        case Add():
            return _Add(operator, entering, quantized)
        case Concatenate():
            return _Concatenate()
        case Crop():
            return _Crop(operator.steps)
        case Carry():
            return _Carry(operator.steps)
        case _:
            assert_never(operator)


class _Convolution(nn.Module):
    weight: Tensor
    bias: Tensor
    scale: Tensor

    def __init__(self, layer: Convolution, entering: Quantization, quantized: bool) -> None:
        super().__init__()
        weight = layer.weight.reshape(len(layer.weight), -1).astype(np.float64)
        arrays = {
            "weight": weight.T,
            "bias": layer.bias - quantized * entering.zero_point * weight.sum(axis=1),
            "scale": entering.scale * layer.weight_scale / layer.quantization.scale,
        }
        for name, array in arrays.items():
            self.register_buffer(name, torch.from_numpy(np.ascontiguousarray(array, np.float32)))
        self.span, self.stride, self.dilation = layer.span, layer.stride, layer.dilation
        self.zero_point, self.relu, self.quantized = layer.quantization.zero_point, layer.quantization.relu, quantized

    def forward(self, tensor: Tensor) -> Tensor:
        channels = tensor.shape[2]
        patches = tensor.flatten(1).unfold(1, self.span * channels, self.stride * channels)
        if self.dilation > 1:
            patches = patches.unflatten(2, (self.span, channels))[:, :, :: self.dilation].flatten(2)
        total = patches @ self.weight + self.bias
        if self.quantized:
            return _saturated(total * self.scale, self.zero_point)
        return total.relu() if self.relu else total


class _Add(nn.Module):
    def __init__(self, add: Add, entering: Sequence[Quantization], quantized: bool) -> None:
        super().__init__()
        self.gains = [each.scale / add.quantization.scale for each in entering]
        self.offset = -sum(gain * each.zero_point for gain, each in zip(self.gains, entering, strict=True))
        self.zero_point, self.relu, self.quantized = add.quantization.zero_point, add.quantization.relu, quantized

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        if self.quantized:
            return _saturated(first * self.gains[0] + second * self.gains[1] + self.offset, self.zero_point)
        return (first + second).relu() if self.relu else first + second


class _Concatenate(nn.Module):
    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        return torch.cat((first, second), dim=2)


class _Crop(nn.Module):
    def __init__(self, length: int) -> None:
        super().__init__()
        self.length = length

    def forward(self, tensor: Tensor) -> Tensor:
        return tensor[:, self.length :]


class _Carry(nn.Module):
    """`GraphModule` runs it, since it has the states."""

    def __init__(self, length: int) -> None:
        super().__init__()
        self.length = length


def _saturated(steps: Tensor, zero_point: int) -> Tensor:
    return (steps.round() + zero_point).clamp(-128, 127)
