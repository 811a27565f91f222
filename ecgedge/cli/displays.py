"""Where a stream's events go, and the two displays that print a line for each."""

import sys
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np

from ecgedge.events import Alert, Beat, Episode, Event, Gap, Noise, Window
from ecgedge.io import Recording
from ecgedge.io.writers import JsonEncoder
from ecgedge.labels import EPISODES, LEVELS


class Display(AbstractContextManager):
    @abstractmethod
    def show(self, events: Sequence[Event], samples_mv: np.ndarray | None = None) -> None:
        """Take new events and, from a live or paced stream, the samples that brought them."""

    def __exit__(self, *_: object) -> None:
        pass


class JsonLines(Display):
    def __init__(self, number: int, recording: Recording) -> None:
        self._encode = JsonEncoder(number, recording)

    def show(self, events: Sequence[Event], samples_mv: np.ndarray | None = None) -> None:
        sys.stdout.buffer.write(self._encode(events))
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
        case Gap() | Noise():
            return f"{event.end:9.2f} s  {event.type} since {event.start:.2f} s"
        case Alert():
            return f"{event.t:9.2f} s  ALERT {event.label}: {EPISODES[event.label].alert}; {LEVELS['urgent'].words}"
    return None
