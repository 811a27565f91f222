"""A pipeline whose events come from the firmware. The other episodes and the summary are made from those."""

import math
import struct
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from ecgedge.bundles.load import load_models
from ecgedge.events import Beat, Event, Window
from ecgedge.labels import BEAT_CODES, RHYTHM_CODES
from ecgedge.runtime.models import ModelEntry
from ecgedge.stream.arithmetic import RATE_HZ, SUBSAMPLES
from ecgedge.stream.beats.classifier import beat_time_s, interval_ms
from ecgedge.stream.pipeline import Pipeline
from ecgedge.stream.signal.filters import lowpass
from ecgedge.stream.summary.notices import KIND_GAP, noticed
from ecgedge.stream.summary.verdict import Verdict
from ecgedge.stream.units import OPENING_S
from firmware_sim import machines
from firmware_sim.device import Command, Device, Message, Reply, firmware, message, sample_messages

_CERTAIN = 10_000
_WINDOW_HEAD = struct.Struct("<qqiiii")
_SUBSAMPLE_US = 1e6 / RATE_HZ / SUBSAMPLES


class FirmwarePipeline:
    def __init__(self, rate_hz: float, backend: str, model: str | Path | None, opening: Pipeline) -> None:
        # The firmware trusts its sensor's scale. A file's may be wrong, so Python reads the opening too.
        self._opening, self._rate_hz = opening, rate_hz
        self._decoder = EventDecoder(load_models(model).entries, rate_hz)
        self._device = Device(machines.start(firmware(model, rate_hz, backend)))
        self._pushed = 0

    def push(self, samples_mv: np.ndarray) -> list[Event]:
        self._opening.push(samples_mv[: max(round((OPENING_S + 4) * self._rate_hz) - self._pushed, 0)])
        self._pushed += len(samples_mv)
        return self._exchange(sample_messages(samples_mv))

    def finish(self, last_mv: np.ndarray) -> list[Event]:
        events = self.push(last_mv)
        self._opening.finish(last_mv[:0])
        return events + self._exchange([message(Command.FINISH)])

    def _exchange(self, messages: Iterable[bytes]) -> list[Event]:
        return self._decoder.events(self._device.exchange(messages), round(self._pushed / self._rate_hz, 4))


class EventDecoder:
    """The firmware's events as Python's own, rounded in the same way."""

    def __init__(self, entries: Mapping[str, ModelEntry], rate_hz: float) -> None:
        self._verdict, self._delay_s = Verdict(entries), lowpass(rate_hz)[1]
        self._findings = [finding.name for finding in entries["window"].assessed.values()]

    def events(self, replies: Iterable[Message], duration_s: float) -> list[Event]:
        events: list[Event] = []
        for kind, payload in replies:
            if kind == Reply.BEAT:
                events.append(beat := self._beat(payload, duration_s))
                self._verdict.add_beats([beat])
            elif kind == Reply.SPELL:
                self._verdict.add_spells(struct.unpack("<i", payload))
            elif kind == Reply.NOTICED:
                start_us, end_us, sort, label = struct.unpack("<qqii", payload)
                events.append(self._verdict.add_noticed(noticed(sort, label, start_us, end_us, duration_s)))
            elif kind == Reply.GAP:
                start_us, end_us = struct.unpack("<qq", payload)
                events.append(noticed(KIND_GAP, 0, start_us, end_us, duration_s))
            elif kind == Reply.WINDOW:
                window, live_s = self._window(payload, duration_s)
                events += [window, *self._verdict.add(window, live_s)]
            elif kind == Reply.VERDICT:
                window, _ = self._window(payload, duration_s)
                events += self._verdict.finish(duration_s, window if window.probabilities else None)
        return events

    def _beat(self, payload: bytes, duration_s: float) -> Beat:
        """Times go back to subsamples, since rounding the rounded microseconds could tip the last digit."""
        time_us, interval_us, confidence, label = struct.unpack("<qiii", payload)
        peak = round((time_us + 1e6 * self._delay_s) / _SUBSAMPLE_US) if time_us else 0
        rr_ms = interval_ms(round(interval_us / _SUBSAMPLE_US))
        return Beat(
            beat_time_s(peak, self._delay_s, duration_s), BEAT_CODES[label], confidence / _CERTAIN, rr_ms or None
        )

    def _window(self, payload: bytes, duration_s: float) -> tuple[Window, float]:
        start_us, end_us, live_us, rate_dbpm, rhythm, judged = _WINDOW_HEAD.unpack_from(payload)
        chances = iter((np.frombuffer(payload, "<i4", offset=_WINDOW_HEAD.size) / _CERTAIN).tolist())
        probabilities = {code: next(chances) for code in RHYTHM_CODES if judged}
        findings = {name: next(chances) for name in self._findings if rate_dbpm}
        # The firmware knows the recording's length only to an internal sample.
        end_s = min(float(math.ceil(end_us / 1e6)), duration_s)
        window = Window(start_us / 1e6, end_s, RHYTHM_CODES[rhythm], probabilities, rate_dbpm / 10 or None, findings)
        return window, round(live_us * RATE_HZ / 1e6) / RATE_HZ
