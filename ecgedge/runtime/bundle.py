"""A bundle: a folder with a manifest, plain arrays and the runtimes' model files.

A checkpoint is a bundle that has not been quantized yet, so it holds only the manifest and float weights.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from ecgedge.errors import InputError
from ecgedge.files import write_bytes
from ecgedge.runtime.backends import Model, check_backend, load_runner
from ecgedge.runtime.graph import Graph
from ecgedge.runtime.layout import MANIFEST, MODEL_GRAPHS, OPTIONAL, SHIPPED, read_graph
from ecgedge.runtime.studied import ONNX, IntervalModel, not_an_edge_model, read_studied

FORMAT = 2  # format 1 has no referee, no findings and fewer features


class Measurement(msgspec.Struct):
    stage: str
    score: float
    weight_bytes: int
    macs_per_signal_second: int
    latency_us_per_signal_minute: float


class Finding(msgspec.Struct):
    """An output of the window model, after those of its labels."""

    name: str
    assessed: bool = True  # if not, the stream says nothing of it
    threshold: float | None = None  # it is flagged above this probability


class ModelEntry(msgspec.Struct):
    labels: tuple[str, ...]
    seed: int
    recipe: dict[str, Any]
    credits: list[str] = []
    score_name: str = ""
    measurements: list[Measurement] = []
    findings: list[Finding] = []

    @property
    def assessed(self) -> dict[int, Finding]:
        """By their index among the outputs."""
        return {index: each for index, each in enumerate(self.findings, len(self.labels)) if each.assessed}


class Manifest(msgspec.Struct):
    format: int
    pipeline: dict[str, Any]
    models: dict[str, ModelEntry]


class _Versioned(msgspec.Struct):
    format: int


@dataclass(frozen=True)
class Models:
    """A bundle, ready to run. Any number of streams and threads can share it."""

    graphs: Mapping[str, Model]
    entries: Mapping[str, ModelEntry]
    on_intervals: IntervalModel | None = None


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: str | Path | None = None) -> "Bundle":
        folder = SHIPPED if folder is None else Path(folder)
        try:
            text = (folder / MANIFEST).read_bytes()
            version = msgspec.json.decode(text, type=_Versioned).format
            if not 1 <= version <= FORMAT:
                raise InputError(
                    f"{folder} has bundle format {version}; this ecgedge reads up to {FORMAT}. Upgrade it."
                )
            manifest = msgspec.json.decode(text, type=Manifest)
        except OSError as error:
            if studied := read_studied(folder):
                raise not_an_edge_model(folder, studied) from error
            raise InputError(
                f"{folder} is not a bundle: it has no {MANIFEST}. Name a folder that `ecgedge train` wrote."
            ) from error
        except msgspec.DecodeError as error:
            raise InputError(f"{folder / MANIFEST} is not a bundle's manifest: {error}") from error
        if not MODEL_GRAPHS.keys() - OPTIONAL <= manifest.models.keys() <= MODEL_GRAPHS.keys():
            raise InputError(f"{folder / MANIFEST} must list the models {', '.join(MODEL_GRAPHS)}.")
        return cls(folder, manifest)

    @property
    def credits(self) -> list[str]:
        return [credit for entry in self.manifest.models.values() for credit in entry.credits]

    def save_manifest(self) -> None:
        write_bytes(self.folder / MANIFEST, msgspec.json.format(msgspec.json.encode(self.manifest)) + b"\n")

    def graph(self, name: str) -> Graph:
        return read_graph(self.folder, name)

    def graphs(self) -> Mapping[str, Graph]:
        names = (names for model, names in MODEL_GRAPHS.items() if model in self.manifest.models)
        return {name: self.graph(name) for name in chain(*names)}


def load_models(model: str | Path | Models | None = None, backend: str = "litert", device: str = "cpu") -> Models:
    """A bundle's models on a backend. They are cached until the bundle is rewritten."""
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
        name: Model(graph, load_runner(folder, name, graph, backend, device)) for name, graph in bundle.graphs().items()
    }
    return Models(graphs, bundle.manifest.models)
