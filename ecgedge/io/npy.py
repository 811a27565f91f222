"""NumPy `.npy` arrays: one lead, or leads along the shorter axis."""

from collections.abc import Iterator
from functools import partial
from tokenize import TokenError

import numpy as np

from ecgedge.errors import InputError
from ecgedge.io.recording import BLOCK, Stored
from ecgedge.io.source import Source
from ecgedge.io.words import choose_lead


def recognises(source: Source) -> bool:
    return source.path is not None and source.head.startswith(b"\x93NUMPY")


def _leads(source: Source) -> np.ndarray:
    try:
        array = np.atleast_2d(np.load(str(source.path), mmap_mode="r", allow_pickle=False).squeeze())
    except (ValueError, SyntaxError, TokenError) as error:
        raise InputError(f"it is cut off, or holds Python objects and not numbers ({error})") from error
    if array.ndim > 2 or array.dtype.kind not in "fiu":
        raise InputError(f"it holds {array.dtype} of shape {array.shape}, not one recording's samples")
    return array if array.shape[0] <= array.shape[1] else array.T


def read(source: Source, lead: str | None) -> list[Stored]:
    leads, count = _leads(source).shape
    if leads > 64:
        raise InputError(f"it has {leads} rows, which is too many for leads. Save one recording a file")
    row = choose_lead([""] * leads, lead) if leads else 0
    return [Stored(partial(_blocks, source, row, count), None, None, lead=None, expected_samples=count)] * bool(leads)


def _blocks(source: Source, row: int, count: int) -> Iterator[np.ndarray]:
    # Mapped anew for each block, or the pages already read would stay in memory.
    return (np.array(_leads(source)[row, start : start + BLOCK]) for start in range(0, count, BLOCK))
