"""What a stream reports. Times are seconds from the first sample."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import ClassVar, TypeVar

SCHEMA = 1


@dataclass(frozen=True, slots=True)
class Beat:
    type: ClassVar[str] = "beat"
    t: float
    label: str
    confidence: float
    rr_ms: float | None  # None for the first beat, and for the first after a gap


@dataclass(frozen=True, slots=True)
class Window:
    type: ClassVar[str] = "window"
    start: float
    end: float
    rhythm: str
    probabilities: dict[str, float] = field(hash=False)
    heart_rate_bpm: float | None
    findings: dict[str, float] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class Episode:
    type: ClassVar[str] = "episode"
    label: str
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Gap:
    type: ClassVar[str] = "gap"
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Summary:
    type: ClassVar[str] = "summary"
    duration_s: float
    rhythm: str
    heart_rate_bpm: float | None
    beats: dict[str, int] = field(hash=False)
    af_burden: float
    readable_fraction: float
    findings: dict[str, float] = field(default_factory=dict, hash=False)  # every one that was assessed
    flagged: dict[str, float] = field(default_factory=dict, hash=False)  # those of them above their threshold
    probabilities: dict[str, float] = field(default_factory=dict, hash=False)
    reason: str | None = None  # why the rhythm is `other`
    min_heart_rate_bpm: float | None = None
    max_heart_rate_bpm: float | None = None
    ectopic_burden: dict[str, float] = field(default_factory=dict, hash=False)
    sdnn_ms: float | None = None
    rmssd_ms: float | None = None
    intervals: dict[str, float | None] = field(default_factory=dict, hash=False)  # empty unless asked for


Event = Beat | Window | Episode | Gap | Summary
_Kind = TypeVar("_Kind", Beat, Window)


def in_bulk(kind: type[_Kind], *columns: Sequence) -> list[_Kind]:
    """As `map(kind, *columns)`, in a third of the time: a frozen dataclass sets each field through Python."""
    events = list(map(object.__new__, repeat(kind, len(columns[0]))))
    for name, column in zip(kind.__slots__, columns, strict=True):
        deque(map(getattr(kind, name).__set__, events, column), maxlen=0)
    return events
