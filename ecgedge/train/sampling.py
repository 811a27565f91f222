"""Run recordings through the stream's own stages, and label what each model would be given."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import ClassVar

import numpy as np

from ecgedge.data import augment, ectopy
from ecgedge.data.diagnoses import RHYTHM_FINDINGS, implied_findings
from ecgedge.data.record import BEAT_LABELS, RHYTHM_LABELS, Record, nearest, within
from ecgedge.runtime.backends import Model
from ecgedge.runtime.graph import warmup_steps
from ecgedge.stream.beats import BeatFinder
from ecgedge.stream.candidates import candidate_segments, find_candidates
from ecgedge.stream.columns import trunk_input, usable_seconds
from ecgedge.stream.condition import RATE_HZ
from ecgedge.stream.describe import FEATURES
from ecgedge.stream.detect import scores_of, winners
from ecgedge.stream.frontend import View, view_of
from ecgedge.stream.referee import DOUBT, referee_input
from ecgedge.stream.segment import SUBSAMPLES
from ecgedge.stream.statistics import NO_ROWS, SURE_SCORE, BeatStatistics, pool_beats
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

    def _with_own_beats(self, record: Record) -> Record:
        """Model-labelled beats for a recording that has none, if they are a steady sinus rhythm."""
        if record.beat_times_s is not None or not record.may_be_normal:
            return record
        view = _view(record)
        described = BeatFinder(self.upstream).advance(view)
        if described is None:
            return record
        times_s = view.seconds(described.beats.peak / SUBSAMPLES)
        found = replace(record, beat_times_s=times_s, beat_labels=np.full(len(times_s), "N"))
        sure = (described.beats.score > SURE_SCORE).mean() > 0.9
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


class DetectorSampler(Sampler):
    noise_share = 0.04

    def pieces(self, record: Record) -> Iterator[Record]:
        return iter(()) if record.beat_times_s is None else _pieces(record, _PIECE_S)

    def vary(self, record: Record) -> Record:
        rng = self.rng
        record = self._with_arrhythmia(augment.pick_lead(record, rng), (0.1, 0.15, 0.05, 0))
        if self._sometimes(0.25):
            record = augment.retime(record, np.exp(rng.uniform(np.log(0.3), np.log(2.6))))
        if self._sometimes(0.15):
            record = augment.raise_t_waves(record, rng)
        if self._sometimes(0.1):
            record = augment.block_beats(record, rng)
        return self._as_from_a_device(augment.stretch(record, rng.uniform(0.8, 1.2)), 0.5)

    def sample(self, record: Record, thin: bool) -> Sample | None:
        view = _view(record)
        positions, is_beat, kept = _labelled_candidates(record, view)
        if thin:
            size = np.abs(view.qrs_uv[positions - view.origin]) / view.level_at(positions)
            easy = is_beat & (np.abs(size - 1) < 0.2) & (is_beat.mean() > 0.8 if len(size) else False)
            kept &= ~easy | (self.rng.random(len(kept)) < 2 * _EASY_SHARE)
        if not kept.any():
            return None
        features = np.empty((kept.sum(), 1, 1, 0), np.int8)
        return Sample(candidate_segments(view, positions[kept]), features, np.column_stack((~is_beat, is_beat))[kept])


class RefereeSampler(DetectorSampler):
    def pieces(self, record: Record) -> Iterator[Record]:
        return super().pieces(self._with_own_beats(record) if self._sometimes(0.3) else record)

    def to_validate(self, record: Record) -> Record:
        """A clean recording has hardly any doubtful candidates."""
        return self.vary(record)

    def sample(self, record: Record, thin: bool) -> Sample | None:
        view = _view(record)
        positions, is_beat, kept = _labelled_candidates(record, view)
        if not kept.any():
            return None
        scores = scores_of(self.upstream["detector"], candidate_segments(view, positions))
        kept &= np.abs(scores) < DOUBT
        if not kept.any():
            return None
        signal, features = referee_input(view, positions[kept], scores[kept], *winners(positions, scores))
        return Sample(signal, features, np.column_stack((~is_beat, is_beat))[kept])


def _labelled_candidates(record: Record, view: View) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The candidates, which of them are beats, and of which that is certain."""
    assert record.beat_times_s is not None
    positions = find_candidates(view, 0, view.end)
    times_s = view.seconds(positions)
    _, distance_s = nearest(times_s, record.beat_times_s)
    is_beat = distance_s < _SAME_BEAT_S
    return positions, is_beat, (is_beat | (distance_s > _OTHER_WAVE_S)) & ~within(times_s, record.unscored_s)


class ClassifierSampler(Sampler):
    def pieces(self, record: Record) -> Iterator[Record]:
        if record.beat_times_s is not None:
            return _pieces(record, _PIECE_S)
        # With no beat labels, a normal or AF verdict says that nearly every beat is N.
        used = record.rhythms in ({"normal"}, {"af"}) and self._sometimes(0.6)
        return iter([self._with_own_beats(record)] if used else ())

    def vary(self, record: Record) -> Record:
        record = self._with_arrhythmia(augment.pick_lead(record, self.rng), (0.4, 0.2, 0.05, 0.1))
        if self._sometimes(0.2):
            record = augment.retime(record, np.exp(self.rng.uniform(np.log(0.55), np.log(1.6))))
        if self._sometimes(0.04):
            record = augment.raise_t_waves(record, self.rng)
        return self._as_from_a_device(augment.stretch(record, self.rng.uniform(0.87, 1.15)), 0.2)

    def sample(self, record: Record, thin: bool) -> Sample | None:
        view = _view(record)
        described = BeatFinder(self.upstream).advance(view)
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
    _LEAD_IN_S = 45

    def pieces(self, record: Record) -> Iterator[Record]:
        if record.rhythms or record.findings:
            # A label on a long recording is taken to hold throughout.
            pieces = [record] if record.duration_s <= WHOLE_S else _pieces(record, WINDOW_S)
            return (self._with_own_beats(piece) for piece in pieces if piece.duration_s >= SHORTEST_S)
        ends_s = self.rng.permutation(np.arange(self._LEAD_IN_S + WINDOW_S, record.duration_s, WINDOW_S))
        return islice(filter(None, (self._holter_window(record, end_s) for end_s in ends_s)), self._HOLTER_WINDOWS)

    def turns(self, record: Record) -> int:
        """The few recordings with findings of shape are all there is to learn those from."""
        return 2 if record.findings.keys() - RHYTHM_FINDINGS else 1

    def _holter_window(self, record: Record, end_s: float) -> Record | None:
        """These teach the hard case, that frequent early beats are not AF, and a stream that is long under way."""
        window = record.cut(end_s - WINDOW_S, end_s)
        if window.beat_times_s is None or within(window.beat_times_s, window.unscored_s).any():
            return None
        in_af = within(window.beat_times_s, window.fibrillation_s)
        if in_af.any() and in_af.all():
            rhythm, findings = "af", {}
        elif not in_af.any() and np.isin(window.beat_labels, ("S", "V")).sum() >= 3:
            rhythm, findings = "other", _ectopic_findings(window)
        else:
            return None
        piece = record.cut(end_s - WINDOW_S - self._LEAD_IN_S, end_s)
        lead_in_s = np.array([[0, self._LEAD_IN_S]])
        return replace(piece, rhythms=frozenset({rhythm}), findings=findings, unscored_s=lead_in_s)

    def vary(self, record: Record) -> Record:
        rng = self.rng
        turns = len(record.leads_mv) > 1 and self._sometimes(0.6)
        record = augment.turn_axis(record, rng.uniform(-0.4, 0.8) if turns else 0)
        varied = self._with_arrhythmia(record, (0.07, 0.02, 0.03, 0.04))
        if varied is not record:
            record = _relabelled(varied)
        elif record.beat_times_s is not None and record.duration_s < WINDOW_S / 2:
            record = self._repeated(record)
        # A part of a normal or AF recording is the same; a part of any other may not be.
        elif record.rhythms in ({"normal"}, {"af"}) and 12 < record.duration_s <= WHOLE_S and self._sometimes(0.2):
            length_s = rng.uniform(10, record.duration_s)
            start_s = rng.uniform(0, record.duration_s - length_s)
            record = record.cut(start_s, start_s + length_s)
        # Size is evidence for some findings, but never for a rhythm.
        spread = 0.05 if record.findings.keys() - RHYTHM_FINDINGS else 0.6
        record = replace(record, leads_mv=record.leads_mv * np.exp(rng.normal(0, spread)))
        return self._as_from_a_device(augment.stretch(record, rng.uniform(0.97, 1.03)), 0.1)

    def _repeated(self, record: Record) -> Record:
        """A resting ECG is shorter than a wearer's, and seldom very fast or slow: alone they teach that fast is AF."""
        rng, length_s = self.rng, self.rng.uniform(10, WINDOW_S)
        if record.rhythms == {"af"} and self._sometimes(0.4):
            return replace(augment.at_rate(record, rng.uniform(60, 160), length_s), findings=implied_findings("af"))
        if record.rhythms == {"normal"} and self._sometimes(0.1):
            rate_bpm = rng.uniform(110, 230) if self._sometimes(0.8) else rng.uniform(28, 44)
            findings = implied_findings("other") | ({"sinus_tachycardia": rate_bpm > 100} if rate_bpm < 150 else {})
            return replace(augment.at_rate(record, rate_bpm, length_s), rhythms=frozenset({"other"}), findings=findings)
        only_normal_beats = (record.beat_labels == "N").all()
        return augment.at_rate(record, None, length_s) if only_normal_beats and self._sometimes(0.3) else record

    def sample(self, record: Record, thin: bool) -> Sample | None:
        view = _view(record)
        seconds, warmup_s = view.end // RATE_HZ, warmup_steps(self.recipe.geometry)
        lead_in_s = int(record.unscored_s[record.unscored_s[:, 0] <= 0, 1].max(initial=0))
        usable = usable_seconds(view, 0, seconds, warmup_s) & (np.arange(seconds) >= lead_in_s)
        if not usable.any():
            return None
        rows = NO_ROWS
        if described := BeatFinder(self.upstream).advance(view):
            logits = self.upstream["classifier"].logits(described.segments, described.features)
            counted = np.append(usable, False)[described.beats.position // RATE_HZ]
            rows = BeatStatistics().rows(described, logits)[counted]
        features = pool_beats(rows, np.array([0]), np.array([len(rows)]), usable.sum(keepdims=True)).features
        allowed = np.array([[label in record.rhythms or not record.rhythms for label in RHYTHM_LABELS]])
        findings = np.array([[record.findings.get(name, np.nan) for name in self.recipe.findings]], np.float32)
        first = max(lead_in_s - warmup_s, 0)
        return Sample(trunk_input(view, first, seconds), features, allowed, usable[first:], findings)


def _ectopic_findings(record: Record) -> dict[str, bool]:
    labels = "".join(record.beat_labels)
    return {
        "atrial_fibrillation": False,
        "atrial_premature_beat": "S" in labels,
        "ventricular_premature_beat": "V" in labels,
        "bigeminy": bool(re.search("([SV]N){3}", labels)),
    }


def _relabelled(record: Record) -> Record:
    """The findings of a recording with a synthetic arrhythmia. The sinus rhythm before AF is only a lead-in."""
    if len(record.fibrillation_s):
        lead_in_s = np.array([[0, record.fibrillation_s[0, 0]]])
        return replace(record, findings=implied_findings("af"), unscored_s=lead_in_s)
    if (record.beat_labels == "N").all():
        return replace(record, rhythms=frozenset({"normal", "other"}))
    return replace(record, findings=_ectopic_findings(record))


SAMPLERS: dict[str, type[Sampler]] = {
    "detector": DetectorSampler,
    "referee": RefereeSampler,
    "classifier": ClassifierSampler,
    "window": WindowSampler,
}
