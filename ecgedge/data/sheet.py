"""A CSV table as people save it: any usual separator, any letter case, a title above it, empty rows."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, cast, get_args

from dateutil.parser import parse

from ecgedge.data.record import Split
from ecgedge.data.splits import hashed_split
from ecgedge.errors import InputError
from ecgedge.io.source import Source

NOTHING = ("", "none", "na", "n/a", "nan", "null", "#n/a", "-")
_ALIASES = dict.fromkeys(("patient_id", "personid", "person_id"), "patient") | {"gender": "sex"}
_YEAR_FIRST, _YEAR_LAST = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d"), re.compile(r"(\d\d?)([-/.])(\d\d?)\2\d{4}")
_SPLIT_NAMES = {"training": "train", "val": "validation", "valid": "validation"}


class _Cells(dict[str, str]):
    """Empty for a column that the table lacks. One that it has twice is an error, but only if it is read."""

    def __init__(self, names: Sequence[str], cells: Sequence[str], repeated: Collection[str], path: Path) -> None:
        super().__init__((name, cell) for name, cell in zip(names, cells, strict=False) if name not in repeated)
        self._repeated, self._path = repeated, path

    def __missing__(self, name: str) -> str:
        if name in self._repeated:
            raise InputError(f"{self._path} has two columns for {name}.")
        return ""


class Row(NamedTuple):
    line: int
    cells: _Cells


class Sheet:
    """Every table has a column `patient`. Cells beyond the header join the last column, if that is `spill`."""

    def __init__(self, path: Path, required: Sequence[str], aliases: Mapping[str, str], spill: str = "") -> None:
        self.path, self._aliases = path, _ALIASES | dict(aliases)
        try:
            lines = io.StringIO(Source.of(path).text()).readlines()
            first, self._separator, self.names = self._header(lines, required)
            self.rows = list(self._rows(lines, first + 1, spill))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. docs/own-data.md describes this table.") from error
        except csv.Error as error:
            raise InputError(f"{path} is not a CSV table: {error}.") from error
        if not self.rows:
            raise InputError(f"{path} has a header but no rows.")
        self.has_splits = any(row.cells["split"] for row in self.rows)

    def error(self, row: Row, reason: str) -> InputError:
        return InputError(f"{self.path}, line {row.line}: {reason}")

    def column(self, cell: str) -> str:
        name = re.sub(r"[\W_]+", "_", folded(cell)).strip("_")
        return self._aliases.get(name, name)

    def splits(self) -> dict[str, Split]:
        """By patient."""
        found: dict[str, Split] = {}
        for row in self.rows:
            patient, given = row.cells["patient"], row.cells["split"].lower()
            split = _SPLIT_NAMES.get(given, given) if self.has_splits else hashed_split(patient, 5, 5)
            if split not in get_args(Split):
                raise self.error(row, "its split must be train, validation or test.")
            if found.setdefault(patient, cast(Split, split)) != split:
                raise self.error(row, f"its patient is in both {found[patient]} and {split}, which would leak.")
        return found

    def number(self, row: Row, name: str) -> float | None:
        text = folded(row.cells[name]).removesuffix("%").replace("−", "-").strip()
        if text in NOTHING:
            return None
        if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
            raise self.error(row, f"its {name}, {text}, may be a thousand or a fraction. Write it without the comma.")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(row, f"its {name} is not a number.")
        return value

    def date(self, row: Row) -> date | None:
        text = row.cells["date"]
        if text.lower() in NOTHING:
            return None
        if (found := _YEAR_LAST.match(text)) and found[2] != "." and self._day_first is None:
            raise self.error(row, f"in {found[0]}, day and month may be either way round. Write it as 2026-03-31.")
        try:
            if (
                found
                or _YEAR_FIRST.match(text)
                or re.search(r"\b\d\d?\W+[a-z]{3,}\W+\d{4}|[a-z]{3}\W+\d\d?\W+\d{4}", text.lower())
            ):
                day_first = bool(found and (found[2] == "." or self._day_first))
                return parse(text, dayfirst=day_first, ignoretz=True).date()
        except (ValueError, OverflowError):
            pass
        raise self.error(row, "its date is not a date with the whole year. Write it as 2026-03-31.")

    @cached_property
    def _day_first(self) -> bool | None:
        """A spreadsheet saves dates in its own order, which shows only where a day is over 12."""
        dates = [found for row in self.rows if (found := _YEAR_LAST.match(row.cells["date"]))]
        first, second = (any(int(found[place]) > 12 for found in dates) for place in (1, 3))
        return first if first != second else None

    def _header(self, lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
        """The first line that names the columns, whatever title lies above it."""
        for number, line in enumerate(lines[:50]):
            for separator in ",;\t|":
                names = [self.column(cell) for cell in next(csv.reader([line], delimiter=separator), [])]
                if set(required) <= set(names):
                    return number, separator, names
        raise InputError(f"{self.path} needs a header line with the columns {', '.join(required)}, as UTF-8 text.")

    def _rows(self, lines: list[str], first: int, spill: str) -> Iterator[Row]:
        names = self.names
        repeated = {name for name, count in Counter(names).items() if name and count > 1}
        reader = csv.reader(lines[first:], delimiter=self._separator, skipinitialspace=True, strict=True)
        for cells in ([cell.strip() for cell in cells] for cells in reader):
            if not any(cells) or (self.column(cells[0]) == names[0] and list(map(self.column, cells)) == names):
                continue
            row = Row(first + reader.line_num, _Cells(names, cells, repeated, self.path))
            if any(extra := cells[len(names) :]):
                if not spill or names[-1] != spill:
                    raise self.error(row, "it has more cells than the header. Put quotes around a cell with a comma.")
                row.cells[spill] = ";".join((row.cells[spill], *extra))
            if not row.cells["patient"]:
                raise self.error(row, "its patient is empty.")
            row.cells["patient"] = folded(row.cells["patient"])
            yield row


def folded(text: str) -> str:
    """One patient typed in two ways would be two, and could leak between splits."""
    return unicodedata.normalize("NFKC", text).casefold()
