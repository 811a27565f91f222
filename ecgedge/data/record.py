"""One labelled recording, whichever corpus it came from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from ecgedge.labels import BENIGN_FINDINGS

Split = Literal["train", "validation", "test"]
NO_SPANS = np.empty((0, 2))


@dataclass(frozen=True)
class Record:
    name: str
    leads_mv: np.ndarray  # [lead, sample]; the first is Lead I, or the corpus's main lead
    rate_hz: float
    rhythms: frozenset[str] = frozenset()  # the verdicts that would be right; empty if unknown
    beat_times_s: np.ndarray | None = None
    beat_labels: np.ndarray = field(default_factory=lambda: np.empty(0, "U1"))
    unscored_s: np.ndarray = field(default_factory=lambda: NO_SPANS)  # spans without beat labels
    episodes_s: Mapping[str, np.ndarray] = field(default_factory=dict)  # spans of each annotated rhythm
    findings: Mapping[str, bool] = field(default_factory=dict)  # those that are known
    patient: str | None = None  # where it may have other records
    sex: str | None = None
    age_years: float | None = None
    taught: Mapping[str, float] = field(default_factory=dict)  # a teacher's probabilities, by rhythm and finding
    beats_taught: np.ndarray | None = None  # and `[beat, label]`
    states: np.ndarray | None = None  # `[second, state]`: any of these would be right

    @property
    def duration_s(self) -> float:
        return self.leads_mv.shape[1] / self.rate_hz

    @property
    def may_be_normal(self) -> bool:
        return "normal" in self.rhythms or not self.rhythms

    @property
    def is_normal(self) -> bool:
        """A normal rhythm, and nothing else known to be wrong."""
        return self.rhythms == {"normal"} and not any(
            self.findings[name] for name in self.findings.keys() - BENIGN_FINDINGS
        )

    @property
    def fibrillation_s(self) -> np.ndarray:
        """Spans of AF or flutter."""
        return np.vstack([self.episodes_s.get(label, NO_SPANS) for label in ("af", "flutter")])

    def retimed(self, new_time_s: Callable[[np.ndarray], np.ndarray]) -> "Record":
        """With every label moved, and the signal as it was."""
        return replace(
            self,
            beat_times_s=None if self.beat_times_s is None else new_time_s(self.beat_times_s),
            unscored_s=new_time_s(self.unscored_s),
            episodes_s={label: new_time_s(spans_s) for label, spans_s in self.episodes_s.items()},
        )

    def cut(self, start_s: float, end_s: float) -> "Record":
        first, stop = round(start_s * self.rate_hz), round(end_s * self.rate_hz)
        start_s = first / self.rate_hz
        piece = replace(
            self,
            leads_mv=self.leads_mv[:, first:stop],
            unscored_s=self.unscored_s - start_s,
            episodes_s={label: spans_s - start_s for label, spans_s in self.episodes_s.items()},
        )
        if self.beat_times_s is None:
            return piece
        inside = slice(*self.beat_times_s.searchsorted([start_s, end_s]))
        return replace(
            piece,
            beat_times_s=self.beat_times_s[inside] - start_s,
            beat_labels=self.beat_labels[inside],
            beats_taught=None if self.beats_taught is None else self.beats_taught[inside],
        )


Unread = Callable[[], Record]


def within(times_s: np.ndarray, spans_s: np.ndarray) -> np.ndarray:
    return np.any((times_s[:, None] >= spans_s[:, 0]) & (times_s[:, None] < spans_s[:, 1]), axis=1)


def nearest(times_s: np.ndarray, reference_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each time, the index of the nearest reference time and the distance to it."""
    if not len(reference_s):
        return np.zeros(len(times_s), int), np.full(len(times_s), np.inf)
    index = ((reference_s[1:] + reference_s[:-1]) / 2).searchsorted(times_s)
    return index, np.abs(times_s - reference_s[index])


def sex_of(text: str) -> str | None:
    return {"f": "female", "female": "female", "m": "male", "male": "male"}.get(text.strip().lower())


def age_of(text: str) -> float | None:
    """The data sets write an unknown age as NaN, -1, ? or nothing."""
    return float(text) if text.strip().replace(".", "", 1).isdecimal() else None
