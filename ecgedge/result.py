"""`analyze`: a whole recording through one `Stream`."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from ecgedge.events import Beat, Episode, Event, Gap, Summary, Window
from ecgedge.runtime.bundle import Models
from ecgedge.stream.pipeline import Stream

_Kind = TypeVar("_Kind")


@dataclass(frozen=True, repr=False)
class Result:
    """The events of a finished stream, and views of them."""

    events: list[Event] = field(hash=False)

    def __repr__(self) -> str:
        return f"Result({self.summary})"

    def _of(self, kind: type[_Kind]) -> list[_Kind]:
        return [event for event in self.events if isinstance(event, kind)]

    @cached_property
    def beats(self) -> list[Beat]:
        return self._of(Beat)

    @cached_property
    def windows(self) -> list[Window]:
        return self._of(Window)

    @cached_property
    def episodes(self) -> list[Episode]:
        return self._of(Episode)

    @cached_property
    def gaps(self) -> list[Gap]:
        return self._of(Gap)

    @cached_property
    def beat_times(self) -> np.ndarray:
        """Seconds from the first sample, at the R peak of the input signal."""
        return np.array([beat.t for beat in self.beats], float)

    @cached_property
    def beat_labels(self) -> np.ndarray:
        return np.array([beat.label for beat in self.beats], str)

    @property
    def summary(self) -> Summary:
        return cast(Summary, self.events[-1])

    @property
    def rhythm(self) -> str:
        return self.summary.rhythm

    @property
    def heart_rate_bpm(self) -> float | None:
        return self.summary.heart_rate_bpm

    @property
    def findings(self) -> dict[str, float]:
        return self.summary.findings


def analyze(
    signal: ArrayLike,
    rate_hz: float,
    *,
    backend: str = "litert",
    model: str | Path | Models | None = None,
    device: str = "cpu",
    intervals: bool = False,
) -> Result:
    """Analyse a whole recording, given in millivolts with NaN in gaps."""
    stream = Stream(rate_hz, backend=backend, model=model, device=device, intervals=intervals)
    return Result(stream.finish(signal))
