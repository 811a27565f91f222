"""The kernel and its runner, built for this computer with one thread a block. scripts/check_gpu.py uses a GPU."""

import ctypes
import subprocess
import sys

import numpy as np
import pytest
import torch
from graphs import extreme_calls, graph_with_features, random_graph, results_of

from ecgedge.bundles.bundle import Bundle
from ecgedge.bundles.layout import GRAPHS
from ecgedge.graph.cuda import KERNEL, constants_of, program_of
from ecgedge.graph.reference import run_reference
from ecgedge.runtime import cuda_runner

CUDA_IN_CPP = """
#define __device__
#define __global__
#define __shared__
#define __launch_bounds__(threads)
#define __syncthreads()
struct int4 { int x, y, z, w; };
struct char4 { signed char x, y, z, w; };
thread_local struct { unsigned x; } threadIdx{0}, blockDim{1}, blockIdx, gridDim;
extern "C" {
int shared[1];
void enter_block(unsigned index, unsigned count) { blockIdx.x = index, gridDim.x = count; }
}
int __dp4a(int first, int second, int total) {
    for (int bit = 0; bit < 32; bit += 8) total += (signed char)(first >> bit) * (signed char)(second >> bit);
    return total;
}
"""


@pytest.fixture(scope="module")
def on_host(tmp_path_factory):
    """Makes a graph's `CudaRunner`, with everything but the driver."""
    pytest.importorskip("ziglang")
    folder = tmp_path_factory.mktemp("kernel")
    (folder / "kernel.cpp").write_text(CUDA_IN_CPP + KERNEL.read_text())
    compiler = [sys.executable, "-m", "ziglang", "cc", "-shared", "-fPIC", "-O1", "-fno-strict-aliasing"]
    subprocess.run([*compiler, "kernel.cpp", "-o", "kernel.so"], cwd=folder, check=True)
    library = ctypes.CDLL(folder / "kernel.so")

    class HostLane:
        def __init__(self, device):
            self.rng = np.random.default_rng(0)

        def staged(self, size_bytes):
            self.ports = self.rng.integers(-128, 128, size_bytes, np.int8)
            return self.ports

        def run(self, program, steps, constants, count):
            arenas = self.rng.integers(-128, 128, count * program.arena_bytes, np.int8)
            tables = steps.data_ptr(), len(steps), constants.data_ptr()
            arguments = *tables, self.ports.ctypes.data, arenas.ctypes.data, program.arena_bytes
            for index in range(count):
                library.enter_block(index, count)
                library.run_graph(*map(ctypes.c_uint64, arguments))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cuda_runner, "Lane", HostLane)
        yield lambda graph: cuda_runner.CudaRunner(graph, torch.device("cpu"))
    cuda_runner._lanes.cache_clear()


def random_inputs(graph, count, steps=1):
    rng = np.random.default_rng(count)
    return [rng.integers(-128, 128, port.shape(count), np.int8) for port in graph.inputs(steps)]


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("make", [random_graph, graph_with_features])
def test_the_kernel_is_the_reference_bit_for_bit(on_host, make, seed):
    graph = make(seed)
    calls = extreme_calls(graph, np.random.default_rng(seed))
    expected = results_of(lambda *inputs: run_reference(graph, inputs), graph, calls)
    assert results_of(on_host(graph), graph, calls) == expected


@pytest.mark.parametrize("name", GRAPHS)
def test_batches_of_any_size_and_length_give_the_reference(on_host, monkeypatch, name):
    monkeypatch.setattr(cuda_runner, "_PART_BYTES", 2000)
    graph = Bundle.open().graph(name)
    calls = [
        random_inputs(graph, count, steps if graph.streaming else 1) for count, steps in ((3, 1), (1, 20), (50, 2))
    ]
    runner = on_host(graph)
    found = [runner(*inputs) for inputs in calls]  # all first: none may overwrite another
    np.testing.assert_equal(found, [run_reference(graph, inputs) for inputs in calls])


def test_no_examples_give_none_and_a_wrong_shape_is_named(on_host):
    graph = Bundle.open().graph("classifier")
    runner, (signal, features) = on_host(graph), random_inputs(graph, 2)
    assert runner(signal[:0], features[:0])[0].shape == graph.outputs()[0].shape(0)
    with pytest.raises(ValueError, match="The graph takes"):
        runner(signal, features[:1])


def test_tensors_share_the_arena():
    graph = Bundle.open().graph("trunk")
    assert program_of(graph, constants_of(graph)).arena_bytes < sum(each.size for each in graph.tensors().values()) / 2
