"""Exported files, run in stock runtimes from nothing but their manifest and vectors."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from replay import arrays, worst_difference

from ecgedge.bundles.bundle import Bundle
from ecgedge.bundles.layout import SHIPPED
from ecgedge.export import writer
from ecgedge.files import read_arrays, write_arrays
from ecgedge.graph.reference import run_reference
from ecgedge.runtime import budget
from ecgedge.runtime.backends import LiteRTRunner

GRAPHS = ("sentinel", "detector", "referee", "classifier", "sequence", "trunk", "head")


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for file_format in ("tflite", "onnx"):
        writer.export(None, file_format, folder / file_format)
    return folder


def described(folder):
    return (json.loads((folder / name).read_text()) for name in ("manifest.json", "vectors.json"))


def test_stock_litert(exported):
    manifest, _ = described(exported / "tflite")
    assert worst_difference(Interpreter, exported / "tflite") <= manifest["vectors"]["tolerance_steps"]


def test_tflite_runtime_in_its_own_environment(exported):
    python = os.environ.get("ECGEDGE_TFLITE_RUNTIME_PYTHON")
    if not python:
        pytest.skip("ECGEDGE_TFLITE_RUNTIME_PYTHON is not set")
    script = Path(__file__).with_name("replay.py")
    worst = subprocess.run([python, script, exported / "tflite"], capture_output=True, text=True, check=True).stdout
    assert int(worst) <= next(described(exported / "tflite"))["vectors"]["tolerance_steps"]


@pytest.mark.parametrize("name", GRAPHS)
def test_tflite_micro_is_bit_exact(exported, name):
    micro = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    manifest, vectors = described(exported / "tflite")
    model, graph, rng = manifest["models"][name], Bundle.open().graph(name), np.random.default_rng(0)
    calls = [[arrays(model[side], call[side]) for side in ("inputs", "outputs")] for call in vectors["models"][name]]
    for values in ([-128, 127], np.arange(-128, 128)):
        extreme = [rng.choice(values, port.shape()).astype(np.int8) for port in graph.inputs()]
        calls.append([extreme, run_reference(graph, extreme)])
    interpreter = micro.Interpreter.from_file(str(exported / "tflite" / model["file"]))
    for inputs, outputs in calls:
        for index, array in enumerate(inputs):
            interpreter.set_input(array, index)
        interpreter.invoke()
        for index, array in enumerate(outputs):
            np.testing.assert_array_equal(interpreter.get_output(index), array)


@pytest.mark.parametrize("name", GRAPHS)
def test_stock_onnx_runtime(exported, name):
    manifest, vectors = described(exported / "onnx")
    model = manifest["models"][name]
    session = onnxruntime.InferenceSession(exported / "onnx" / model["file"])
    for call in vectors["models"][name]:
        feed = dict(zip(call["inputs"], arrays(model["inputs"], call["inputs"]), strict=True))
        found = session.run(list(call["outputs"]), feed)
        for array, expected in zip(found, arrays(model["outputs"], call["outputs"]), strict=True):
            assert np.abs(array.astype(int) - expected).max() <= manifest["vectors"]["tolerance_steps"]


@pytest.mark.parametrize("name", GRAPHS)
def test_no_tensor_is_float_and_weights_are_aligned(exported, name):
    content = (exported / "tflite" / f"{name}.tflite").read_bytes()
    model = schema.Model.GetRootAs(content)
    tensors = map(model.Subgraphs(0).Tensors, range(model.Subgraphs(0).TensorsLength()))
    assert {tensor.Type() for tensor in tensors} == {schema.TensorType.INT8, schema.TensorType.INT32}
    start = np.frombuffer(content, np.uint8).ctypes.data
    assert {(model.Buffers(i).DataAsNumpy().ctypes.data - start) % 16 for i in range(1, model.BuffersLength())} == {0}

    graph = onnx.shape_inference.infer_shapes(onnx.load(exported / "onnx" / f"{name}.onnx")).graph
    flowing = [*graph.input, *graph.value_info, *graph.output]
    assert {value.type.tensor_type.elem_type for value in flowing} == {onnx.TensorProto.INT8}


def test_the_trunk_in_pieces_equals_the_trunk_at_once(exported):
    graph, run = (Bundle.open().graph("trunk"), LiteRTRunner((exported / "tflite" / "trunk.tflite").read_bytes()))
    signal = np.random.default_rng(0).integers(-60, 60, (1, 1, 30 * 128, 1), np.int8)
    state, columns = graph.initial_state(), []
    for piece in np.split(signal, [128, 6 * 128, 7 * 128], axis=2):
        column, *state = run(piece, *state)
        columns.append(column)
    np.testing.assert_array_equal(np.concatenate(columns, axis=2), run(signal, *graph.initial_state())[0])


def test_the_shipped_files_are_what_export_writes(exported):
    for name in GRAPHS:
        assert (exported / "tflite" / f"{name}.tflite").read_bytes() == (SHIPPED / f"{name}.tflite").read_bytes()


def test_the_shipped_models_keep_their_budget():
    bundle = Bundle.open()
    assert budget.macs_per_signal_second(bundle.graphs()) <= 300_000
    assert budget.weight_bytes(bundle.graphs()) <= 80_000
    for name, entry in bundle.manifest.models.items():
        stages = {row.stage: row for row in entry.measurements}
        wide, pruned, int8 = stages["float"], stages["float" if name == "sequence" else "pruned"], stages["int8"]
        assert name == "sequence" or pruned.macs_per_signal_second <= wide.macs_per_signal_second / 2
        assert wide.score - pruned.score <= (0.015 if name == "sentinel" else 0.01)
        assert pruned.score - int8.score <= 0.005


@pytest.mark.parametrize("file_format", ["tflite", "onnx"])
def test_a_graph_that_is_not_the_trained_model_fails(cli, tmp_path, file_format):
    bundle = shutil.copytree(SHIPPED, tmp_path / "bundle")
    graph = read_arrays(bundle / "classifier.int8.npz")
    write_arrays(bundle / "classifier.int8.npz", graph | {"weight_2": graph["weight_2"][::-1]})
    outcome = cli("export", bundle, "--format", file_format, "--out", tmp_path / "out")
    assert outcome.status == 1
    assert f"classifier.{file_format} disagrees with the trained model" in outcome.err
    assert [path.name for path in tmp_path.iterdir()] == ["bundle"]


def test_export_replaces_its_own_files_and_no_others(cli, tmp_path):
    (tmp_path / "main.c").write_text("mine")
    for _ in range(2):
        outcome = cli("export", "--format", "tflite", "--out", tmp_path, "--json")
        assert outcome.status == 0, outcome.err
        assert list(outcome.lines[0]["models"]) == list(GRAPHS)
    assert (tmp_path / "main.c").read_text() == "mine"
    (tmp_path / "head.onnx").write_text("mine")
    assert "already holds head.onnx" in cli("export", "--format", "onnx", "--out", tmp_path).err
    (tmp_path / "head.onnx").unlink()
    assert [cli("export", "--format", each, "--out", tmp_path).status for each in ("onnx", "tflite", "onnx")] == [0] * 3
    bundle = shutil.copytree(SHIPPED, tmp_path / "bundle")
    outcome = cli("export", "--format", "tflite", "--out", bundle)
    assert outcome.status == 2, outcome.err
    assert "already holds" in outcome.err
    assert (bundle / "manifest.json").read_bytes() == (SHIPPED / "manifest.json").read_bytes()
