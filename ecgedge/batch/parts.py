"""A part: the beats of some files as Parquet, with their rows of the summary in its metadata.

One file holds both, so that a run that is killed has either all of a recording or none of it.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
from pyarrow import compute, parquet

_KEY = b"ecgedge"
BEATS = pa.schema(
    {
        "file": pa.string(),
        "recording": pa.int32(),
        "t": pa.float64(),
        "label": pa.string(),
        "confidence": pa.float64(),
        "rr_ms": pa.float64(),
    }
)

Row = dict[str, Any]


class Done(msgspec.Struct):
    file: str
    stamp: str  # of the file, the model and the options
    rows: list[Row]


def encoded(beats: pa.Table, files: Sequence[Done]) -> bytes:
    buffer = pa.BufferOutputStream()
    with parquet.ParquetWriter(buffer, BEATS, store_schema=False) as writer:
        writer.write_table(beats)
        writer.add_key_value_metadata({_KEY: msgspec.json.encode(files)})
    return buffer.getvalue().to_pybytes()


def files_in(path: Path) -> list[Done]:
    """None of a part that is damaged, so that they are done again."""
    try:
        return msgspec.json.decode(parquet.read_metadata(path).metadata[_KEY], type=list[Done])
    except (pa.ArrowInvalid, KeyError, TypeError, msgspec.DecodeError):
        return []


def only(path: Path, files: Sequence[Done]) -> bytes:
    beats = parquet.read_table(path, schema=BEATS)
    return encoded(beats.filter(compute.field("file").isin([each.file for each in files])), files)
