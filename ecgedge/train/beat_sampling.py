"""Examples for the detector, the referee and the classifier."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ecgedge.data import augment
from ecgedge.data.record import Record, nearest, within
from ecgedge.labels import CLASS_CODES
from ecgedge.stream.beats.candidates import find_candidates
from ecgedge.stream.beats.classifier import BeatFinder
from ecgedge.stream.beats.detector import detector_input, scores_of, winners
from ecgedge.stream.beats.features import BeatFeatures
from ecgedge.stream.beats.referee import DOUBT, referee_input
from ecgedge.stream.signal.frontend import View
from ecgedge.train.examples import Sample
from ecgedge.train.sampling import Sampler, pieces_of, view_of_record

_PIECE_S = 120
_SAME_BEAT_S, _OTHER_WAVE_S = 0.1, 0.15
_EASY_SHARE = 0.15
_FAST = -18  # of the feature `interval`: 93 bpm
_CLASSIFIER_CHANCES = {
    "s_beats": 0.22,
    "v_beats": 0.26,
    "scripted": 0.22,
    "sinus": 0.19,
    "block": 0.05,
    "flutter": 0.02,
}
_COLUMN = {name: index for index, name in enumerate(BeatFeatures._fields)}


class DetectorSampler(Sampler):
    noise_share = 0.04

    def pieces(self, record: Record) -> Iterator[Record]:
        return iter(()) if record.beat_times_s is None else pieces_of(record, _PIECE_S)

    def vary(self, record: Record) -> Record:
        rng = self.rng
        record = self._with_arrhythmia(augment.pick_lead(record, rng), s_beats=0.1, v_beats=0.15, af=0.05)
        if self._sometimes(0.25):
            record = augment.retime(record, np.exp(rng.uniform(np.log(0.3), np.log(2.6))))
        if self._sometimes(0.15):
            record = augment.raise_t_waves(record, rng)
        if self._sometimes(0.1):
            record = augment.block_beats(record, rng)
        return self._as_from_a_device(augment.stretch(record, rng.uniform(0.8, 1.2)), 0.5)

    def sample(self, record: Record, thin: bool) -> Sample | None:
        view = view_of_record(record)
        positions, is_beat, kept = _labelled_candidates(record, view)
        if thin:
            size = np.abs(view.qrs_uv[positions - view.origin]) / view.levels_at(positions)
            easy = is_beat & (np.abs(size - 1) < 0.2) & (is_beat.mean() > 0.8 if len(size) else False)
            kept &= ~easy | (self.rng.random(len(kept)) < 2 * _EASY_SHARE)
        if not kept.any():
            return None
        features = np.empty((kept.sum(), 1, 1, 0), np.int8)
        return Sample(detector_input(view, positions[kept]), features, np.column_stack((~is_beat, is_beat))[kept])


class RefereeSampler(DetectorSampler):
    def pieces(self, record: Record) -> Iterator[Record]:
        return super().pieces(self._with_own_beats(record) if self._sometimes(0.3) else record)

    def _detect(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """There is no referee yet, so the detector decides alone."""
        positions = find_candidates(view, 0, view.end)
        if not len(positions):
            return positions, positions
        return winners(positions, scores_of(self.upstream["detector"], detector_input(view, positions)))

    def to_validate(self, record: Record) -> Record:
        """A clean recording has hardly any doubtful candidates."""
        return self.vary(record)

    def sample(self, record: Record, thin: bool) -> Sample | None:
        view = view_of_record(record)
        positions, is_beat, kept = _labelled_candidates(record, view)
        if not kept.any():
            return None
        scores = scores_of(self.upstream["detector"], detector_input(view, positions))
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
            return pieces_of(record, _PIECE_S)
        # With no beat labels, a normal or AF verdict says that nearly every beat is N.
        used = record.rhythms in ({"normal"}, {"af"}) and self._sometimes(0.6)
        return iter([self._with_own_beats(record)] if used else ())

    def vary(self, record: Record) -> Record:
        record = replace(record, beats_taught=None)  # these beats will not be those that a teacher saw
        record = self._with_arrhythmia(augment.pick_lead(record, self.rng), (15, 35), **_CLASSIFIER_CHANCES)
        if self._sometimes(0.2):
            record = augment.retime(record, np.exp(self.rng.uniform(np.log(0.55), np.log(1.6))))
        if self._sometimes(0.04):
            record = augment.raise_t_waves(record, self.rng)
        return self._as_from_a_device(augment.stretch(record, self.rng.uniform(0.87, 1.15)), 0.2)

    def sample(self, record: Record, thin: bool) -> Sample | None:
        view = view_of_record(record)
        described = BeatFinder(self.upstream).advance(view)
        if described is None:
            return None
        times_s = view.seconds(described.beats["position"])
        labels = np.full(len(times_s), "N")  # a false beat should not raise an alarm either
        taught = None
        if len(record.beat_labels) and record.beat_times_s is not None:
            index, distance_s = nearest(times_s, record.beat_times_s)
            labels = np.where(distance_s < _OTHER_WAVE_S, record.beat_labels[index], labels)
            if record.beats_taught is not None:
                taught = np.where(distance_s[:, None] < _OTHER_WAVE_S, record.beats_taught[index], np.nan)
        allowed = labels[:, None] == np.array(CLASS_CODES)
        kept = allowed.any(axis=1) & ~within(times_s, record.unscored_s)
        if thin:
            # Only beats far from any boundary are thinned, so the classes keep their odds where it matters.
            features = described.features[:, 0, 0].T
            on_time = np.minimum(*(features[_COLUMN[f"interval_vs_{name}"]] for name in ("recent", "steady"))) > -14
            sped_up = features[_COLUMN["run_length"]] > 0
            easy = (labels == "N") & on_time & (features[_COLUMN["long_template_mismatch"]] < 20)
            easy &= ~(sped_up & (features[_COLUMN["interval"]] < _FAST))
            kept &= ~easy | (self.rng.random(len(kept)) < _EASY_SHARE)
            # A run whose onset is out of sight looks like sinus tachycardia, which is far more common.
            kept &= ~((labels == "S") & on_time & ~sped_up)
        taught = None if taught is None else taught[kept]
        sample = Sample(described.signal[kept], described.features[kept], allowed[kept], taught=taught)
        return sample if kept.any() else None
