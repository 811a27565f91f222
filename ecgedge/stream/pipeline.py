"""`Stream`: samples in, events out."""

from importlib import import_module
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from ecgedge.errors import InputError
from ecgedge.events import Event
from ecgedge.limits import checked_rate_hz
from ecgedge.runtime.backends import FIRMWARE_BACKENDS
from ecgedge.runtime.bundle import Models, load_models
from ecgedge.stream.engine import Engine
from ecgedge.stream.frontend import Frontend, View
from ecgedge.stream.meter import Meter
from ecgedge.stream.units import UnitCheck

STEP_S = 0.2  # smaller pushes are gathered; with the stages' own delay, a beat takes under 3 s
_FILTER_BLOCK = 2**15  # samples; small enough to stay in the processor's cache
_ENGINE_BLOCK_S = 600


class Stream:
    """Analyses one recording as it arrives. Any chunking of the samples gives the same events."""

    def __init__(
        self,
        rate_hz: float,
        *,
        backend: str = "litert",
        model: str | Path | Models | None = None,
        device: str = "cpu",
        intervals: bool = False,
    ) -> None:
        self.rate_hz = checked_rate_hz(rate_hz)
        models = load_models(model, "litert" if backend in FIRMWARE_BACKENDS else backend, device)
        self._stages: Stages = _PythonStages(self.rate_hz, models)
        if backend in FIRMWARE_BACKENDS:
            # Looked up by name, as a plug-in: the simulator builds on this package, and not the other way round.
            firmware = import_module("firmware_sim.stream").FirmwareStages
            self._stages = firmware(self.rate_hz, backend, model, self._stages)
        self._meter = Meter(self.rate_hz, models.on_intervals) if intervals or models.on_intervals else None

    def push(self, samples_mv: ArrayLike) -> list[Event]:
        """Take any number of samples in millivolts, NaN where missing. Return the events that became final."""
        samples_mv = as_samples(samples_mv)
        events = self._stages.push(samples_mv)
        return self._meter.add(samples_mv, events) if self._meter else events

    def finish(self, last_mv: ArrayLike = ()) -> list[Event]:
        """End the recording, after any last samples. Return the remaining events; the last is the `Summary`."""
        last_mv = as_samples(last_mv)
        events = self._stages.finish(last_mv)
        return self._meter.add(last_mv, events) if self._meter else events


class Stages(Protocol):
    def push(self, samples_mv: np.ndarray) -> list[Event]: ...

    def finish(self, last_mv: np.ndarray) -> list[Event]: ...


class _PythonStages:
    def __init__(self, rate_hz: float, models: Models) -> None:
        self._rate_hz = rate_hz
        self._frontend = Frontend(rate_hz)
        self._engine = Engine(models)
        self._units = UnitCheck(rate_hz, models)
        self._block = round(_ENGINE_BLOCK_S * rate_hz)
        self._gathered: list[np.ndarray] = []
        self._pushed = 0
        self._fed = 0
        self._finished = False

    def push(self, samples_mv: np.ndarray) -> list[Event]:
        self._require_open()
        self._pushed += len(samples_mv)
        if self._pushed - self._fed < STEP_S * self._rate_hz:
            if len(samples_mv):
                self._gathered.append(samples_mv.copy())  # the caller may refill its buffer
            return []
        self._feed_gathered()
        events = []
        for start in range(0, len(samples_mv), self._block):
            self._feed(samples_mv[start : start + self._block])
            if view := self._frontend.advance():
                events += self._analyse(view)
        return events

    def finish(self, last_mv: np.ndarray) -> list[Event]:
        # The last block and the end are analysed in one pass, which halves the time of a short recording.
        whole_blocks = max(len(last_mv) - 1, 0) // self._block * self._block
        events = self.push(last_mv[:whole_blocks])
        self._finished = True
        self._feed_gathered()
        self._feed(last_mv[whole_blocks:])
        return events + self._analyse(self._frontend.finish())

    def _require_open(self) -> None:
        if self._finished:
            raise InputError("This stream has finished. Make a new Stream for the next recording.")

    def _feed_gathered(self) -> None:
        if self._gathered:
            self._feed(np.concatenate(self._gathered))
            self._gathered = []

    def _feed(self, samples_mv: np.ndarray) -> None:
        self._units.keep(samples_mv)
        for start in range(0, len(samples_mv), _FILTER_BLOCK):
            self._frontend.feed(samples_mv[start : start + _FILTER_BLOCK])
        self._fed += len(samples_mv)

    def _analyse(self, view: View) -> list[Event]:
        try:
            self._units.check(view)
        except InputError:
            self._finished = True  # the stages have missed this view, so nothing can follow it
            raise
        return self._engine.advance(view, round(self._fed / self._rate_hz, 4))


def as_samples(values: ArrayLike) -> np.ndarray:
    try:
        samples = np.asanyarray(values)
        if values is None or samples.dtype.kind not in "fiuO":
            raise TypeError(f"got {type(values).__name__} of {samples.dtype}")
        if samples.dtype not in (np.float32, np.float64):
            samples = samples.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Samples must be real numbers, in millivolts: {error}.") from error
    if samples.ndim > 1 and samples.size != max(samples.shape):
        raise InputError(f"Samples must be one lead, but the array has shape {samples.shape}. Pass one row or column.")
    return np.asarray(np.ma.filled(samples, np.nan)).reshape(-1)
