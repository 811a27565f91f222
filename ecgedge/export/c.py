"""`export --format c`: the library, an example with its CMake file, and the TFLite files as arrays."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from ecgedge.bundles.bundle import Bundle
from ecgedge.export.folder import publish
from ecgedge.export.tflite_arrays import tflite_files
from ecgedge.export.writer import checked_models
from firmware_sim.library import library_files, source, with_prefix
from firmware_sim.sensor import Sensor


def export(model: Path | None, out: Path, sensor: Sensor, prefix: str) -> dict[str, Any]:
    """The graphs are checked against the trained models, as in every export. No compiler is needed."""
    bundle = Bundle.open(model)
    graphs = bundle.graphs()
    contents, models = checked_models(bundle, graphs, "tflite")
    texts = library_files(bundle, graphs, sensor) | tflite_files(graphs, contents)
    texts |= {"CMakeLists.txt": source("CMakeLists.txt"), "ecgedge_example.c": source("example.c")}
    files = {name: text.encode() for name, text in with_prefix(texts, prefix).items()}
    for name, about in models.items():
        about["file"] = f"{prefix}_{name}_tflite"
    return publish(
        out, bundle.credits, files, {"file_format": "c", "prefix": prefix, "sensor": asdict(sensor), "models": models}
    )
