"""Where a stream's events go, and the two displays that print a line for each."""

import json
import sys
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager

import msgspec
import numpy as np

from ecgedge.events import SCHEMA, Beat, Episode, Event, Gap, Window
from ecgedge.io import Recording


class Display(AbstractContextManager):
    @abstractmethod
    def show(self, events: Sequence[Event], samples_mv: np.ndarray | None = None) -> None:
        """Take new events and, from a live or paced stream, the samples that brought them."""

    def __exit__(self, *_: object) -> None:
        pass


class JsonLines(Display):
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

    def show(self, events: Sequence[Event], samples_mv: np.ndarray | None = None) -> None:
        lines, self._unwritten = self._unwritten, []
        lines += [b'{"type":"%b",%b\n' % (event.type.encode(), msgspec.json.encode(event)[1:]) for event in events]
        sys.stdout.buffer.write(b"".join(lines))
        sys.stdout.buffer.flush()


class EventLines(Display):
    """Live events as text, for a pipe or a log, and then the report."""

    def __init__(self, report: Display) -> None:
        self._report = report

    def show(self, events: Sequence[Event], samples_mv: np.ndarray | None = None) -> None:
        print(*(f"{line}\n" for event in events if (line := _line(event))), sep="", end="", flush=True)
        self._report.show(events)


def _line(event: Event) -> str | None:
    match event:
        case Beat():
            return f"{event.t:9.2f} s  beat {event.label}" + (f", RR {event.rr_ms:.0f} ms" if event.rr_ms else "")
        case Window():
            rate = f", {event.heart_rate_bpm:.0f} bpm" if event.heart_rate_bpm else ""
            return f"{event.end:9.2f} s  window {event.rhythm}{rate}"
        case Episode():
            return f"{event.end:9.2f} s  {event.label} since {event.start:.2f} s"
        case Gap():
            return f"{event.end:9.2f} s  gap since {event.start:.2f} s"
    return None
