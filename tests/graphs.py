"""Random int8 graphs with every operator, and TFLite Micro as the judge of what they give."""

import numpy as np
import pytest

from ecgedge.graph import Add, Carry, Concatenate, Convolution, Crop, Graph, Quantization, TensorInfo, chain
from ecgedge.graph.tflite import to_tflite


def random_graph(seed):
    """Residual blocks with dilation: causal if it streams, and with cropped shortcuts if not."""
    rng, streaming = np.random.default_rng(seed), bool(seed % 2)
    signal = TensorInfo("signal", int(rng.integers(1, 6) if streaming else rng.integers(40, 50)), 3, scale(rng))
    operators = []

    def add(kind, *arguments, inputs):
        operators.append(kind(*arguments, inputs=tuple(each.name for each in inputs), output=f"t{len(operators)}"))
        return operators[-1].result(*inputs)

    def convolved(tensor, width, quantization, stride=1):
        kernel, dilation = int(rng.integers(1, 4)), int(rng.integers(1, 4))
        if streaming and kernel > 1:
            tensor = add(Carry, (kernel - 1) * dilation, inputs=[tensor])
        weight = rng.integers(-127, 128, (width, kernel, tensor.channels), np.int8)
        gains = rng.uniform(0.003, 0.008, width) / np.sqrt(weight[0].size)
        weight_scale = (gains * quantization.scale / tensor.quantization.scale).astype(np.float32)
        bias = rng.integers(-3000, 3000, width, np.int32)
        return add(Convolution, weight, bias, weight_scale, quantization, stride, dilation, inputs=[tensor])

    tensor = convolved(signal, int(rng.integers(2, 10)), scale(rng), 1 if streaming else int(rng.integers(1, 3)))
    for _ in range(rng.integers(1, 3)):
        joins = rng.random() < 0.3
        branch = convolved(tensor, tensor.channels, tensor.quantization if joins else scale(rng))
        if branch.length < tensor.length:
            tensor = add(Crop, tensor.length - branch.length, inputs=[tensor])
        tensor = add(Concatenate, inputs=[tensor, branch]) if joins else add(Add, scale(rng), inputs=[tensor, branch])
    if rng.random() < 0.7:
        convolved(tensor, 5, scale(rng)._replace(zero_point=0))
    return Graph((signal,), tuple(operators))


def graph_with_features(seed):
    """It streams: strided convolutions, a row of `features` for each step, and then dilated convolutions."""
    rng, layers = np.random.default_rng(seed), []
    hidden = scale(rng)
    shapes = [(6, 8, 1), (9, 6, 6), (14, 1, 9 + int(rng.integers(1, 20))), (10, 3, 14), (7, 3, 10)]
    for shape, stride, dilation in zip(shapes, (4, 6, 1, 1, 1), (1, 1, 1, 2, 8), strict=True):
        weight, bias = rng.integers(-127, 128, shape, np.int8), rng.integers(-3000, 3000, shape[0], np.int32)
        weight_scale = np.full(shape[0], 0.01 / np.sqrt(weight[0].size), np.float32)
        layers.append(Convolution(weight, bias, weight_scale, hidden, stride, dilation))
    return chain(TensorInfo("signal", 24, 1, hidden), layers, streaming=True)


def scale(rng):
    return Quantization(float(np.float32(rng.uniform(0.02, 0.06))), int(rng.choice([-128, 0, rng.integers(-40, 40)])))


def extreme_calls(graph, rng):
    """Inputs for a run of calls, without the states."""
    values = ([-128], [127], [-128, 127], np.arange(-128, 128), np.arange(-20, 20))
    return [[rng.choice(each, port.shape()).astype(np.int8) for port in graph.given] for each in values * 2]


def results_of(run, graph, calls):
    """Each call's result, with the states passed on."""
    state, results = graph.initial_state(), []
    for given in calls:
        result, *state = run(*given, *state)
        results.append(result.ravel().tolist())
    return results


def micro_results(graph, calls):
    micro = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    interpreter = micro.Interpreter.from_bytes(to_tflite(graph), arena_size=2**20)

    def run(*inputs):
        for index, array in enumerate(inputs):
            interpreter.set_input(array, index)
        interpreter.invoke()
        return [interpreter.get_output(index) for index in range(len(graph.outputs()))]

    return results_of(run, graph, calls)
