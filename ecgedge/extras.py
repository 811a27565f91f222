"""The optional parts of ecgedge, and what to say when one is not installed."""

import json
from importlib.metadata import distribution
from importlib.util import find_spec

from ecgedge.errors import InputError

_MODULES = {
    "train": ("torch", "sklearn"),
    "study": ("torch", "sklearn", "optuna", "tsfresh", "xgboost", "lightgbm"),
    "batch": ("distributed", "pyarrow", "filelock"),
    "firmware": ("ziglang", "unicorn", "elftools"),
}


def require(extra: str, use: str) -> None:
    if missing := [name for name in _MODULES[extra] if find_spec(name) is None]:
        raise InputError(f"{use} needs {missing[0]}. {_install_line(extra)}")


def _install_line(extra: str) -> str:
    """From where this copy came, as pip recorded it (PEP 610)."""
    origin = json.loads(distribution("ecgedge").read_text("direct_url.json") or "{}")
    if "dir_info" in origin or "url" not in origin:
        return f'In the ecgedge folder, run: pip install ".[{extra}]"'
    url, vcs = origin["url"], origin.get("vcs_info")
    source = f"{vcs['vcs']}+{url}@{vcs['commit_id']}" if vcs else url
    return f'Run: pip install "ecgedge[{extra}] @ {source}"'
