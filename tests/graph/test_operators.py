"""Each operator on each target but C, which firmware_sim/test_kernels.py has."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import torch
from graphs import extreme_calls, micro_results, random_graph, results_of
from hypothesis import given
from hypothesis import strategies as st

from ecgedge.export.tflite_arrays import arena_bytes
from ecgedge.graph import Add, Concatenate, Convolution, Crop, Graph, Operator, Quantization, TensorInfo, storage
from ecgedge.graph.reference import run_reference
from ecgedge.graph.tflite import to_tflite
from ecgedge.runtime.backends import FILE_RUNNERS, model_file
from ecgedge.runtime.torch_runner import EagerRunner

seeds = st.integers(0, 10**6)
UNIT = Quantization(1.0, 0)


def runners(graph):
    files = {name: runner(model_file(graph, name)) for name, runner in FILE_RUNNERS.items()}
    return files | {"torch": EagerRunner(graph, torch.device("cpu"))}


def reference_results(graph, calls):
    return results_of(lambda *inputs: run_reference(graph, inputs), graph, calls)


def test_the_random_graphs_have_every_operator_and_do_not_saturate():
    graphs = [random_graph(seed) for seed in range(12)]
    assert {type(each) for graph in graphs for each in graph.operators} == set(get_args(Operator))
    assert {each.dilation for graph in graphs for each in graph.convolutions} == {1, 2, 3}
    for graph in graphs:
        assert len(np.unique(reference_results(graph, extreme_calls(graph, np.random.default_rng(0))))) > 8


def test_a_dilated_residual_block_by_hand():
    taps = np.array([[[1], [10]]], np.int8)
    operators = (
        Convolution(
            taps, np.zeros(1, np.int32), np.ones(1, np.float32), UNIT, dilation=2, inputs=("signal",), output="a"
        ),
        Crop(2, inputs=("signal",), output="b"),
        Add(Quantization(0.5, 3), inputs=("a", "b"), output="sum"),
    )
    signal = np.array([1, 2, 3, 4, 50], np.int8).reshape(1, 1, -1, 1)
    (result,) = run_reference(Graph((TensorInfo("signal", 5, 1, UNIT),), operators), [signal])
    assert result.ravel().tolist() == [2 * (31 + 3) + 3, 2 * (42 + 4) + 3, 127]


@given(seeds)
def test_the_reference_is_tflite_micro_bit_for_bit(seed):
    graph = random_graph(seed)
    calls = extreme_calls(graph, np.random.default_rng(seed))
    assert reference_results(graph, calls) == micro_results(graph, calls)


@given(seeds)
def test_the_stated_arena_is_enough_for_tflite_micro(seed):
    micro, graph = pytest.importorskip("tflite_micro.python.tflite_micro.runtime"), random_graph(seed)
    interpreter = micro.Interpreter.from_bytes(to_tflite(graph), arena_size=arena_bytes(graph))
    interpreter.invoke()
    assert interpreter.get_output(0).shape == graph.outputs()[0].shape()


@given(seeds)
def test_every_runtime_differs_only_by_rounding(seed):
    graph = random_graph(seed)
    calls = extreme_calls(graph, np.random.default_rng(seed))
    for name, run in runners(graph).items():
        steps = np.abs(np.subtract(results_of(run, graph, calls), reference_results(graph, calls)))
        assert steps.max() <= 4, name
        assert steps.mean() < 0.7, name


@given(seeds)
def test_a_float_graph_is_the_same_in_every_runtime(seed):
    def in_float(operator):
        if not isinstance(operator, Convolution):
            return operator
        return replace(operator, weight=operator.weight / np.float32(200), bias=operator.bias.astype(np.float32) / 3000)

    graph, rng = random_graph(seed), np.random.default_rng(seed)
    graph = Graph(graph.given, tuple(map(in_float, graph.operators)))
    inputs = [rng.normal(size=port.shape()).astype(np.float32) for port in graph.inputs()]
    expected, *others = (run(*inputs) for run in runners(graph).values())
    for found in others:
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-4)


@given(seeds.map(lambda seed: seed | 1))
def test_a_streaming_graph_in_pieces_is_the_graph_at_once_and_forgets_its_state(seed):
    graph, rng = random_graph(seed), np.random.default_rng(seed)
    calls = extreme_calls(graph, rng) * 3
    whole = np.concatenate([signal for (signal,) in calls], axis=2)
    at_once = run_reference(graph, [whole, *graph.initial_state()])[0]
    assert at_once.ravel().tolist() == np.ravel(reference_results(graph, calls)).tolist()
    other = run_reference(graph, [whole, *(~each for each in graph.initial_state())])[0]
    np.testing.assert_array_equal(other[:, :, graph.warmup_steps :], at_once[:, :, graph.warmup_steps :])


@given(seeds)
def test_a_stored_graph_comes_back_the_same(seed):
    graph = random_graph(seed)
    assert to_tflite(storage.from_arrays(storage.to_arrays(graph))) == to_tflite(graph)


@pytest.mark.parametrize(
    ("operator", "words"),
    [
        (Add(UNIT, inputs=("signal", "features"), output="sum"), "Add that gives 'sum' needs equal shapes"),
        (Concatenate(inputs=("signal", "features"), output="both"), "equal lengths"),
        (Crop(5, inputs=("signal",), output="none"), "more than 5 steps"),
        (Crop(1, inputs=("later",), output="early"), "come before it"),
        (Crop(1, inputs=("signal",), output="signal"), "a new name"),
    ],
)
def test_operators_that_do_not_fit_are_named(operator, words):
    with pytest.raises(ValueError, match=words):
        Graph((TensorInfo("signal", 5, 2, UNIT), TensorInfo("features", 1, 2, UNIT)), (operator,))
