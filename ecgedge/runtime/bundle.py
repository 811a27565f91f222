"""A bundle: a folder with a manifest, plain arrays and the runtimes' model files.

A checkpoint is a bundle that has not been quantized yet, so it holds only the manifest and float weights.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from ecgedge.errors import InputError
from ecgedge.files import read_arrays, write_bytes
from ecgedge.runtime.backends import Models, backend_named
from ecgedge.runtime.graph import Graph

FORMAT = 1
SHIPPED = Path(__file__).parent.parent / "bundle"
MANIFEST = "manifest.json"
MODEL_GRAPHS = {"detector": ("detector",), "classifier": ("classifier",), "window": ("trunk", "head")}
GRAPHS = tuple(graph for graphs in MODEL_GRAPHS.values() for graph in graphs)


class Measurement(msgspec.Struct):
    stage: str
    score: float
    weight_bytes: int
    macs_per_signal_second: int
    latency_us_per_signal_minute: float


class ModelEntry(msgspec.Struct):
    labels: tuple[str, ...]
    seed: int
    recipe: dict[str, Any]
    credits: list[str] = []
    score_name: str = ""
    measurements: list[Measurement] = []


class Manifest(msgspec.Struct):
    format: int
    pipeline: dict[str, Any]
    models: dict[str, ModelEntry]


class _Versioned(msgspec.Struct):
    format: int


def arrays_name(owner: str, kind: str) -> str:
    return f"{owner}.{kind}.npz"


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
            if version != FORMAT:
                raise InputError(f"{folder} has bundle format {version}; this ecgedge reads {FORMAT}. Upgrade it.")
            manifest = msgspec.json.decode(text, type=Manifest)
        except OSError as error:
            raise InputError(
                f"{folder} is not a bundle: it has no {MANIFEST}. Name a folder that `ecgedge train` wrote."
            ) from error
        except msgspec.DecodeError as error:
            raise InputError(f"{folder / MANIFEST} is not a bundle's manifest: {error}") from error
        if manifest.models.keys() != MODEL_GRAPHS.keys():
            raise InputError(f"{folder / MANIFEST} must list the models {', '.join(MODEL_GRAPHS)}.")
        return cls(folder, manifest)

    def save_manifest(self) -> None:
        write_bytes(self.folder / MANIFEST, msgspec.json.format(msgspec.json.encode(self.manifest)) + b"\n")

    @property
    def labels(self) -> dict[str, tuple[str, ...]]:
        return {name: entry.labels for name, entry in self.manifest.models.items()}

    def graph(self, name: str) -> Graph:
        path = self.folder / arrays_name(name, "int8")
        if not path.exists():
            raise InputError(f"{self.folder} has no int8 {name}. If it is a checkpoint, run `ecgedge quantize` on it.")
        arrays = read_arrays(path)
        try:
            return Graph.from_arrays(arrays)
        except (KeyError, ValueError, TypeError) as error:
            raise InputError(f"{path} is not an int8 graph: {error!r}") from error

    def graphs(self) -> Mapping[str, Graph]:
        return {name: self.graph(name) for name in GRAPHS}


def load_models(model: str | Path | None = None, backend: str = "litert") -> Models:
    """A bundle's models on a backend. They are cached until the bundle is rewritten."""
    folder = SHIPPED if model is None else Path(model).absolute()
    manifest = folder / MANIFEST
    return _load(folder, backend, manifest.stat().st_mtime_ns if manifest.is_file() else 0)


@lru_cache(maxsize=8)
def _load(folder: Path, backend: str, _modified_ns: int) -> Models:
    file_format, runner = backend_named(backend)
    bundle = Bundle.open(folder)
    graphs = bundle.graphs()
    runners = {}
    for name in GRAPHS:
        path = folder / f"{name}.{file_format}"
        try:
            runners[name] = runner(path.read_bytes())
        except ImportError:
            raise
        except Exception as error:  # each runtime has its own exception types
            raise InputError(f"{path} is missing or damaged: {error}") from error
    return Models(**runners, graphs=graphs, labels=bundle.labels)
