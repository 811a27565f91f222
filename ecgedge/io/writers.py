"""Events as JSON Lines, CSV or WFDB annotations."""

import csv
import io
import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

import msgspec
import numpy as np

from ecgedge.events import SCHEMA, Alert, Beat, Episode, Event, Gap, Noise, Summary
from ecgedge.io.recording import Recording
from ecgedge.labels import EPISODES

_CSV_COLUMNS = ("recording", "type", "label", "t", "end", "confidence", "rr_ms")
_RHYTHM_NOTES = {
    label.code: label.annotation
    for label in sorted(EPISODES.values(), key=lambda label: -label.precedence)
    if label.annotation
}
_SUBTYPES = {Gap: -1, Noise: 1}  # of WFDB's mark of signal quality: unreadable, and noise in the first signal


class Encoder(Protocol):
    """One for each recording. Its results, joined, are the file."""

    def __call__(self, events: Sequence[Event]) -> bytes: ...


class JsonEncoder:
    def __init__(self, number: int, recording: Recording) -> None:
        start = {
            "type": "start",
            "schema": SCHEMA,
            "recording": number,
            "device": recording.device,
            "rate_hz": recording.rate_hz,
            "device_verdict": recording.device_verdict,
            "lead": recording.lead,
            "start_time": recording.start_time and recording.start_time.isoformat(),
        }
        # The only line with text from the file: json escapes whatever a terminal might obey.
        self._unwritten = [json.dumps(start, separators=(",", ":")).encode() + b"\n"]

    def __call__(self, events: Sequence[Event]) -> bytes:
        lines, self._unwritten = self._unwritten, []
        lines += [b'{"type":"%b",%b\n' % (event.type.encode(), msgspec.json.encode(event)[1:]) for event in events]
        return b"".join(lines)


class CsvEncoder:
    def __init__(self, number: int, recording: Recording) -> None:
        self._number = number

    def __call__(self, events: Sequence[Event]) -> bytes:
        rows: list[tuple] = []
        for event in events:
            if isinstance(event, Beat):
                rows.append((self._number, "beat", event.label, event.t, None, event.confidence, event.rr_ms))
            elif isinstance(event, Alert):
                rows.append((self._number, event.type, event.label, event.t, None, None, None))
            elif isinstance(event, Episode | Gap | Noise):
                rows.append(
                    (self._number, event.type, getattr(event, "label", None), event.start, event.end, None, None)
                )
        return csv_bytes(rows)


def csv_bytes(rows: Sequence[Sequence[object]]) -> bytes:
    """Text that a spreadsheet would take for a formula gets an apostrophe before it."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [
            f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
            for cell in row
        ]
        for row in rows
    )
    return text.getvalue().encode()


class WfdbEncoder:
    """Episodes come late, and annotations must be in order of time, so all is written at the end."""

    def __init__(self, number: int, recording: Recording) -> None:
        self._rate_hz = recording.rate_hz
        self._notes: list[tuple[float, str, int, str]] = []
        self._rhythms: list[Episode] = []

    def __call__(self, events: Sequence[Event]) -> bytes:
        for event in events:
            match event:
                case Beat():
                    self._notes.append((event.t, event.label, 0, ""))
                case Gap() | Noise():
                    self._notes += [(event.start, "~", _SUBTYPES[type(event)], ""), (event.end, "~", 0, "")]
                case Episode() if event.label in _RHYTHM_NOTES:
                    self._rhythms.append(event)
                case Episode():
                    self._notes += [
                        (event.start, '"', 0, f"{event.label} begins"),
                        (event.end, '"', 0, f"{event.label} ends"),
                    ]
                case Summary():
                    return self._file(event.duration_s)
        return b""

    def _changes(self, duration_s: float) -> Iterator[tuple[float, str, int, str]]:
        # One sample later, so that an episode's last beat is still in it.
        edges = [(each.start, 1, each.label) for each in self._rhythms]
        edges += [(each.end + 1 / self._rate_hz, -1, each.label) for each in self._rhythms if each.end < duration_s]
        depths, current = dict.fromkeys(_RHYTHM_NOTES, 0), "(N"
        for time_s, step, label in sorted(edges):
            depths[label] += step
            if (note := next((_RHYTHM_NOTES[name] for name, depth in depths.items() if depth), "(N")) != current:
                current = note
                yield time_s, "+", 0, note

    def _file(self, duration_s: float) -> bytes:
        import wfdb

        notes = sorted([*self._changes(duration_s), *self._notes], key=lambda note: note[0])
        times_s, symbols, subtypes, texts = ([note[field] for note in notes] for field in range(4))
        last = max(round(duration_s * self._rate_hz) - 1, 0)
        samples = np.rint(np.array(times_s, float) * self._rate_hz).astype(int).clip(max=last)
        annotation = wfdb.Annotation(
            "", "", samples, symbols, np.array(subtypes, int), aux_note=texts, fs=self._rate_hz
        )
        with tempfile.TemporaryDirectory() as folder:
            wfdb.write_annotations(Path(folder, "record.ann"), annotation)
            return Path(folder, "record.ann").read_bytes()


ENCODERS: dict[str, type[JsonEncoder | CsvEncoder | WfdbEncoder]] = {
    ".csv": CsvEncoder,
    ".jsonl": JsonEncoder,
    ".ndjson": JsonEncoder,
    ".ann": WfdbEncoder,
    ".atr": WfdbEncoder,
    ".qrs": WfdbEncoder,
}
HEADERS = {".csv": csv_bytes([_CSV_COLUMNS])}
