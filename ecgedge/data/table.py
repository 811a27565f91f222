"""A user's own data: a CSV of file, patient and labels, beside recordings that `read` opens."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ecgedge.data import diagnoses
from ecgedge.data.annotations import annotated
from ecgedge.data.echo import ECHO_NAME, Echoes
from ecgedge.data.leads import with_other_leads
from ecgedge.data.record import Record, Split, Unread, age_of, sex_of
from ecgedge.data.sheet import NOTHING, Row, Sheet, folded
from ecgedge.errors import InputError
from ecgedge.io import Recording, read
from ecgedge.labels import RHYTHM_CODES
from ecgedge.result import analyze
from ecgedge.stream.units import OPENING_S

DEFAULT_NAME = "labels.csv"
MOST_LABELS = 64
_ALIASES = {"label": "labels", "filename": "file", "file_name": "file", "rate": "rate_hz", "ecg_date": "date"}
_LABEL_NAMES = {label.lower(): label for label in (*RHYTHM_CODES, *diagnoses.FINDINGS)} | {
    "afib": "af",
    "atrial_fibrillation": "af",
}


def is_table(name: str) -> bool:
    return name.lower().endswith(".csv")


def table_path(data: Path, name: str) -> Path:
    """`--data` may name the table itself, or its folder."""
    return data if data.is_file() else data / name


def lists_files(path: Path) -> bool:
    return "file" in Sheet(path, ("patient",), _ALIASES, spill="labels").names


def label_named(text: str) -> str:
    label = re.sub(r"[\s-]+", "_", folded(text).strip())
    return _LABEL_NAMES.get(label, label)


class Table:
    """A label that any row has is taken to be absent from the rows without it."""

    def __init__(self, path: Path) -> None:
        echo_path = path.with_name(ECHO_NAME)
        self._echoes = Echoes(echo_path) if echo_path.exists() else None
        required = ("file", "patient", *["labels"] * (not self._echoes))
        sheet = self._sheet = Sheet(path, required, _ALIASES, spill="labels")
        self._labels = {row.line: self._labels_of(row) for row in sheet.rows}
        self._used = frozenset().union(*self._labels.values())
        if len(self._used) > MOST_LABELS:
            raise InputError(f"{path} has {len(self._used)} different labels; the limit is {MOST_LABELS}.")
        self.has_splits, self._splits = sheet.has_splits, sheet.splits()
        self._check_files()

    @property
    def findings(self) -> list[str]:
        return sorted(self._used - set(RHYTHM_CODES)) + (self._echoes.labels if self._echoes else [])

    def listed(self, split: Split, other_leads: Sequence[str] = ()) -> list[Unread]:
        rows = (row for row in self._sheet.rows if self._splits[row.cells["patient"]] == split)
        return [partial(self._record, row, other_leads) for row in rows]

    def _labels_of(self, row: Row) -> frozenset[str]:
        labels: set[str] = set()
        for part in map(str.strip, re.split("[;,|\t\n]", folded(row.cells["labels"]))):
            if part in NOTHING:
                continue
            for label in map(label_named, part.split() if set(part.split()) <= _LABEL_NAMES.keys() else [part]):
                if not re.fullmatch(r"\w{1,40}", label):
                    raise self._sheet.error(
                        row, "a label is up to 40 letters, digits and spaces. Separate labels with ;"
                    )
                labels.add(label)
        if len(rhythms := sorted(labels & set(RHYTHM_CODES))) > 1:
            raise self._sheet.error(row, f"it is both {rhythms[0]} and {rhythms[1]}, but a recording has one rhythm.")
        return frozenset(labels)

    def _check_files(self) -> None:
        lines: dict[tuple[Path, str], int] = {}
        for row in self._sheet.rows:
            if not row.cells["file"]:
                raise self._sheet.error(row, "its file is empty.")
            earlier = lines.setdefault((self._file(row).resolve(), row.cells["recording"]), row.line)
            if earlier != row.line:
                raise self._sheet.error(row, f"its file is already on line {earlier}. Put all its labels in one row.")

    def _file(self, row: Row) -> Path:
        return self._sheet.path.parent / row.cells["file"].replace("\\", "/").replace("\0", "")

    def _record(self, row: Row, other_leads: Sequence[str]) -> Record:
        rate_hz, gain, number = (self._sheet.number(row, name) for name in ("rate_hz", "gain", "recording"))
        reader = partial(read, self._file(row), rate_hz=rate_hz, unit=row.cells["unit"] or None, gain=gain)
        try:
            recording = _numbered(reader(lead=row.cells["lead"] or None), number)
            leads_mv = with_other_leads(recording, lambda lead: _numbered(reader(lead=lead), number), other_leads)
            # Training runs only the later stages, which would not notice a wrong unit.
            analyze(recording.signal[: round(OPENING_S * recording.rate_hz)], recording.rate_hz)
        except InputError as error:
            # The table has a column for each option that the message may ask for.
            reason = re.sub(
                r"--(rate|unit|gain|lead)", lambda flag: f"a column {self._sheet.column(flag[1])}:", str(error)
            )
            raise self._sheet.error(row, reason) from error
        labels, sex = self._labels[row.line], sex_of(row.cells["sex"])
        rhythms = labels & set(RHYTHM_CODES)
        findings = {label: label in labels for label in sorted(self._used - set(RHYTHM_CODES))}
        if "af" in self._used:
            rhythms = rhythms or frozenset(RHYTHM_CODES) - {"af"}
            findings["atrial_fibrillation"] = "af" in labels
        # A file's name is often the wearer's, so results name the line.
        record = Record(
            f"line {row.line}",
            leads_mv,
            recording.rate_hz,
            rhythms,
            findings=findings | self._echo_findings(row, recording, sex),
            patient=row.cells["patient"],
            sex=sex,
            age_years=age_of(row.cells["age"].replace(",", ".")),
        )
        notes = self._file(row).with_suffix(".atr")
        try:
            return annotated(record, notes) if notes.exists() else record
        except (OSError, ValueError, RuntimeError) as error:
            raise self._sheet.error(row, f"Cannot read {notes}: {error}.") from error

    def _echo_findings(self, row: Row, recording: Recording, sex: str | None) -> dict[str, bool]:
        if not self._echoes:
            return {}
        day = self._sheet.date(row) or (recording.start_time and recording.start_time.date())
        if day is None:
            raise self._sheet.error(row, f"its file has no date to pair it with {ECHO_NAME} by. Add a column date.")
        return self._echoes.findings(row.cells["patient"], day, sex)


def _numbered(recordings: list[Recording], number: float | None) -> Recording:
    if number is None and len(recordings) == 1:
        return recordings[0]
    if number not in range(len(recordings)):
        raise InputError(f"Its file has {len(recordings)} recordings. Number one, from 0, in a column recording.")
    return recordings[int(number or 0)]
