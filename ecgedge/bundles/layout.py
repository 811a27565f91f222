"""Where a bundle keeps what. This needs numpy alone, so that models can be timed on a bare machine."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ecgedge.errors import InputError
from ecgedge.files import read_arrays
from ecgedge.graph import Graph, storage
from ecgedge.runtime.backends import FILE_FORMATS, Runner, load_file, torch_runner

FORMAT = 3
SHIPPED = Path(__file__).parent.parent / "bundle"
MANIFEST = "manifest.json"
MODEL_GRAPHS = {
    "sentinel": ("sentinel",),
    "detector": ("detector",),
    "referee": ("referee",),
    "classifier": ("classifier",),
    "sequence": ("sequence",),
    "window": ("trunk", "head"),
}
GRAPHS = tuple(name for names in MODEL_GRAPHS.values() for name in names)


def arrays_name(owner: str, kind: str) -> str:
    return f"{owner}.{kind}.npz"


@dataclass(frozen=True)
class Files:
    """A bundle's files by name. Those that a migration replaced are made when read; the folder is left alone."""

    folder: Path
    replaced: Mapping[str, Callable[[], bytes]] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return name in self.replaced or (self.folder / name).is_file()

    def names(self) -> list[str]:
        return sorted({*self.replaced, *(path.name for path in self.folder.iterdir() if path.is_file())})

    def read(self, name: str) -> bytes:
        try:
            return self.replaced[name]() if name in self.replaced else (self.folder / name).read_bytes()
        except OSError as error:
            raise InputError(f"{self.folder / name} is missing or cannot be read: {error.strerror}.") from error

    def arrays(self, owner: str, kind: str) -> dict[str, np.ndarray]:
        name = arrays_name(owner, kind)
        return read_arrays(self.folder / name, self.read(name))

    def graph(self, name: str) -> Graph:
        if arrays_name(name, "int8") not in self:
            raise InputError(f"{self.folder} has no int8 {name}. If it is a checkpoint, run `ecgedge quantize` on it.")
        arrays = self.arrays(name, "int8")
        try:
            return storage.from_arrays(arrays)
        except (LookupError, ValueError, TypeError, ArithmeticError) as error:
            raise InputError(f"{self.folder / arrays_name(name, 'int8')} is not an int8 graph: {error}.") from error

    def runner(self, name: str, graph: Graph, backend: str, device: str) -> Runner:
        if backend == "torch":
            return torch_runner(graph, device)
        file = f"{name}.{FILE_FORMATS[backend]}"
        return load_file(self.folder / file, self.read(file))
