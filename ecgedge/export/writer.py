"""Export a bundle: model files, a manifest and test vectors, all checked before they appear."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ecgedge.bundles.bundle import Bundle
from ecgedge.bundles.layout import MODEL_GRAPHS
from ecgedge.errors import InputError
from ecgedge.export.folder import GUIDE, VECTORS, checksum, publish
from ecgedge.export.vectors import trial
from ecgedge.export.verify import TOLERANCE_STEPS, verify
from ecgedge.graph import Graph, TensorInfo
from ecgedge.graph.reference import run_reference
from ecgedge.labels import FINDINGS
from ecgedge.runtime.backends import FILE_RUNNERS, model_file
from ecgedge.stream.spec import lookup_tables


def checked_models(
    bundle: Bundle, graphs: Mapping[str, Graph], file_format: str
) -> tuple[dict[str, bytes], dict[str, dict[str, Any]]]:
    """Each graph's file, loaded again and checked, and what a manifest says of it."""
    contents, models = {}, {}
    for name, graph in graphs.items():
        file, vectors = f"{name}.{file_format}", bundle.files.arrays(name, "vectors")
        content = contents[name] = model_file(graph, file_format)
        inputs = [vectors[port.name] for port in graph.inputs()]
        models[name] = {
            "file": file,
            "bytes": len(content),
            "sha256": checksum(content),
            "macs": graph.macs,
            "steps_from_trained": verify(file, FILE_RUNNERS[file_format](content), graph, inputs, vectors["trained"]),
            "inputs": [_describe(port) for port in graph.inputs()],
            "outputs": [_describe(port) for port in graph.outputs()],
        } | ({"warmup_s": graph.warmup_steps} if graph.streaming else {})
    for name, entry in bundle.manifest.models.items():
        if last := models.get(MODEL_GRAPHS[name][-1]):
            last |= {"labels": entry.labels} | (
                {"findings": msgspec.to_builtins(entry.findings)} if entry.findings else {}
            )
    return contents, models


def export(model: str | Path | None, file_format: str, out: str | Path) -> dict[str, Any]:
    """Write a bundle's int8 models to the folder `out`, and return the manifest."""
    if file_format not in FILE_RUNNERS:
        raise InputError(f"There is no format {file_format!r}. Choose {', '.join(FILE_RUNNERS)} or c.")
    bundle = Bundle.open(model)
    graphs = bundle.graphs()
    contents, models = checked_models(bundle, graphs, file_format)
    inputs, stages = trial(graphs, bundle.manifest.models)
    vectors = {"models": {name: _calls(graphs[name], inputs[name]) for name in graphs}, "stream": stages}
    files = {models[name]["file"]: content for name, content in contents.items()}
    files |= {VECTORS: msgspec.json.encode(vectors) + b"\n", GUIDE: Path(__file__).with_name(GUIDE).read_bytes()}
    pipeline = bundle.manifest.pipeline
    decision = pipeline["decision"] | {"rhythm_findings": [code for code, each in FINDINGS.items() if each.of_rhythm]}
    about = {
        "file_format": file_format,
        "layout": "[batch, 1, length, channels]; real = scale * (int8 - zero_point)",
        "models": models,
        "guide": GUIDE,
        "pipeline": pipeline | {"decision": decision},
        "tables": lookup_tables(),
        "vectors": {"file": VECTORS, "exact_on": "TFLite Micro", "tolerance_steps": TOLERANCE_STEPS},
    }
    return publish(Path(out), bundle.credits, files, about)


def _describe(port: TensorInfo) -> dict[str, Any]:
    return {"name": port.name, "shape": port.shape(), "dtype": "int8", **port.quantization._asdict()}


def _calls(graph: Graph, inputs: Sequence[np.ndarray]) -> list[dict[str, Any]]:
    """Calls at the file's own shapes, so that a runtime that cannot resize can replay them."""
    calls, state = [], graph.initial_state()
    steps = (array.reshape(-1, *port.shape()) for array, port in zip(inputs, graph.given, strict=False))
    for step in zip(*steps, strict=True):
        given = [*step, *state]
        outputs = run_reference(graph, given)
        state = outputs[1:]
        calls.append({"inputs": _flat(graph.inputs(), given), "outputs": _flat(graph.outputs(), outputs)})
    return calls


def _flat(ports: Sequence[TensorInfo], arrays: Sequence[np.ndarray]) -> dict[str, list[int]]:
    return {port.name: array.ravel().tolist() for port, array in zip(ports, arrays, strict=True)}
