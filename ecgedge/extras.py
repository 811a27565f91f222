"""Importing large libraries: quickly, and with the install line where an optional one is missing."""

import gc
import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import distributions
from importlib.util import find_spec

from ecgedge.errors import InputError

# For each need, the extra that meets it and the modules that show it.
_NEEDS = {
    "torch": ("train", ("torch",)),
    "train": ("train", ("torch", "sklearn")),
    "study": ("study", ("torch", "sklearn", "optuna", "tsfresh", "xgboost", "lightgbm")),
    "batch": ("batch", ("distributed", "pyarrow", "filelock")),
    "firmware": ("firmware", ("ziglang", "unicorn", "elftools")),
}


def require(need: str, use: str) -> None:
    extra, modules = _NEEDS[need]
    if missing := [name for name in modules if find_spec(name) is None]:
        raise InputError(f"{use} needs {missing[0]}. {_install_line(extra)}")


def _install_line(extra: str) -> str:
    """From where this copy came, as pip recorded it (PEP 610)."""
    recorded = (each.read_text("direct_url.json") for each in distributions(name="ecgedge"))
    origin = json.loads(next(recorded, None) or "{}")
    if "dir_info" in origin or "url" not in origin:
        return f'In the ecgedge folder, run: pip install ".[{extra}]"'
    url, vcs = origin["url"], origin.get("vcs_info")
    # An older pip takes a repository's address for a path unless it has a host.
    source = f"{vcs['vcs']}+{url.replace('file:///', 'file://localhost/')}@{vcs['commit_id']}" if vcs else url
    return f'Run: pip install "ecgedge[{extra}] @ {source}"'


@contextmanager
def without_collection() -> Iterator[None]:
    """Modules are never garbage, yet collecting among them takes a quarter of a short run."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def heavy_imports() -> Iterator[None]:
    """For a process of ecgedge's own: what is imported is never looked at for garbage again."""
    with without_collection():
        yield
        gc.freeze()
