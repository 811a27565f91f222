"""A bundle's models on a backend."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from ecgedge.bundles.bundle import Bundle
from ecgedge.bundles.layout import MANIFEST, SHIPPED
from ecgedge.runtime.backends import LiteRTRunner, Model, check_backend
from ecgedge.runtime.models import Models
from ecgedge.runtime.studied import ONNX, IntervalModel, read_studied


def load_models(model: str | Path | Models | None = None, backend: str = "litert", device: str = "cpu") -> Models:
    """They are cached until the bundle is rewritten."""
    return model if isinstance(model, Models) else _load(*stamp_of(model), backend, device)


def stamp_of(model: str | Path | None) -> tuple[Path, int]:
    """A bundle's folder, and when it was written."""
    manifest = (SHIPPED if model is None else Path(model).absolute()) / MANIFEST
    written = manifest if manifest.is_file() else manifest.with_name(ONNX)
    return manifest.parent, written.stat().st_mtime_ns if written.is_file() else 0


@lru_cache(maxsize=8)
def _load(folder: Path, _modified_ns: int, backend: str, device: str) -> Models:
    check_backend(backend, device)
    studied = read_studied(folder)
    if studied and studied.columns and (folder / ONNX).exists():
        return replace(load_models(None, backend, device), on_intervals=IntervalModel(folder, studied))
    bundle = Bundle.open(folder)
    graphs = {
        name: Model(graph, bundle.files.runner(name, graph, backend, device)) for name, graph in bundle.graphs().items()
    }
    return Models(graphs, bundle.manifest.models)


@cache
def quiet_litert() -> None:
    """LiteRT announces itself once a process, from C++, and has no setting for that: let it do so unheard."""
    # The shipped bundle is missing only while it is being rebuilt.
    with Path(os.devnull).open("wb") as sink, suppress(FileNotFoundError):
        stderr = os.dup(2)
        os.dup2(sink.fileno(), 2)
        try:
            LiteRTRunner((SHIPPED / "referee.tflite").read_bytes())
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
