"""Where a bundle keeps what. This needs numpy alone, so that models can be timed on a bare machine."""

from pathlib import Path

from ecgedge.errors import InputError
from ecgedge.files import read_arrays
from ecgedge.runtime.graph import Graph

SHIPPED = Path(__file__).parent.parent / "bundle"
MANIFEST = "manifest.json"
MODEL_GRAPHS = {
    "detector": ("detector",),
    "referee": ("referee",),
    "classifier": ("classifier",),
    "window": ("trunk", "head"),
}
OPTIONAL = {"referee"}


def arrays_name(owner: str, kind: str) -> str:
    return f"{owner}.{kind}.npz"


def read_graph(folder: Path, name: str) -> Graph:
    path = folder / arrays_name(name, "int8")
    if not path.exists():
        raise InputError(f"{folder} has no int8 {name}. If it is a checkpoint, run `ecgedge quantize` on it.")
    arrays = read_arrays(path)
    try:
        return Graph.from_arrays(arrays)
    except (KeyError, ValueError, TypeError) as error:
        raise InputError(f"{path} is not an int8 graph: {error!r}") from error
