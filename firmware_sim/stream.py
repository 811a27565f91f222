"""A stream whose beats and windows come from the firmware. Episodes and the summary are made from those."""

import struct
from pathlib import Path

import numpy as np

from ecgedge.events import Beat, Event, Gap, Window
from ecgedge.labels import UNREADABLE
from ecgedge.runtime.bundle import load_models
from ecgedge.stream.pipeline import Stages
from ecgedge.stream.units import OPENING_S
from ecgedge.stream.verdict import Verdict
from firmware_sim import machines
from firmware_sim.device import Command, Device, Message, Reply, firmware, message, sample_messages

_CERTAIN = 10_000
_WINDOW_HEAD = struct.Struct("<qqiiii")


class FirmwareStages:
    def __init__(self, rate_hz: float, backend: str, model: str | Path | None, opening: Stages) -> None:
        # The firmware trusts its sensor's scale. A file's may be wrong, so Python reads the opening too.
        self._opening, self._rate_hz = opening, rate_hz
        self._entries = load_models(model).entries
        self._device = Device(machines.start(firmware(model, self._rate_hz, backend)))
        self._verdict = Verdict(self._entries)
        self._findings = [finding.name for finding in self._entries["window"].assessed.values()]
        self._pushed = 0

    def push(self, samples_mv: np.ndarray) -> list[Event]:
        self._opening.push(samples_mv[: max(round((OPENING_S + 4) * self._rate_hz) - self._pushed, 0)])
        self._pushed += len(samples_mv)
        return self._events(self._device.exchange(sample_messages(samples_mv)))

    def finish(self, last_mv: np.ndarray) -> list[Event]:
        events = self.push(last_mv)
        self._opening.finish(last_mv[:0])
        return events + self._events(self._device.exchange([message(Command.FINISH)]))

    def _events(self, replies: list[Message]) -> list[Event]:
        events: list[Event] = []
        duration_s = round(self._pushed / self._rate_hz, 4)
        for kind, payload in replies:
            if kind == Reply.BEAT:
                time_us, interval_us, confidence, label = struct.unpack("<qiii", payload)
                time_s, rr_ms = min(round(time_us / 1e6, 4), duration_s), round(interval_us / 1e3, 1) or None
                beat = Beat(time_s, self._entries["classifier"].labels[label], confidence / _CERTAIN, rr_ms)
                events += [beat, *self._verdict.add_beats([beat]).values()]
            elif kind == Reply.GAP:
                gap = Gap(*(min(round(each / 1e6, 3), duration_s) for each in struct.unpack("<qq", payload)))
                events.append(self._verdict.add_gap(gap))
            else:
                window, live_s = self._window(payload, duration_s)
                if kind == Reply.WINDOW:
                    events += [window, *self._verdict.add(window, live_s)]
                else:
                    whole = window if window.probabilities else None
                    events += self._verdict.finish(duration_s, whole)
        return events

    def _window(self, payload: bytes, duration_s: float) -> tuple[Window, float]:
        start_us, end_us, live_us, rate_dbpm, rhythm, judged = _WINDOW_HEAD.unpack_from(payload)
        labels = self._entries["window"].labels
        chances = iter((np.frombuffer(payload, "<i4", offset=_WINDOW_HEAD.size) / _CERTAIN).tolist())
        probabilities = {label: next(chances) for label in labels if judged}
        findings = {name: next(chances) for name in self._findings if labels[rhythm] != UNREADABLE}
        end_s = min(round(end_us / 1e6, 4), duration_s)
        return Window(
            start_us / 1e6, end_s, labels[rhythm], probabilities, rate_dbpm / 10 or None, findings
        ), live_us / 1e6
