"""A bundle's models as the stream runs them, and what its manifest says of each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from ecgedge.runtime.backends import Model
from ecgedge.runtime.studied import IntervalModel


class Measurement(msgspec.Struct):
    stage: str
    score: float
    weight_bytes: int
    macs_per_signal_second: int
    latency_us_per_signal_minute: float


class Finding(msgspec.Struct):
    """An output of the window model, after those of its labels."""

    name: str
    assessed: bool = True  # if not, the stream says nothing of it
    threshold: float | None = None  # it is flagged above this probability


class ModelEntry(msgspec.Struct):
    labels: tuple[str, ...]
    seed: int
    recipe: dict[str, Any]
    credits: list[str] = []
    score_name: str = ""
    measurements: list[Measurement] = []
    findings: list[Finding] = []

    @property
    def assessed(self) -> dict[int, Finding]:
        """By their index among the outputs."""
        return {index: each for index, each in enumerate(self.findings, len(self.labels)) if each.assessed}


@dataclass(frozen=True)
class Models:
    """A bundle, ready to run. Any number of streams and threads can share it."""

    graphs: Mapping[str, Model]
    entries: Mapping[str, ModelEntry]
    on_intervals: IntervalModel | None = None
