"""Run recordings through the stream's own stages, and label what each model would be given."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ecgedge.data import augment
from ecgedge.data.record import BEAT_LABELS, RHYTHM_LABELS, Record, nearest, within
from ecgedge.runtime.backends import Runner
from ecgedge.runtime.graph import warmup_steps
from ecgedge.stream.beats import BeatFinder
from ecgedge.stream.candidates import candidate_segments, find_candidates
from ecgedge.stream.columns import trunk_input, usable_seconds
from ecgedge.stream.condition import RATE_HZ
from ecgedge.stream.describe import FEATURES
from ecgedge.stream.frontend import View, view_of
from ecgedge.stream.statistics import NO_ROWS, BeatStatistics, pool_beats
from ecgedge.stream.windows import SHORTEST_S, WHOLE_S, WINDOW_S
from ecgedge.train.examples import Sample
from ecgedge.train.recipe import ModelRecipe

_PIECE_S = 120
_SAME_BEAT_S, _OTHER_WAVE_S = 0.1, 0.15
_EASY_SHARE = 0.15
_COLUMN = {name: index for index, name in enumerate(FEATURES)}


def _view(record: Record) -> View:
    return view_of(record.leads_mv[0], record.rate_hz)


def _pieces(record: Record, length_s: float) -> Iterator[Record]:
    count = max(int(record.duration_s // length_s), 1)
    bounds_s = np.linspace(0, record.duration_s, count + 1)
    return map(record.cut, bounds_s[:-1], bounds_s[1:])


@dataclass
class Sampler(ABC):
    recipe: ModelRecipe
    upstream: Mapping[str, Runner]
    noise: augment.Noise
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

    def _sometimes(self, chance: float) -> bool:
        return self.rng.random() < chance

    def _as_from_a_device(self, record: Record, strongest_noise: float) -> Record:
        if self._sometimes(0.1):
            record = augment.vary_contact(record, self.rng)
        if self._sometimes(0.6):
            record = self.noise.add(record, strongest_noise, self.rng)
        return augment.filter_like_a_device(record, self.rng) if self._sometimes(0.5) else record


class DetectorSampler(Sampler):
    noise_share = 0.04

    def pieces(self, record: Record) -> Iterator[Record]:
        return iter(()) if record.beat_times_s is None else _pieces(record, _PIECE_S)

    def vary(self, record: Record) -> Record:
        rng = self.rng
        record = augment.pick_lead(record, rng)
        if self._sometimes(0.25):
            record = augment.retime(record, np.exp(rng.uniform(np.log(0.3), np.log(2.6))))
        if self._sometimes(0.15):
            record = augment.raise_t_waves(record, rng)
        if self._sometimes(0.1):
            record = augment.block_beats(record, rng)
        return self._as_from_a_device(augment.stretch(record, rng.uniform(0.8, 1.2)), 0.4)

    def sample(self, record: Record, thin: bool) -> Sample | None:
        assert record.beat_times_s is not None
        view = _view(record)
        positions = find_candidates(view, 0, view.end)
        times_s = view.seconds(positions)
        _, distance_s = nearest(times_s, record.beat_times_s)
        is_beat = distance_s < _SAME_BEAT_S
        kept = (is_beat | (distance_s > _OTHER_WAVE_S)) & ~within(times_s, record.unscored_s)
        if thin:
            size = np.abs(view.qrs_uv[positions - view.origin]) / view.level_at(positions)
            easy = is_beat & (np.abs(size - 1) < 0.2) & (is_beat.mean() > 0.8 if len(size) else False)
            kept &= ~easy | (self.rng.random(len(kept)) < 2 * _EASY_SHARE)
        if not kept.any():
            return None
        features = np.empty((kept.sum(), 1, 1, 0), np.int8)
        return Sample(candidate_segments(view, positions[kept]), features, np.column_stack((~is_beat, is_beat))[kept])


class ClassifierSampler(Sampler):
    def pieces(self, record: Record) -> Iterator[Record]:
        if record.beat_times_s is not None:
            return _pieces(record, _PIECE_S)
        # With no beat labels, a normal or AF verdict says that nearly every beat is N.
        return iter([record] if record.rhythms in ({"normal"}, {"af"}) and self._sometimes(0.5) else ())

    def vary(self, record: Record) -> Record:
        record = augment.pick_lead(record, self.rng)
        if self._sometimes(0.2):
            record = augment.retime(record, np.exp(self.rng.uniform(np.log(0.55), np.log(1.6))))
        if self._sometimes(0.04):
            record = augment.raise_t_waves(record, self.rng)
        return self._as_from_a_device(augment.stretch(record, self.rng.uniform(0.87, 1.15)), 0.2)

    def sample(self, record: Record, thin: bool) -> Sample | None:
        view = _view(record)
        described = BeatFinder(self.upstream["detector"]).advance(view)
        if described is None:
            return None
        times_s = view.seconds(described.beats.position)
        labels = np.full(len(times_s), "N")  # a false beat should not raise an alarm either
        if len(record.beat_labels) and record.beat_times_s is not None:
            index, distance_s = nearest(times_s, record.beat_times_s)
            labels = np.where(distance_s < _OTHER_WAVE_S, record.beat_labels[index], labels)
        allowed = labels[:, None] == np.array(BEAT_LABELS)
        kept = allowed.any(axis=1) & ~within(times_s, record.unscored_s)
        if thin:
            # Only beats far from any boundary are thinned, so the classes keep their odds where it matters.
            features = described.features[:, 0, 0].T
            on_time = np.minimum(*(features[_COLUMN[f"interval_vs_{name}"]] for name in ("recent", "steady"))) > -14
            easy = (labels == "N") & on_time & (features[_COLUMN["long_template_mismatch"]] < 20)
            kept &= ~easy | (self.rng.random(len(kept)) < _EASY_SHARE)
        return Sample(described.segments[kept], described.features[kept], allowed[kept]) if kept.any() else None


class WindowSampler(Sampler):
    noise_share = 0.06
    _HOLTER_WINDOWS = 20

    def pieces(self, record: Record) -> Iterator[Record]:
        if record.rhythms:
            return iter([record] if SHORTEST_S <= record.duration_s <= WHOLE_S else ())
        labelled = [replace(piece, rhythms=_holter_rhythms(piece)) for piece in _pieces(record, WINDOW_S)]
        labelled = [piece for piece in labelled if piece.rhythms]
        return (labelled[index] for index in self.rng.permutation(len(labelled))[: self._HOLTER_WINDOWS])

    def vary(self, record: Record) -> Record:
        rng = self.rng
        record = augment.turn_axis(record, rng.uniform(-0.4, 1.0) if len(record.leads_mv) > 1 else 0)
        if record.beat_times_s is not None and record.duration_s < WINDOW_S / 2:
            record = self._at_another_rate(record)
        # A part of a normal or AF recording is the same; a part of any other may not be.
        if record.rhythms in ({"normal"}, {"af"}) and record.duration_s > 12 and self._sometimes(0.2):
            length_s = rng.uniform(10, record.duration_s)
            start_s = rng.uniform(0, record.duration_s - length_s)
            record = record.cut(start_s, start_s + length_s)
        return self._as_from_a_device(augment.stretch(record, rng.uniform(0.97, 1.03)), 0.1)

    def _at_another_rate(self, record: Record) -> Record:
        """The corpora have few very fast or slow regular rhythms, so alone they teach that fast is AF."""
        rng, length_s = self.rng, self.rng.uniform(10, WINDOW_S)
        if record.rhythms == {"af"} and self._sometimes(0.5):
            return augment.at_rate(record, rng.uniform(60, 160), length_s)
        if record.rhythms == {"normal"} and self._sometimes(0.15):
            rate_bpm = rng.uniform(110, 230) if self._sometimes(0.8) else rng.uniform(28, 44)
            return replace(augment.at_rate(record, rate_bpm, length_s), rhythms=frozenset({"other"}))
        return record

    def sample(self, record: Record, thin: bool) -> Sample | None:
        view = _view(record)
        seconds = view.end // RATE_HZ
        usable = usable_seconds(view, 0, seconds, warmup_steps(self.recipe.geometry))
        rows = NO_ROWS
        if described := BeatFinder(self.upstream["detector"]).advance(view):
            logits = self.upstream["classifier"](described.segments, described.features)[0][:, 0, 0]
            counted = np.append(usable, False)[described.beats.position // RATE_HZ]
            rows = BeatStatistics().rows(described, logits)[counted]
        features = pool_beats(rows, np.array([0]), np.array([len(rows)]), usable.sum(keepdims=True)).features
        allowed = np.array([[label in record.rhythms for label in RHYTHM_LABELS]])
        return Sample(trunk_input(view, 0, seconds), features, allowed, usable) if usable.any() else None


def _holter_rhythms(piece: Record) -> frozenset[str]:
    """Holter windows teach the hard case: frequent early beats are not AF."""
    if piece.beat_times_s is None or within(piece.beat_times_s, piece.unscored_s).any():
        return frozenset()
    in_af = within(piece.beat_times_s, piece.af_s)
    if in_af.any():
        return frozenset({"af"} if in_af.all() else ())
    return frozenset({"other"} if np.isin(piece.beat_labels, ("S", "V")).sum() >= 3 else ())


SAMPLERS: dict[str, type[Sampler]] = {
    "detector": DetectorSampler,
    "classifier": ClassifierSampler,
    "window": WindowSampler,
}
