"""Write a graph as ONNX, with the ports of the TFLite file. An int8 one is QLinearConv on int8 throughout."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ecgedge.runtime.graph import Graph, Layer, Port, Quantization

OPSET = 13


def to_onnx(graph: Graph) -> bytes:
    writer = _Writer()
    tensor, *others = (writer.channels_first(port.name) for port in graph.inputs())
    final, *states = graph.outputs()
    for index, layer in enumerate(graph.layers):
        if graph.streaming:
            tensor = writer.node("Concat", [others[index], tensor], axis=3)
            bounds = [writer.constant(np.array([value])) for value in (-layer.carried, 2**31 - 1, 3)]
            writer.channels_last(writer.node("Slice", [tensor, *bounds]), states[index].name)
        if graph.joins(index):
            tensor = writer.node("Concat", [tensor, others[0]], axis=1)
        tensor = writer.convolve(tensor, graph.entering(index), layer)
    writer.channels_last(tensor, final.name)

    inputs, outputs = ([_describe(graph, port) for port in ports] for ports in (graph.inputs(), graph.outputs()))
    model = helper.make_model_gen_version(
        helper.make_graph(writer.nodes, "ecgedge", inputs, outputs, writer.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="ecgedge",
    )
    onnx.checker.check_model(model, full_check=True)
    return model.SerializeToString()


def _describe(graph: Graph, port: Port) -> onnx.ValueInfoProto:
    grows = graph.streaming and "state" not in port.name
    shape: list[int | str] = ["batch", 1, f"{port.name}_length" if grows else port.length, port.channels]
    return helper.make_tensor_value_info(
        port.name, onnx.TensorProto.INT8 if graph.quantized else onnx.TensorProto.FLOAT, shape
    )


class _Writer:
    def __init__(self) -> None:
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

    def convolve(self, tensor: str, entering: Quantization, layer: Layer) -> str:
        """The ReLU needs no node: with a zero point of -128, saturation is the ReLU."""
        weight, strides = layer.weight.transpose(0, 2, 1)[:, :, None], [1, layer.stride]
        if weight.dtype != np.int8:
            tensor = self.node("Conv", [tensor, self.constant(weight), self.constant(layer.bias)], strides=strides)
            return self.node("Relu", [tensor]) if layer.relu else tensor
        operands = [
            *_scalars(entering),
            weight,
            layer.weight_scale,
            np.zeros(len(layer.weight), np.int8),
            *_scalars(layer.output),
            layer.bias,
        ]
        return self.node("QLinearConv", [tensor, *map(self.constant, operands)], strides=strides)


def _scalars(quantization: Quantization) -> tuple[np.ndarray, np.ndarray]:
    return np.array(quantization.scale, np.float32), np.array(quantization.zero_point, np.int8)
