"""A table of ECG measurements with a two-class label, and no recordings."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ecgedge.data.record import Record, Split, age_of, sex_of
from ecgedge.data.sheet import NOTHING, Row, Sheet, folded
from ecgedge.errors import InputError
from ecgedge.stream.summary.waves import INTERVALS

MEASUREMENTS_NAME = "measurements.csv"
_ALIASES = {
    name.replace("_ms", kind + unit): name
    for name in INTERVALS
    for kind in ("", "_interval", "_duration")
    for unit in ("", "_ms", "_s")
}
_NEVER_INPUTS = re.compile(r"(^|_)(patient|split|file|id|name|date|birth|dob|unnamed|index)(_|$)|date$|^$")
_CLASSES = dict.fromkeys(("1", "1.0", "yes", "y", "true"), True) | dict.fromkeys(
    ("0", "0.0", "no", "n", "false"), False
)
_LONGEST_INTERVAL_S = 5


class Measurements(NamedTuple):
    columns: list[str]
    values: np.ndarray  # [row, column], NaN where empty
    records: list[tuple[Record, Split]]  # without a signal


def read_measurements(path: Path, label: str, columns: Sequence[str]) -> Measurements:
    """Without `columns`, every column that is not the label, an id, a name, a date or only words."""
    sheet = Sheet(path, ("patient", label), _ALIASES)
    chosen = list(dict.fromkeys(map(sheet.column, columns))) or [
        name for name in sheet.names if name != label and not _NEVER_INPUTS.search(name) and _has_numbers(sheet, name)
    ]
    if not chosen or label in chosen:
        raise InputError(f"{path} needs columns of measurements apart from {label}.")
    if missing := [name for name in chosen if name not in sheet.names]:
        raise InputError(f"{path} has no column {missing[0]}.")
    rows, splits = [row for row in sheet.rows if folded(row.cells[label]) not in NOTHING], sheet.splits()
    try:
        values = np.array([[_value(sheet, row, name) for name in chosen] for row in rows], np.float32)
    except InputError as error:
        raise InputError(f"{error} If that column is no measurement, list the others with --columns.") from error
    for name, column in zip(chosen, values.T, strict=False):
        if name in INTERVALS and not (column > _LONGEST_INTERVAL_S).any():
            column *= 1000
        elif name in INTERVALS and (small := (column > 0) & (column < _LONGEST_INTERVAL_S)).any():
            raise sheet.error(rows[small.argmax()], f"its {name} looks like seconds, but others are milliseconds.")
    return Measurements(chosen, values, [(_record(sheet, row, label), splits[row.cells["patient"]]) for row in rows])


def _has_numbers(sheet: Sheet, name: str) -> bool:
    return name == "sex" or any(re.fullmatch(r"[-+−]?[\d.,]+", row.cells[name]) for row in sheet.rows)


def _value(sheet: Sheet, row: Row, name: str) -> float | None:
    if name == "sex" and (sex := sex_of(row.cells[name])):
        return float(sex == "female")
    return sheet.number(row, name)


def _record(sheet: Sheet, row: Row, label: str) -> Record:
    cells = row.cells
    if (present := _CLASSES.get(folded(cells[label]))) is None:
        raise sheet.error(row, f"its {label} must be 1 or 0, yes or no, or empty.")
    return Record(
        f"line {row.line}",
        np.empty((1, 0), np.float32),
        1.0,
        findings={label: present},
        patient=cells["patient"],
        sex=sex_of(cells["sex"]),
        age_years=age_of(cells["age"]),
    )
