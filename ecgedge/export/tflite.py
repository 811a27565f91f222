"""Write a graph as a TFLite flatbuffer: CONV_2D, CONCATENATION and STRIDED_SLICE only."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from ecgedge.runtime.graph import Graph, Layer, Port, Quantization

_TYPES = {"int8": schema.TensorType.INT8, "int32": schema.TensorType.INT32, "float32": schema.TensorType.FLOAT32}
# The first version of each operator that takes int8.
_VERSIONS = {"CONV_2D": 3, "CONCATENATION": 2, "STRIDED_SLICE": 2}


def operators(graph: Graph) -> list[str]:
    used = (True, graph.streaming or graph.feature_count, graph.streaming)
    return [name for name, is_used in zip(_VERSIONS, used, strict=True) if is_used]


def to_tflite(graph: Graph) -> bytes:
    writer = _Writer(graph)
    tensor, *others = inputs = [writer.activation(port) for port in graph.inputs()]
    final, *state_ports = graph.outputs()
    states = []
    for index, (layer, length) in enumerate(zip(graph.layers, graph.lengths()[1:], strict=True)):
        if graph.streaming:
            tensor = writer.concatenate(others[index], tensor, 2, f"carried_{index}")
            states.append(writer.tail(tensor, state_ports[index]))
        if graph.joins(index):
            tensor = writer.concatenate(tensor, others[0], 3, "joined")
        name = final.name if layer is graph.layers[-1] else f"layer_{index}"
        tensor = writer.convolve(tensor, layer, Port(name, length, len(layer.weight), layer.output))
    return writer.finish(inputs, [tensor, *states])


class _AlignedBuffer(schema.BufferT):
    """Microcontroller kernels read weights in place, so they need 16-byte alignment."""

    def Pack(self, builder: flatbuffers.Builder) -> int:
        builder.Prep(16, len(self.data))
        return super().Pack(builder)


class _Writer:
    def __init__(self, graph: Graph) -> None:
        self._quantized = graph.quantized
        self._free_axis = 2 if graph.streaming else 0
        self._ports: dict[int, Port] = {}
        self._tensors: list[Any] = []
        self._buffers = [schema.BufferT()]
        self._operators: list[Any] = []
        self._operator_names: list[str] = []

    def activation(self, port: Port) -> int:
        scale, zero_point = port.quantization
        index = self._tensor(port.name, "int8" if self._quantized else "float32", port.shape(), [scale], zero_point)
        if "state" not in port.name:
            self._tensors[index].shapeSignature = [
                -1 if axis == self._free_axis else size for axis, size in enumerate(port.shape())
            ]
        self._ports[index] = port
        return index

    def convolve(self, tensor: int, layer: Layer, port: Port) -> int:
        entering: Quantization = self._ports[tensor].quantization
        weight = self._constant(f"{port.name}_weight", layer.weight[:, None], layer.weight_scale)
        bias = self._constant(f"{port.name}_bias", layer.bias, layer.weight_scale * entering.scale)
        options = schema.Conv2DOptionsT()
        options.padding, options.strideW, options.strideH = schema.Padding.VALID, layer.stride, 1
        if layer.relu:
            options.fusedActivationFunction = schema.ActivationFunctionType.RELU
        return self._operator("CONV_2D", options, [tensor, weight, bias], port)

    def concatenate(self, first: int, second: int, axis: int, name: str) -> int:
        a, b = self._ports[first], self._ports[second]
        sizes = (a.length + b.length, a.channels) if axis == 2 else (a.length, a.channels + b.channels)
        options = schema.ConcatenationOptionsT()
        options.axis = axis
        return self._operator("CONCATENATION", options, [first, second], Port(name, *sizes, a.quantization))

    def tail(self, tensor: int, port: Port) -> int:
        bounds = {"begin": [0, 0, -port.length, 0], "end": [0, 0, 0, 0], "step": [1, 1, 1, 1]}
        constants = [self._constant(f"{port.name}_{key}", np.array(bounds[key], np.int32)) for key in bounds]
        options = schema.StridedSliceOptionsT()
        options.endMask = 0b1111
        return self._operator("STRIDED_SLICE", options, [tensor, *constants], port)

    def finish(self, inputs: list[int], outputs: list[int]) -> bytes:
        subgraph = schema.SubGraphT()
        subgraph.name, subgraph.tensors, subgraph.operators = "main", self._tensors, self._operators
        subgraph.inputs, subgraph.outputs = inputs, outputs
        model = schema.ModelT()
        model.version, model.description = 3, "ecgedge"
        model.subgraphs, model.buffers, model.operatorCodes = [subgraph], self._buffers, []
        for name in self._operator_names:
            code = schema.OperatorCodeT()
            code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, name)
            code.version = _VERSIONS[name]
            model.operatorCodes.append(code)
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _tensor(self, name: str, dtype: str, shape: tuple[int, ...], scales: Any, zero_point: int = 0) -> int:
        tensor = schema.TensorT()
        tensor.name, tensor.type, tensor.shape = name, _TYPES[dtype], list(shape)
        if self._quantized and scales is not None:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = np.asarray(scales, np.float32)
            tensor.quantization.zeroPoint = np.full(len(scales), zero_point, np.int64)
        self._tensors.append(tensor)
        return len(self._tensors) - 1

    def _constant(self, name: str, values: np.ndarray, scales: np.ndarray | None = None) -> int:
        index = self._tensor(name, values.dtype.name, values.shape, scales)
        buffer = _AlignedBuffer()
        buffer.data = np.frombuffer(values.tobytes(), np.uint8)
        self._tensors[index].buffer = len(self._buffers)
        self._buffers.append(buffer)
        return index

    def _operator(self, name: str, options: Any, inputs: list[int], port: Port) -> int:
        if name not in self._operator_names:
            self._operator_names.append(name)
        operator = schema.OperatorT()
        operator.opcodeIndex = self._operator_names.index(name)
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        operator.builtinOptions, operator.inputs, operator.outputs = options, inputs, [self.activation(port)]
        self._operators.append(operator)
        return operator.outputs[0]
