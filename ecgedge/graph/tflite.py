"""Write a graph as a TFLite flatbuffer."""

from collections.abc import Sequence
from typing import Any, assert_never

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from ecgedge.graph.operators import Add, Carry, Concatenate, Convolution, Crop, TensorInfo
from ecgedge.graph.wiring import Graph

_TYPES = {"int8": schema.TensorType.INT8, "int32": schema.TensorType.INT32, "float32": schema.TensorType.FLOAT32}
# The first version of each operator that takes int8.
_VERSIONS = {"CONV_2D": 3, "CONCATENATION": 2, "STRIDED_SLICE": 2, "ADD": 2}


def to_tflite(graph: Graph) -> bytes:
    return _written(graph).finish()


def operators(graph: Graph) -> list[str]:
    """The TFLite operators in its file."""
    return _written(graph).operator_names


def _written(graph: Graph) -> "_Writer":
    writer, tensors = _Writer(graph), graph.tensors()
    states = zip(graph.inputs()[len(graph.given) :], graph.outputs()[1:], strict=True)
    for operator in graph.operators:
        given, result = [tensors[name] for name in operator.inputs], tensors[operator.output]
        match operator:
            case Convolution():
                writer.convolve(operator, given[0], result)
            case Add():
                writer.add(given, result)
            case Concatenate():
                writer.concatenate(given, 3, result)
            case Crop():
                writer.slice(given[0], operator.steps, result)
            case Carry():
                state, next_state = next(states)
                writer.concatenate([state, given[0]], 2, result)
                writer.slice(result, -operator.steps, next_state)
            case _:
                assert_never(operator)
    return writer


class _AlignedBuffer(schema.BufferT):
    """Microcontroller kernels read weights in place, so they need 16-byte alignment."""

    data: Any

    def Pack(self, builder: flatbuffers.Builder) -> int:
        builder.Prep(16, len(self.data))
        return super().Pack(builder)


class _Writer:
    def __init__(self, graph: Graph) -> None:
        self.operator_names: list[str] = []
        self._quantized = graph.quantized
        self._free_axis = 2 if graph.streaming else 0
        self._ports = graph.inputs(), graph.outputs()
        self._states = {each.name for each in (*self._ports[0][len(graph.given) :], *self._ports[1][1:])}
        self._indices: dict[str, int] = {}
        self._tensors: list[Any] = []
        self._buffers = [schema.BufferT()]
        self._operators: list[Any] = []
        for port in graph.inputs():
            self._activation(port)

    def convolve(self, layer: Convolution, given: TensorInfo, result: TensorInfo) -> None:
        weight = self._constant(f"{result.name}_weight", layer.weight[:, None], layer.weight_scale)
        bias = self._constant(f"{result.name}_bias", layer.bias, layer.weight_scale * given.quantization.scale)
        options = schema.Conv2DOptionsT()
        options.padding, options.strideW, options.strideH = schema.Padding.VALID, layer.stride, 1
        options.dilationWFactor, options.fusedActivationFunction = layer.dilation, _activation_of(result)
        self._operator("CONV_2D", options, [given], result, [weight, bias])

    def add(self, given: Sequence[TensorInfo], result: TensorInfo) -> None:
        options = schema.AddOptionsT()
        options.fusedActivationFunction = _activation_of(result)
        self._operator("ADD", options, given, result)

    def concatenate(self, given: Sequence[TensorInfo], axis: int, result: TensorInfo) -> None:
        options = schema.ConcatenationOptionsT()
        options.axis = axis
        self._operator("CONCATENATION", options, given, result)

    def slice(self, given: TensorInfo, first: int, result: TensorInfo) -> None:
        """From step `first` to the end."""
        bounds = {"begin": [0, 0, first, 0], "end": [0, 0, 0, 0], "step": [1, 1, 1, 1]}
        constants = [self._constant(f"{result.name}_{key}", np.array(bounds[key], np.int32)) for key in bounds]
        options = schema.StridedSliceOptionsT()
        options.endMask = 0b1111
        self._operator("STRIDED_SLICE", options, [given], result, constants)

    def finish(self) -> bytes:
        subgraph = schema.SubGraphT()
        subgraph.name, subgraph.tensors, subgraph.operators = "main", self._tensors, self._operators
        subgraph.inputs, subgraph.outputs = ([self._indices[each.name] for each in ports] for ports in self._ports)
        model = schema.ModelT()
        model.version, model.description = 3, "ecgedge"
        model.subgraphs, model.buffers, model.operatorCodes = [subgraph], self._buffers, []
        for name in self.operator_names:
            code = schema.OperatorCodeT()
            code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, name)
            code.version = _VERSIONS[name]
            model.operatorCodes.append(code)
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _activation(self, info: TensorInfo) -> int:
        scale, zero_point = info.quantization
        index = self._tensor(info.name, "int8" if self._quantized else "float32", info.shape(), [scale], zero_point)
        if info.name not in self._states:
            self._tensors[index].shapeSignature = [
                -1 if axis == self._free_axis else size for axis, size in enumerate(info.shape())
            ]
        self._indices[info.name] = index
        return index

    def _tensor(self, name: str, dtype: str, shape: tuple[int, ...], scales: Any, zero_point: int = 0) -> int:
        tensor: Any = schema.TensorT()  # its stubs say lists, and it takes arrays too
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

    def _operator(
        self, name: str, options: Any, given: Sequence[TensorInfo], result: TensorInfo, constants: Sequence[int] = ()
    ) -> None:
        if name not in self.operator_names:
            self.operator_names.append(name)
        operator = schema.OperatorT()
        operator.opcodeIndex = self.operator_names.index(name)
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        operator.builtinOptions = options
        operator.inputs = [*(self._indices[each.name] for each in given), *constants]
        operator.outputs = [self._activation(result)]
        self._operators.append(operator)


def _activation_of(result: TensorInfo) -> int:
    return schema.ActivationFunctionType.RELU if result.quantization.relu else schema.ActivationFunctionType.NONE
