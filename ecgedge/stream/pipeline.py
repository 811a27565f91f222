"""The stages in Python, from samples to events."""

from collections.abc import Callable
from functools import cache
from typing import Protocol

import numpy as np

from ecgedge.errors import InputError
from ecgedge.events import Event
from ecgedge.extras import without_collection
from ecgedge.runtime.models import Models
from ecgedge.stream.compiled import compile_stages
from ecgedge.stream.engine import Engine
from ecgedge.stream.signal.filters import Conditioner
from ecgedge.stream.signal.frontend import DELAY, Frontend, View
from ecgedge.stream.stopwatch import stage
from ecgedge.stream.units import UnitCheck

STEP_S = 0.2  # smaller pushes are gathered; with the stages' own delay, a beat takes under 3 s
_BLOCK_S = 600  # larger ones are split, so that memory does not grow with a push


class Pipeline(Protocol):
    """What a `Stream` runs: these stages, or the firmware's."""

    def push(self, samples_mv: np.ndarray) -> list[Event]: ...

    def finish(self, last_mv: np.ndarray) -> list[Event]: ...


def load_stages(announce: Callable[[], object] | None = None) -> None:
    """The slow imports and the machine code. `announce` is called if that has to be compiled, which takes seconds."""
    with without_collection():
        import neurokit2  # noqa: F401

        compile_stages(announce)


_load_once = cache(load_stages)


class PythonPipeline:
    def __init__(self, rate_hz: float, models: Models) -> None:
        _load_once()
        self._rate_hz = rate_hz
        self._conditioner = Conditioner(rate_hz)
        self._frontend = Frontend(self._conditioner.delay_s)
        self._engine = Engine(models)
        self._units = UnitCheck(rate_hz, models)
        self._block = round(_BLOCK_S * rate_hz)
        self._gathered: list[np.ndarray] = []
        self._pushed = 0
        self._fed = 0
        self._finished = False

    def push(self, samples_mv: np.ndarray) -> list[Event]:
        if self._finished:
            raise InputError("This stream has finished. Make a new Stream for the next recording.")
        self._pushed += len(samples_mv)
        if self._pushed - self._fed < STEP_S * self._rate_hz:
            if len(samples_mv):
                self._gathered.append(samples_mv.copy())  # the caller may refill its buffer
            return []
        events = []
        for start in range(0, len(samples_mv), self._block):
            self._feed(samples_mv[start : start + self._block])
            if view := self._frontend.advance():
                events += self._analyse(view)
        return events

    def finish(self, last_mv: np.ndarray) -> list[Event]:
        # The last block and the end are analysed in one pass, which saves a third of a short recording's time.
        whole_blocks = max(len(last_mv) - 1, 0) // self._block * self._block
        events = self.push(last_mv[:whole_blocks])
        self._finished = True
        self._feed(last_mv[whole_blocks:])
        return events + self._analyse(self._frontend.finish(self._conditioner.coast(DELAY)))

    @stage("conditioning")
    def _feed(self, samples_mv: np.ndarray) -> None:
        if self._gathered:
            samples_mv, self._gathered = np.concatenate((*self._gathered, samples_mv)), []
        self._units.keep(samples_mv)
        self._frontend.add(self._conditioner.push(samples_mv))
        self._fed += len(samples_mv)

    def _analyse(self, view: View) -> list[Event]:
        try:
            self._units.check(view)
        except InputError:
            self._finished = True  # the stages have missed this view, so nothing can follow it
            raise
        return self._engine.advance(view, round(self._fed / self._rate_hz, 4))
