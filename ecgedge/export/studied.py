"""Export a study's network: its int8 ONNX file, and a manifest that says how to feed it."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx

from ecgedge.errors import ExportError
from ecgedge.export.folder import checksum, publish
from ecgedge.runtime.backends import load_file
from ecgedge.runtime.studied import ONNX, Studied, not_an_edge_model


def export_studied(folder: Path, about: Studied, file_format: str, out: Path) -> dict[str, Any]:
    """The study has scored this very file, so it only has to load and run."""
    if file_format != "onnx" or not (folder / ONNX).exists():
        raise not_an_edge_model(folder, about)
    run, content = load_file(folder / ONNX), (folder / ONNX).read_bytes()
    shape = [each.dim_value or 1 for each in onnx.load_from_string(content).graph.input[0].type.tensor_type.shape.dim]
    if run(np.zeros(shape, np.float32))[0].shape != (1, len(about.labels)):
        raise ExportError(f"{folder / ONNX} does not give one probability for each label.")
    described = {key: getattr(about, key) for key in ("labels", "exclusive", "thresholds", "leads")}
    model = {"file": ONNX, "bytes": len(content), "sha256": checksum(content), "input_shape": shape}
    model |= described | {"representation": about.representation or "features", "features": about.inputs}
    return publish(out, about.credits, {ONNX: content}, {"file_format": "onnx", "models": {about.model: model}})
