"""Run recordings through the stream's own stages, and label what each model would be given."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from ecgedge.data import augment, conduction, ectopy, playing
from ecgedge.data.record import Record
from ecgedge.data.scripts import Scripts
from ecgedge.runtime.backends import Model
from ecgedge.stream.arithmetic import SUBSAMPLES
from ecgedge.stream.beats.detector import Detector
from ecgedge.stream.beats.segments import Segmenter
from ecgedge.stream.rhythm.beat_statistics import SURE_SCORE
from ecgedge.stream.signal.frontend import View, view_of
from ecgedge.train.examples import Sample
from ecgedge.train.recipe import ModelRecipe

_BLOCK_SHARES = (0.3, 0.16, 0.32, 0.22)
_SINUS = (
    ((45, 100), (0, 0.04)),
    ((50, 95), (0.03, 0.2)),
    ((32, 62), (0, 0.04)),
    ((36, 60), (0.02, 0.2)),
    ((70, 115), (0.04, 0.2)),
    ((95, 145), (0.06, 0.2)),
    ((100, 195), (0, 0.025)),
)


def view_of_record(record: Record) -> View:
    return view_of(record.leads_mv[0], record.rate_hz)


def pieces_of(record: Record, length_s: float) -> Iterator[Record]:
    count = max(int(record.duration_s // length_s), 1)
    bounds_s = np.linspace(0, record.duration_s, count + 1)
    return map(record.cut, bounds_s[:-1], bounds_s[1:])


@dataclass
class Sampler(ABC):
    recipe: ModelRecipe
    upstream: Mapping[str, Model]
    noise: augment.Noise
    donors: list[np.ndarray]  # V beats
    rng: np.random.Generator
    scripts: Scripts = field(default_factory=lambda: Scripts([]))
    noise_share: ClassVar[float] = 0.0  # recordings of noise alone, for each real piece

    @abstractmethod
    def pieces(self, record: Record) -> Iterator[Record]:
        """The parts of a record that have labels for this model."""

    @abstractmethod
    def vary(self, record: Record) -> Record:
        """An augmented copy of a piece."""

    @abstractmethod
    def sample(self, record: Record, thin: bool) -> Sample | None:
        """A piece's examples. With `thin`, most of those that teach nothing may be left out."""

    def to_validate(self, record: Record) -> Record:
        return record

    def turns(self, record: Record) -> int:
        """How often a piece comes up in an epoch."""
        return 1

    def _sometimes(self, chance: float) -> bool:
        return self.rng.random() < chance

    def _detect(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """The positions and the scores of a whole recording's beats."""
        return Detector(self.upstream["detector"], self.upstream["referee"]).advance(view)

    def _with_own_beats(self, record: Record) -> Record:
        """Model-labelled beats for a recording that has none, if they are a steady sinus rhythm."""
        if record.beat_times_s is not None or not record.may_be_normal:
            return record
        view = view_of_record(record)
        beats, _ = Segmenter().advance(view, *self._detect(view))
        if not len(beats):
            return record
        times_s = view.seconds(beats["peak"] / SUBSAMPLES)
        found = replace(record, beat_times_s=times_s, beat_labels=np.full(len(times_s), "N"))
        sure = (beats["score"] > SURE_SCORE).mean() > 0.9
        return found if sure and playing.is_steady_sinus(found) else record

    def _with_arrhythmia(self, record: Record, length_s: tuple[float, float] = (15, 35), **chances: float) -> Record:
        """A steady sinus rhythm becomes one of the synthetic kinds, each by its chance. A short one gets longer."""
        rng, donors = self.rng, self.donors
        index = np.cumsum(list(chances.values())).searchsorted(rng.random())
        if index == len(chances) or not playing.is_steady_sinus(record):
            return record
        kind, duration_s = list(chances)[index], rng.uniform(*length_s)
        if self._sometimes(0.15):
            record = playing.averaged(record, rng)
        if kind == "block" and conduction.has_clear_p_waves(record):
            return conduction.with_block(record, rng.choice(conduction.BLOCKS, p=_BLOCK_SHARES), duration_s, rng)
        if kind in ("sinus", "block"):
            return conduction.sinus(record, *self._sinus_rate_and_swing(), duration_s, rng)
        if kind == "flutter":
            return conduction.with_flutter(record, [None, None, 2, 3, 4, 4][rng.integers(6)], duration_s, rng)
        if kind == "paced" and donors:
            return conduction.with_pacing(record, donors, duration_s, rng)
        if kind == "scripted" and self.scripts:
            return self.scripts.play(record, round(1.4 * duration_s), donors, rng)
        if record.duration_s < length_s[0] and (kind == "af" or self._sometimes(0.6)):
            record = augment.at_rate(record, None, duration_s)
        if kind == "af":
            return ectopy.with_af(record, int(rng.uniform(0.1, 0.5) * len(record.beat_labels)), rng)
        return ectopy.with_early_beats(record, "V" if kind == "v_beats" and donors else "S", donors, rng)

    def _sinus_rate_and_swing(self) -> tuple[float, float]:
        """Of an adult at rest, of an athlete, of a child, or in exercise."""
        rates_bpm, swings = _SINUS[self.rng.integers(len(_SINUS))]
        return self.rng.uniform(*rates_bpm), self.rng.uniform(*swings)

    def _as_from_a_device(self, record: Record, strongest_noise: float) -> Record:
        if self._sometimes(0.1):
            record = augment.vary_contact(record, self.rng)
        if self._sometimes(0.6):
            record = self.noise.add(record, strongest_noise, self.rng)
        return augment.filter_like_a_device(record, self.rng) if self._sometimes(0.5) else record
