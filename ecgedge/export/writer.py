"""Export a bundle: model files, a manifest and test vectors, all checked before they appear."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ecgedge.errors import InputError
from ecgedge.export.onnx import to_onnx
from ecgedge.export.tflite import to_tflite
from ecgedge.export.vectors import trace
from ecgedge.export.verify import TOLERANCE_STEPS, verify
from ecgedge.files import new_folder, read_arrays, require_unused
from ecgedge.runtime.backends import BACKENDS
from ecgedge.runtime.bundle import FORMAT, GRAPHS, MODEL_GRAPHS, Bundle, arrays_name
from ecgedge.runtime.graph import Graph, Port
from ecgedge.runtime.reference import run_reference
from ecgedge.stream.spec import lookup_tables

WRITERS = {"tflite": to_tflite, "onnx": to_onnx}
_RUNNERS = dict(BACKENDS.values())
_MANIFEST, _VECTORS, _GUIDE = "manifest.json", "vectors.json", "pipeline.md"


def write_model(bundle: Bundle, name: str, graph: Graph, file_format: str, folder: Path) -> dict[str, Any]:
    """Write one graph, reload it and check it. Return what the manifest says of it."""
    path = folder / f"{name}.{file_format}"
    path.write_bytes(WRITERS[file_format](graph))
    content = path.read_bytes()
    vectors = read_arrays(bundle.folder / arrays_name(name, "vectors"))
    inputs = [vectors[port.name] for port in graph.inputs()]
    return {
        "file": path.name,
        "bytes": len(content),
        "sha256": hashlib.sha256(content).hexdigest(),
        "macs": graph.macs,
        "steps_from_trained": verify(path, _RUNNERS[file_format](content), graph, inputs, vectors["trained"]),
        "inputs": [_describe(port) for port in graph.inputs()],
        "outputs": [_describe(port) for port in graph.outputs()],
    } | ({"warmup_s": graph.warmup_steps} if graph.streaming else {})


def export(model: str | Path | None, file_format: str, out: str | Path) -> dict[str, Any]:
    """Write a bundle's int8 models to the folder `out`, and return the manifest."""
    if file_format not in WRITERS:
        raise InputError(f"There is no format {file_format!r}. Choose {' or '.join(WRITERS)}.")
    bundle = Bundle.open(model)
    graphs = bundle.graphs()
    if not _is_export(Path(out)):  # an earlier export may be replaced, but nobody else's files
        for name in (_MANIFEST, _VECTORS, _GUIDE, *(f"{name}.{file_format}" for name in GRAPHS)):
            require_unused(Path(out), name)
    with new_folder(Path(out)) as folder:
        models = {name: write_model(bundle, name, graphs[name], file_format, folder) for name in GRAPHS}
        for name, labels in bundle.labels.items():
            models[MODEL_GRAPHS[name][-1]]["labels"] = labels
        manifest = {
            "export_format": FORMAT,
            "file_format": file_format,
            "layout": "[batch, 1, length, channels]; real = scale * (int8 - zero_point)",
            "models": models,
            "guide": _GUIDE,
            "pipeline": bundle.manifest.pipeline,
            "tables": lookup_tables(),
            "credits": sorted({credit for entry in bundle.manifest.models.values() for credit in entry.credits}),
            "vectors": {"file": _VECTORS, "exact_on": "TFLite Micro", "tolerance_steps": TOLERANCE_STEPS},
        }
        inputs, stages = trace(graphs, bundle.labels)
        vectors = {"models": {name: _calls(graphs[name], inputs[name]) for name in GRAPHS}, "stream": stages}
        (folder / _MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
        (folder / _VECTORS).write_bytes(msgspec.json.encode(vectors) + b"\n")
        (folder / _GUIDE).write_bytes(Path(__file__).with_name(_GUIDE).read_bytes())
    return manifest


def _is_export(folder: Path) -> bool:
    try:
        return "export_format" in msgspec.json.decode((folder / _MANIFEST).read_bytes(), type=dict)
    except (OSError, msgspec.DecodeError):
        return False


def _describe(port: Port) -> dict[str, Any]:
    return {"name": port.name, "shape": port.shape(), "dtype": "int8", **port.quantization._asdict()}


def _calls(graph: Graph, inputs: Sequence[np.ndarray]) -> list[dict[str, Any]]:
    """Calls at the file's own shapes, so that a runtime that cannot resize can replay them."""
    calls, state = [], graph.initial_state()
    signals = inputs[0].reshape(-1, *graph.inputs()[0].shape())
    for index, signal in enumerate(signals):
        given = [signal, *(state if graph.streaming else (array[index : index + 1] for array in inputs[1:]))]
        outputs = run_reference(graph, given)
        state = outputs[1:]
        calls.append({"inputs": _flat(graph.inputs(), given), "outputs": _flat(graph.outputs(), outputs)})
    return calls


def _flat(ports: Sequence[Port], arrays: Sequence[np.ndarray]) -> dict[str, list[int]]:
    return {port.name: array.ravel().tolist() for port, array in zip(ports, arrays, strict=True)}
