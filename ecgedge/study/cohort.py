"""The examples of one task, with their labels and their split."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from ecgedge.data.record import Record, Split
from ecgedge.result import analyze
from ecgedge.stream.summary.median_beat import BEAT_RATE_HZ, LENGTH, cut_beats, median_beat, resampled, without_wander

RATE_HZ = 100  # the lowest rate of the open sets: a model must not tell them apart by their bandwidth
_USUAL_RR_S = 0.85
_VERSION = 1  # raise it when features or training change, so that no study resumes from the old ones


@dataclass(eq=False)
class Ecg:
    """A record, in the leads of a study."""

    record: Record
    rows: Sequence[int]
    source: str = ""

    @cached_property
    def filtered_mv(self) -> np.ndarray:
        """At RATE_HZ, without baseline wander or gaps."""
        leads_mv = np.stack([without_wander(self.record.leads_mv[row], self.record.rate_hz) for row in self.rows])
        return resampled(leads_mv, self.record.rate_hz, RATE_HZ).astype(np.float32)

    @cached_property
    def found_s(self) -> tuple[np.ndarray, float]:
        """The stream's normal beats in the first lead, or all if there are few, and the median interval."""
        result = analyze(self.record.leads_mv[0], self.record.rate_hz)
        normal = result.beat_labels == "N"
        rr_s = np.median([beat.rr_ms / 1000 for beat in result.beats if beat.rr_ms] or [_USUAL_RR_S])
        return result.beat_times[normal] if normal.sum() >= 3 else result.beat_times, float(rr_s)


class Case(NamedTuple):
    """A whole recording, or one of its annotated beats."""

    ecg: Ecg
    beat: int | None = None

    @property
    def time_s(self) -> float:
        assert self.ecg.record.beat_times_s is not None
        return float(self.ecg.record.beat_times_s[self.beat])

    @property
    def rr_s(self) -> float:
        times_s = self.ecg.record.beat_times_s
        if self.beat is None or times_s is None:
            return self.ecg.found_s[1]
        return float(times_s[self.beat] - times_s[self.beat - 1]) if self.beat else _USUAL_RR_S

    def representative(self, as_recorded: bool = False) -> np.ndarray:
        """The median beat, or this one, at BEAT_RATE_HZ; zeros if there is none. `as_recorded` keeps the bandwidth."""
        ecg, times_s = self.ecg, self.ecg.found_s[0] if self.beat is None else np.array([self.time_s])
        if as_recorded:
            leads_mv, rate_hz = ecg.record.leads_mv[list(ecg.rows)], ecg.record.rate_hz
        elif self.beat is None:  # finer steps align the beats better
            leads_mv, rate_hz = resampled(ecg.filtered_mv, RATE_HZ, BEAT_RATE_HZ), BEAT_RATE_HZ
        else:
            leads_mv, rate_hz = ecg.filtered_mv, RATE_HZ
        beat_mv = median_beat(cut_beats(leads_mv, rate_hz, np.rint(times_s * rate_hz).astype(int)), rate_hz)
        return np.zeros((len(ecg.rows), LENGTH)) if beat_mv is None else beat_mv


class Form(NamedTuple):
    """What a representation must know besides the case."""

    leads: Sequence[str]
    length_s: float


@dataclass(frozen=True, eq=False)
class Cohort:
    task: str
    labels: Sequence[str]
    exclusive: bool  # exactly one label is right
    form: Form
    cases: Sequence[Case]
    truth: np.ndarray  # [case, label]: 1, 0, or NaN if unknown
    splits: np.ndarray
    notes: Sequence[str] = ()
    columns: Sequence[str] = ()  # of a table of measurements, which has no signal
    values: np.ndarray | None = None

    def within(self, split: Split) -> np.ndarray:
        return self.splits == split

    def only(self, kept: np.ndarray) -> "Cohort":
        values = None if self.values is None else self.values[kept]
        cases = list(compress(self.cases, kept))
        return replace(self, cases=cases, truth=self.truth[kept], splits=self.splits[kept], values=values)

    @cached_property
    def ecgs(self) -> list[Ecg]:
        return list(dict.fromkeys(case.ecg for case in self.cases))

    @cached_property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(ecg.source for ecg in self.ecgs))

    @cached_property
    def patients(self) -> np.ndarray:
        return np.array([f"{ecg.source} {ecg.record.patient or ecg.record.name}" for ecg, _ in self.cases])

    @cached_property
    def digest(self) -> str:
        """It changes with anything that a feature or a model could depend on."""
        about = _VERSION, self.labels, self.form, self.columns, [case.beat for case in self.cases]
        digest = hashlib.sha256(repr(about).encode() + self.truth.tobytes() + self.splits.tobytes())
        digest.update(b"" if self.values is None else self.values.tobytes())
        for record in (ecg.record for ecg in self.ecgs):
            digest.update(repr((record.rate_hz, record.sex, record.age_years, sorted(record.rhythms))).encode())
            digest.update(np.ascontiguousarray(record.leads_mv).data)
            digest.update(b"" if record.beat_times_s is None else record.beat_times_s.tobytes())
        return digest.hexdigest()[:8]
