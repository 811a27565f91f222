"""Each kernel of the C library equals TFLite Micro bit for bit."""

import numpy as np
import pytest
from graphs import extreme_calls, micro_results, random_graph
from helpers import CORES

import ecgedge
from ecgedge.bundles.bundle import Bundle
from ecgedge.export.vectors import trace
from ecgedge.graph import Convolution, Quantization, TensorInfo, chain
from ecgedge.stream.signal.frontend import view_of
from firmware_sim import machines
from firmware_sim.build import BOARD, WARNINGS, build
from firmware_sim.device import Command, Device, message
from firmware_sim.library import library_files
from firmware_sim.sensor import Sensor

every_kernel = pytest.mark.parametrize("target", ["c", *CORES])


def check(target, graphs, calls):
    """Run each graph's calls, in order, on the kernel of `target`. Return the results."""
    files = library_files(Bundle.open(), Bundle.open().graphs() | graphs, Sensor(512, 1))
    listed = ",".join(f"&{name.upper()}" for name in graphs)
    device = Device(machines.start(build(target, files, [BOARD / "harness.c"], (*WARNINGS, f"-DRUNS_GRAPHS={listed}"))))
    results = {}
    for number, (name, graph) in enumerate(graphs.items()):
        sent = (message(Command.RUN, np.concatenate([[number], *map(np.ravel, given)])) for given in calls[name])
        results[name] = [np.frombuffer(reply.payload, "<i4").tolist() for reply in device.exchange(sent)]
        assert results[name] == micro_results(graph, calls[name]), name
    return results


@every_kernel
def test_the_shipped_networks(target, real):
    bundle, rng = Bundle.open(), np.random.default_rng(0)
    graphs, calls = bundle.graphs(), {}
    view = view_of(ecgedge.read(real / "data" / "mitdb" / "203")[0].signal[: 40 * 360], 360)
    for name, made in trace(graphs, bundle.manifest.models, view, 40.0).calls.items():
        examples = (
            array.reshape(-1, *port.shape()) for array, port in zip(made[0].inputs, graphs[name].given, strict=False)
        )
        calls[name] = [*zip(*examples, strict=True), *extreme_calls(graphs[name], rng)]
    check(target, graphs, calls)


def awkward_graph(rng, length, channels, kernel, stride, width, gain):
    """A layer with the largest weights there are, and one after it that sums all of its outputs."""
    weight = rng.integers(-127, 128, (width, kernel, channels), np.int8)
    weight[0], weight[1] = 127, -127
    scale = gain * rng.uniform(0.002, 0.01, width) / np.sqrt(weight[0].size)
    scale[:2], scale[-1] = 0.007 / weight[0].size, 1e-12
    bias = rng.integers(-900, 900, width, np.int32)
    first = Convolution(weight, bias, scale.astype(np.float32), Quantization(1 / 32, -128), stride)
    weight = rng.integers(-127, 128, (9, (length - kernel) // stride + 1, width), np.int8)
    scale = np.full(9, 0.004 / np.sqrt(weight[0].size), np.float32)
    last = Convolution(weight, np.zeros(9, np.int32), scale, Quantization(1 / 32, 0))
    return chain(TensorInfo("signal", length, channels, Quantization(1 / 32, 0)), (first, last))


@every_kernel
def test_awkward_shapes_and_scales(target):
    """Odd widths and steps, depths at and past one exact sum, and shifts either way."""
    rng = np.random.default_rng(1)
    shapes = [
        (30, 1, 7, 3, 7, 1),
        (21, 3, 5, 2, 5, 1),
        (20, 32, 16, 1, 6, 1),
        (20, 42, 16, 1, 4, 1),
        (9, 2, 1, 2, 6, 900),
    ]
    graphs = {f"awkward{index}": awkward_graph(rng, *shape) for index, shape in enumerate(shapes)}
    for name, results in check(
        target, graphs, {name: extreme_calls(each, rng) for name, each in graphs.items()}
    ).items():
        assert len(set(map(tuple, results))) > 6, f"{name} saturates, and so tests little"


@every_kernel
def test_random_graphs_of_every_operator(target):
    rng, graphs = np.random.default_rng(2), {f"random{seed}": random_graph(seed) for seed in range(30)}
    check(target, graphs, {name: extreme_calls(graph, rng) for name, graph in graphs.items()})
