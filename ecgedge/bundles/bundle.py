"""A bundle: a folder with a manifest, plain arrays and the runtimes' model files.

A checkpoint is a bundle that has not been quantized yet, so it holds only the manifest and float weights.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from ecgedge.bundles.compatibility import graph_problem, manifest_problem
from ecgedge.bundles.layout import GRAPHS, MANIFEST, MODEL_GRAPHS, SHIPPED, Files
from ecgedge.bundles.migrate import current_files
from ecgedge.errors import InputError
from ecgedge.files import write_bytes
from ecgedge.graph import Graph
from ecgedge.runtime.models import ModelEntry
from ecgedge.runtime.studied import not_an_edge_model, read_studied


class Manifest(msgspec.Struct):
    format: int
    pipeline: dict[str, Any]
    models: dict[str, ModelEntry]


@dataclass(frozen=True)
class Bundle:
    files: Files
    manifest: Manifest

    @classmethod
    def open(cls, folder: str | Path | None = None) -> "Bundle":
        """In the current format, whichever release wrote it. One made for other stages than these is refused."""
        folder = SHIPPED if folder is None else Path(folder)
        if not (folder / MANIFEST).is_file() and (studied := read_studied(folder)):
            raise not_an_edge_model(folder, studied)
        files = current_files(folder)
        try:
            manifest = msgspec.json.decode(files.read(MANIFEST), type=Manifest)
        except msgspec.DecodeError as error:
            raise InputError(f"{folder / MANIFEST} is not a bundle's manifest: {error}") from error
        if manifest.models.keys() != MODEL_GRAPHS.keys():
            raise InputError(f"{folder / MANIFEST} must list the models {', '.join(MODEL_GRAPHS)}.")
        _refuse(folder, manifest_problem(manifest.pipeline, manifest.models))
        return cls(files, manifest)

    @property
    def folder(self) -> Path:
        return self.files.folder

    @property
    def credits(self) -> list[str]:
        return [credit for entry in self.manifest.models.values() for credit in entry.credits]

    def save_manifest(self) -> None:
        write_bytes(self.folder / MANIFEST, msgspec.json.format(msgspec.json.encode(self.manifest)) + b"\n")

    def graph(self, name: str) -> Graph:
        return self.files.graph(name)

    def graphs(self) -> dict[str, Graph]:
        graphs = {name: self.graph(name) for name in GRAPHS}
        _refuse(self.folder, graph_problem(graphs, self.manifest.models))
        return graphs


def _refuse(folder: Path, problem: str | None) -> None:
    if problem:
        raise InputError(
            f"{folder} was made for another pipeline: {problem}. Use the ecgedge that made it, or train it again."
        )
