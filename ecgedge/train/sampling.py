"""Run recordings through the stream's own stages, and label what each model would be given."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ecgedge.data import augment, ectopy
from ecgedge.data.record import Record
from ecgedge.runtime.backends import Model
from ecgedge.stream.arithmetic import SUBSAMPLES
from ecgedge.stream.beats.detector import Detector
from ecgedge.stream.beats.segments import Segmenter
from ecgedge.stream.rhythm.beat_statistics import SURE_SCORE
from ecgedge.stream.signal.frontend import View, view_of
from ecgedge.train.examples import Sample
from ecgedge.train.recipe import ModelRecipe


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
        return found if sure and ectopy.is_steady_sinus(found) else record

    def _with_arrhythmia(self, record: Record, chances: tuple[float, float, float, float]) -> Record:
        """`chances` are those of S beats, V beats, AF and sinus arrhythmia, in a steady sinus rhythm."""
        rng = self.rng
        kind = np.cumsum(chances).searchsorted(rng.random())
        if kind == len(chances) or not ectopy.is_steady_sinus(record):
            return record
        if record.duration_s < 15 and (kind == 2 or self._sometimes(0.6)):
            record = augment.at_rate(record, None, rng.uniform(15, 35))
        if kind == 3:
            return ectopy.with_sinus_arrhythmia(record, rng)
        if kind == 2:
            return ectopy.with_af(record, int(rng.uniform(0.1, 0.5) * len(record.beat_labels)), rng)
        return ectopy.with_early_beats(record, "V" if kind and self.donors else "S", self.donors, rng)

    def _as_from_a_device(self, record: Record, strongest_noise: float) -> Record:
        if self._sometimes(0.1):
            record = augment.vary_contact(record, self.rng)
        if self._sometimes(0.6):
            record = self.noise.add(record, strongest_noise, self.rng)
        return augment.filter_like_a_device(record, self.rng) if self._sometimes(0.5) else record
