"""The optional parts of ecgedge, and what to say when one is not installed."""

from importlib.util import find_spec

from ecgedge.errors import InputError

_MODULES = {
    "train": ("torch", "sklearn"),
    "study": ("torch", "sklearn", "optuna", "tsfresh", "xgboost", "lightgbm"),
    "batch": ("distributed", "pyarrow"),
    "firmware": ("ziglang", "unicorn", "elftools"),
}


def require(extra: str, use: str) -> None:
    if missing := [name for name in _MODULES[extra] if find_spec(name) is None]:
        raise InputError(f'{use} needs {missing[0]}. In the ecgedge folder, run: pip install ".[{extra}]"')
