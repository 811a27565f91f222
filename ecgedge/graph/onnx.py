"""Write a graph as ONNX, with the ports of the TFLite file. Inside it, channels come first."""

from typing import Any, assert_never

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ecgedge.graph.operators import Add, Carry, Concatenate, Convolution, Crop, Quantization, TensorInfo
from ecgedge.graph.wiring import Graph

OPSET = 13


def to_onnx(graph: Graph) -> bytes:
    writer, tensors = _Writer(graph.quantized), graph.tensors()
    values = {port.name: writer.channels_first(port.name) for port in graph.inputs()}
    states = list(zip(graph.inputs()[len(graph.given) :], graph.outputs()[1:], strict=True))
    remaining = iter(states)
    for operator in graph.operators:
        given = [values[name] for name in operator.inputs]
        entering = [tensors[name].quantization for name in operator.inputs]
        match operator:
            case Convolution():
                result = writer.convolve(operator, given[0], entering[0])
            case Add():
                result = writer.add(operator, given, entering)
            case Concatenate():
                result = writer.node("Concat", given, axis=1)
            case Crop():
                result = writer.slice(given[0], operator.steps)
            case Carry():
                state, next_state = next(remaining)
                result = writer.node("Concat", [values[state.name], given[0]], axis=3)
                writer.channels_last(writer.slice(result, -operator.steps), next_state.name)
            case _:
                assert_never(operator)
        values[operator.output] = result
    writer.channels_last(result, graph.operators[-1].output)

    fixed = {port.name for pair in states for port in pair}
    inputs, outputs = (
        [_describe(port, graph.streaming and port.name not in fixed, graph.quantized) for port in ports]
        for ports in (graph.inputs(), graph.outputs())
    )
    model = helper.make_model_gen_version(
        helper.make_graph(writer.nodes, "ecgedge", inputs, outputs, writer.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="ecgedge",
    )
    onnx.checker.check_model(model, full_check=True)
    return model.SerializeToString()


def _describe(port: TensorInfo, grows: bool, quantized: bool) -> onnx.ValueInfoProto:
    shape: list[int | str] = ["batch", 1, f"{port.name}_length" if grows else port.length, port.channels]
    return helper.make_tensor_value_info(
        port.name, onnx.TensorProto.INT8 if quantized else onnx.TensorProto.FLOAT, shape
    )


class _Writer:
    def __init__(self, quantized: bool) -> None:
        self._quantized = quantized
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def constant(self, values: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(values, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, operator: str, inputs: list[str], output: str = "", **attributes: int | list[int]) -> str:
        output = output or f"{operator}_{len(self.nodes)}"
        node = helper.make_node(operator, inputs, [output])
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        self.nodes.append(node)
        return output

    def channels_first(self, tensor: str) -> str:
        return self.node("Transpose", [tensor], perm=[0, 3, 1, 2])

    def channels_last(self, tensor: str, name: str) -> None:
        self.node("Transpose", [tensor], name, perm=[0, 2, 3, 1])

    def slice(self, tensor: str, first: int) -> str:
        """From step `first` to the end."""
        return self.node("Slice", [tensor, *(self.constant(np.array([value])) for value in (first, 2**31 - 1, 3))])

    def add(self, add: Add, given: list[str], entering: list[Quantization]) -> str:
        """ONNX has no int8 sum. Runtimes fuse these four nodes into one."""
        if not self._quantized:
            return self._activated(self.node("Add", given), add.quantization)
        sides = [
            self.node("DequantizeLinear", [tensor, *map(self.constant, _scalars(quantization))])
            for tensor, quantization in zip(given, entering, strict=True)
        ]
        return self.node("QuantizeLinear", [self.node("Add", sides), *map(self.constant, _scalars(add.quantization))])

    def convolve(self, layer: Convolution, tensor: str, entering: Quantization) -> str:
        weight = layer.weight.transpose(0, 2, 1)[:, :, None]
        geometry: dict[str, Any] = {"strides": [1, layer.stride]}
        if layer.dilation > 1:
            geometry["dilations"] = [1, layer.dilation]
        if not self._quantized:
            tensor = self.node("Conv", [tensor, self.constant(weight), self.constant(layer.bias)], **geometry)
            return self._activated(tensor, layer.quantization)
        operands = [
            *_scalars(entering),
            weight,
            layer.weight_scale,
            np.zeros(len(layer.weight), np.int8),
            *_scalars(layer.quantization),
            layer.bias,
        ]
        return self.node("QLinearConv", [tensor, *map(self.constant, operands)], **geometry)

    def _activated(self, tensor: str, quantization: Quantization) -> str:
        """Only a float graph needs the node."""
        return self.node("Relu", [tensor]) if quantization.relu else tensor


def _scalars(quantization: Quantization) -> tuple[np.ndarray, np.ndarray]:
    return np.array(quantization.scale, np.float32), np.array(quantization.zero_point, np.int8)
