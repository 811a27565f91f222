"""Shared by the formats that hold whole recordings in a JSON document or in a CSV cell."""

import io
import re
import warnings
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from ecgedge.errors import InputError
from ecgedge.io.recording import in_memory
from ecgedge.io.source import Source
from ecgedge.io.words import words_of


def starts_json(source: Source) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', "".join(line[:200] for line in source.head_lines[:10])))


def decode_json(source: Source, schema: Any) -> Any:
    try:
        return msgspec.json.decode(source.text(), type=schema, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"its JSON is not laid out as this export should be: {error}") from error
    except msgspec.DecodeError as error:
        raise InputError(f"its JSON is cut off or damaged ({error}). Export it again") from error


@lru_cache(maxsize=256)  # each reader asks about the same cells, and so does each file of a cohort
def _key(name: str) -> str:
    return "".join(words_of(name))


def header_line(source: Source, *names: str) -> int | None:
    """The number of the line that has all these columns, named in lower case with nothing between words."""
    for number, line in enumerate(source.head_lines[:20]):
        if set(names) <= {_key(cell) for cell in re.split(r"[,;\t|]", line[:2000])}:
            return number
    return None


def rows_by_name(source: Source, *names: str) -> list[dict[str, str]]:
    """The rows under the header that has these columns."""
    import pandas as pd  # the csv module caps a cell's size, and lifting that affects the whole process

    first = header_line(source, *names) or 0
    separator = max(",;\t|", key=source.head_lines[first].count)
    file = io.StringIO(source.text().split("\n", first)[-1])
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):  # it would drop cells
            frame = pd.read_csv(file, sep=separator, dtype=str, na_filter=False, skipinitialspace=True, index_col=False)
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise InputError("it is cut off, or its rows do not match its header. Export it again") from error
    rows = [{_key(name): cell.strip() for name, cell in row.items()} for row in frame.to_dict("records")]
    return [row for row in rows if any(row.values())]


def listed_numbers(text: str) -> Iterator[np.ndarray]:
    """Blocks from a cell such as `-106,-132` or `[-329 -360]`."""
    if text.startswith("[") and not text.endswith("]"):
        raise InputError("its list of samples is cut off. Export it again")
    try:
        return in_memory(np.array(re.sub(r"[\[\],;]", " ", text).split(), float))()
    except ValueError as error:
        raise InputError("its list of samples has something that is not a number. Export it again") from error
