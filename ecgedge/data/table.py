"""A user's own data: a CSV of file, patient and labels, beside recordings that `read` opens."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import cast, get_args

from ecgedge.data import diagnoses, splits
from ecgedge.data.annotations import annotated
from ecgedge.data.record import RHYTHM_LABELS, Record, Split, age_of, sex_of
from ecgedge.errors import InputError
from ecgedge.io import Recording, read
from ecgedge.io.source import Source
from ecgedge.stream.result import analyze
from ecgedge.stream.units import OPENING_S

DEFAULT_NAME = "labels.csv"
MOST_LABELS = 64
_REQUIRED = ("file", "patient", "labels")
_OPTIONAL = ("split", "sex", "age", "recording", "rate_hz", "unit", "gain", "lead")
_COLUMN_NAMES = {"label": "labels", "filename": "file", "file_name": "file", "patient_id": "patient", "rate": "rate_hz"}
_NOTHING = ("none", "na", "n/a", "nan", "-")
_SPLIT_NAMES = {"training": "train", "val": "validation", "valid": "validation"}
_LABEL_NAMES = {label.lower(): label for label in (*RHYTHM_LABELS, *diagnoses.FINDINGS)} | {
    "afib": "af",
    "atrial_fibrillation": "af",
}


def is_table(name: str) -> bool:
    return name.lower().endswith(".csv")


def table_path(data: Path, name: str) -> Path:
    """`--data` may name the table itself, or its folder."""
    return data if data.is_file() else data / name


@dataclass(frozen=True)
class _Row:
    line: int
    cells: dict[str, str]
    labels: frozenset[str]


class Table:
    """A label that any row has is taken to be absent from the rows without it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._rows = list(self._parse(Source.of(path).text()))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. docs/own-data.md describes this table.") from error
        except csv.Error as error:
            raise InputError(f"{path} is not a CSV table: {error}.") from error
        if not self._rows:
            raise InputError(f"{path} has a header but no rows.")
        self._used = frozenset().union(*(row.labels for row in self._rows))
        if len(self._used) > MOST_LABELS:
            raise InputError(f"{path} has {len(self._used)} different labels; the limit is {MOST_LABELS}.")
        self.has_splits = any(row.cells["split"] for row in self._rows)
        self._splits = self._split_patients()

    @property
    def findings(self) -> list[str]:
        return sorted(self._used - set(RHYTHM_LABELS))

    def records(self, split: Split) -> Iterator[Record]:
        for row in self._rows:
            if self._splits[row.cells["patient"]] == split:
                try:
                    yield self._record(row)
                except InputError as error:
                    # The table has a column for each option that the message may ask for.
                    reason = re.sub(
                        r"--(rate|unit|gain|lead)", lambda flag: f"a column {_column(flag[1])}:", str(error)
                    )
                    raise self._error(row.line, reason) from error

    def _error(self, line: int, reason: str) -> InputError:
        return InputError(f"{self._path}, line {line}: {reason}")

    def _parse(self, text: str) -> Iterator[_Row]:
        lines = io.StringIO(text).readlines()
        first, separator, names = self._header(lines)
        reader = csv.reader(lines[first + 1 :], delimiter=separator, skipinitialspace=True, strict=True)
        for cells in ([cell.strip() for cell in cells] for cells in reader):
            line = first + 1 + reader.line_num
            if not any(cells) or list(map(_column, cells)) == names:
                continue
            extra = cells[len(names) :]
            if any(extra) and names[-1] != "labels":
                raise self._error(line, "it has more cells than the header. Put quotes around a list of labels.")
            row = dict.fromkeys(_REQUIRED + _OPTIONAL, "") | dict(zip(names, cells, strict=False))
            if empty := [name for name in ("file", "patient") if not row[name]]:
                raise self._error(line, f"its {empty[0]} is empty.")
            row["patient"] = _folded(row["patient"])
            yield _Row(line, row, self._labels(line, ";".join((row["labels"], *extra))))

    def _header(self, lines: list[str]) -> tuple[int, str, list[str]]:
        """The first line that names the columns, whatever title lies above it."""
        for number, line in enumerate(lines[:50]):
            for separator in ",;\t|":
                names = [_column(cell) for cell in next(csv.reader([line], delimiter=separator), [])]
                if set(_REQUIRED) <= set(names):
                    if twice := [name for name in _REQUIRED + _OPTIONAL if names.count(name) > 1]:
                        raise self._error(number + 1, f"it has two columns for {twice[0]}.")
                    return number, separator, names
        raise InputError(f"{self._path} needs a header line with the columns {', '.join(_REQUIRED)}, as UTF-8 text.")

    def _labels(self, line: int, cell: str) -> frozenset[str]:
        labels: set[str] = set()
        for part in filter(str.strip, re.split("[;,|\t\n]", _folded(cell))):
            if part.strip() in _NOTHING:
                continue
            words = part.split()
            for label in words if set(words) <= _LABEL_NAMES.keys() else [re.sub(r"[\s-]+", "_", part.strip())]:
                if not re.fullmatch(r"\w{1,40}", label):
                    raise self._error(line, "a label is up to 40 letters, digits and spaces. Separate labels with ;")
                labels.add(_LABEL_NAMES.get(label, label))
        if len(rhythms := sorted(labels & set(RHYTHM_LABELS))) > 1:
            raise self._error(line, f"it is both {rhythms[0]} and {rhythms[1]}, but a recording has one rhythm.")
        return frozenset(labels)

    def _split_patients(self) -> dict[str, Split]:
        found: dict[str, Split] = {}
        lines: dict[tuple[Path, str], int] = {}
        for row in self._rows:
            patient, given = row.cells["patient"], row.cells["split"].lower()
            split = _SPLIT_NAMES.get(given, given) if self.has_splits else splits.hashed_split(patient, 5, 5)
            if split not in get_args(Split):
                raise self._error(row.line, "its split must be train, validation or test.")
            if found.setdefault(patient, cast(Split, split)) != split:
                raise self._error(row.line, f"its patient is in both {found[patient]} and {split}, which would leak.")
            earlier = lines.setdefault((self._file(row).resolve(), row.cells["recording"]), row.line)
            if earlier != row.line:
                raise self._error(row.line, f"its file is already on line {earlier}. Put all its labels in one row.")
        return found

    def _file(self, row: _Row) -> Path:
        return self._path.parent / row.cells["file"].replace("\\", "/").replace("\0", "")

    def _record(self, row: _Row) -> Record:
        recording = _recording(self._file(row), row.cells)
        opening = recording.signal[: round(OPENING_S * recording.rate_hz)]
        analyze(opening, recording.rate_hz)  # training runs only the later stages, which would not notice a wrong unit
        rhythms = row.labels & set(RHYTHM_LABELS)
        if not rhythms and "af" in self._used:
            rhythms = frozenset(RHYTHM_LABELS) - {"af"}
        findings = {label: label in row.labels for label in self.findings}
        if "af" in self._used:
            findings["atrial_fibrillation"] = "af" in row.labels
        # A file's name is often the wearer's, so results name the line.
        record = Record(
            f"line {row.line}",
            recording.signal[None],
            recording.rate_hz,
            rhythms,
            findings=findings,
            patient=row.cells["patient"],
            sex=sex_of(row.cells["sex"]),
            age_years=age_of(row.cells["age"].replace(",", ".")),
        )
        notes = self._file(row).with_suffix(".atr")
        try:
            return annotated(record, notes) if notes.exists() else record
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"Cannot read {notes}: {error}.") from error


def _folded(text: str) -> str:
    """One patient typed in two ways would be two, and could leak between splits."""
    return unicodedata.normalize("NFKC", text).casefold()


def _column(cell: str) -> str:
    name = re.sub(r"[\s-]+", "_", cell.strip(' \t\r\n"#').lower())
    return _COLUMN_NAMES.get(name, name)


def _recording(path: Path, cells: dict[str, str]) -> Recording:
    rate_hz, gain, number = (_number(cells, name) for name in ("rate_hz", "gain", "recording"))
    recordings = read(path, rate_hz=rate_hz, unit=cells["unit"] or None, gain=gain, lead=cells["lead"] or None)
    if number is None and len(recordings) == 1:
        return recordings[0]
    if number not in range(len(recordings)):
        raise InputError(f"Its file has {len(recordings)} recordings. Number one, from 0, in a column recording.")
    return recordings[int(number or 0)]


def _number(cells: dict[str, str], name: str) -> float | None:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cells[name]):
        raise InputError(f"Its {name}, {cells[name]}, may be a thousand or a fraction. Write it without the comma.")
    try:
        return float(cells[name].replace(",", ".")) if cells[name] else None
    except ValueError as error:
        raise InputError(f"Its {name} is not a number.") from error
