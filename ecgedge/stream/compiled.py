"""Stages are plain loops, which Numba compiles from their type annotations.

A stage's entry point is `@compiled`, and whatever it calls is a `@helper`. Helpers can be called from Python too.
Numba is imported only when a stage first runs, so reading a stage's constants costs nothing.
It cannot compile `a if b else c` inside a long list of keywords, so features multiply by their condition.
"""

import threading
import zlib
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Annotated, Any, cast, get_args, get_type_hints

import numpy as np

# Contiguous arrays, by their type and their number of axes.
Floats = Annotated[np.ndarray, np.float64, 1]
FloatRows = Annotated[np.ndarray, np.float64, 2]
Ints = Annotated[np.ndarray, np.int64, 1]
Int16s = Annotated[np.ndarray, np.int16, 1]
Int16Rows = Annotated[np.ndarray, np.int16, 2]
Int32Rows = Annotated[np.ndarray, np.int32, 2]
Int8Rows = Annotated[np.ndarray, np.int8, 2]
Bytes = Annotated[np.ndarray, np.uint8, 1]
Bools = Annotated[np.ndarray, np.bool_, 1]

_entry_points: list[Callable[..., Any]] = []
_unregistered_helpers: list[Callable[..., Any]] = []
_lock = threading.Lock()


def struct(**fields: Any) -> np.dtype:
    """Compiled code reads its fields as attributes, as C does."""
    return np.dtype(list(fields.items()), align=True)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    _unregistered_helpers.append(function)
    return function


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    _entry_points.append(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return _machine_code(function)(*arguments)

    return cast(Function, call)


def compile_stages(announce: Callable[[], object] | None = None) -> None:
    """All at once, so that a live stream never waits in the middle. `announce` is called if no cache has them."""
    for function in _entry_points:
        if _machine_code(function).stats.cache_misses and announce:
            announce()
            announce = None


@cache
def _machine_code(function: Callable[..., Any]) -> Any:
    import numba
    from numba.extending import register_jitable

    hints = get_type_hints(function, include_extras=True)
    # With a signature, an argument of another type is an error, and not a reason to compile again.
    signature = tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")
    with _lock:
        while _unregistered_helpers:
            register_jitable(error_model="numpy")(_unregistered_helpers.pop())
        # Numba names a cache after its function, and would not notice a change to another file's constant or helper.
        function.__qualname__ = f"{function.__name__}_{_sources_checksum():08x}"
        try:
            return numba.njit(signature, cache=True, error_model="numpy")(function)
        except (RuntimeError, OSError):  # it found no folder that it may write to, or the disk is full
            return numba.njit(signature, error_model="numpy")(function)


def _numba_type(hint: Any) -> Any:
    import numba

    if described := get_args(hint):
        _, dtype, axes = described
        element = numba.from_dtype(np.dtype(dtype))
        return numba.types.Array(element, axes, "C") if axes else element
    if issubclass(hint, tuple):
        fields = get_type_hints(hint, include_extras=True).values()
        return numba.types.BaseTuple.from_types([_numba_type(each) for each in fields], hint)
    return numba.typeof(hint())


@cache
def _sources_checksum() -> int:
    stream = Path(__file__).parent
    paths = [*sorted(stream.rglob("*.py")), stream.with_name("labels.py"), stream.with_name("graph") / "logits.py"]
    return zlib.crc32(b"".join(path.read_bytes() for path in paths))
