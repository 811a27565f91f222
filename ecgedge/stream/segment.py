"""Beat segmentation: the R peak, the interval before it, and the waveform around it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ecgedge.stream.condition import RATE_HZ
from ecgedge.stream.frontend import NEXT_BEAT_WAIT, View
from ecgedge.stream.history import History
from ecgedge.stream.scaling import compand
from ecgedge.stream.stopwatch import stage

BEFORE, AFTER = 44, 52
SUBSAMPLES = 16
LONGEST_INTERVAL = 15 * RATE_HZ  # a longer silence cannot be told from a lead that is off
SUSPECT_INTERVAL = 288  # slower than 27 bpm
SEARCH = 8
POLARITY_BEATS = 32


class Beats(NamedTuple):
    """A block of beats; every field has a row for each."""

    position: np.ndarray  # of the candidate
    peak: np.ndarray  # in SUBSAMPLES of an internal sample
    interval: np.ndarray  # since the peak before, in the same unit; 0 where unknown
    polarity: np.ndarray  # of the usual QRS: 1 or -1
    score: np.ndarray
    waveform: np.ndarray

    def take(self, rows: slice) -> "Beats":
        return Beats(*(field[rows] for field in self))

    @staticmethod
    def joined(blocks: Sequence["Beats"]) -> "Beats":
        return Beats(*map(np.concatenate, zip(*blocks, strict=True)))


class Segmenter:
    def __init__(self) -> None:
        self._votes = History(POLARITY_BEATS)
        self._last_peak = -2 * LONGEST_INTERVAL * SUBSAMPLES
        self._waiting: Beats | None = None

    @stage("segmentation")
    def advance(self, view: View, positions: np.ndarray, scores: np.ndarray) -> tuple[Beats, int] | None:
        """The beats not yet reported, and how many of them are final; None if there are no final ones."""
        beats = self._waiting
        if len(positions):
            new = self._cut(view, positions, scores)
            beats = Beats.joined((beats, new)) if beats else new
        if beats is None:
            return None
        final = int(beats.position.searchsorted(view.stop))
        self._waiting = beats.take(slice(final, None))
        return (beats, final) if final else None

    def _cut(self, view: View, positions: np.ndarray, scores: np.ndarray) -> Beats:
        polarity, peaks = self._locate(view, positions)
        rows_uv = view.cut(view.ecg_uv, _samples(peaks), BEFORE, AFTER)
        waveform = compand(_centred(rows_uv), view.level_at(positions))
        return Beats(positions, peaks, self._intervals(view, peaks), polarity, scores, waveform)

    def _locate(self, view: View, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Stay with the usual lobe of the QRS: hopping between R and S would look like an irregular pulse."""
        near_uv = _centred(view.cut(view.ecg_uv, positions, 2 * SEARCH, 2 * SEARCH + 1))
        inner = slice(SEARCH, -SEARCH)
        up, down = near_uv[:, inner].max(axis=1), -near_uv[:, inner].min(axis=1)
        vote = (64 * (up - down) / np.maximum(np.abs(up) + np.abs(down), 1)).astype(np.int32)
        tally = self._votes.sums(vote) + vote
        # A tied vote goes to the candidate's own lobe, which inverts with the signal too.
        polarity = np.where(tally + np.copysign(0.5, view.qrs_uv[positions - view.origin]) > 0, 1, -1)
        near_uv *= np.where(vote * polarity < -21, -polarity, polarity)[:, None]  # twice as large the other way

        top = near_uv[:, inner].argmax(axis=1) + SEARCH
        left, middle, right = near_uv[np.arange(len(top)), top + np.array([[-1], [0], [1]])]
        half = SUBSAMPLES // 2
        vertex = (half * (right - left) / np.maximum(2 * middle - left - right, 1)).astype(np.int64)
        vertex = np.minimum(np.maximum(vertex, -half), half - 1)
        return polarity, (positions + top - 2 * SEARCH) * SUBSAMPLES + vertex

    def _intervals(self, view: View, peaks: np.ndarray) -> np.ndarray:
        previous = np.concatenate(([self._last_peak], peaks[:-1]))
        self._last_peak = peaks[-1]
        starts, ends = _samples(previous), _samples(peaks)
        known = (ends - starts <= LONGEST_INTERVAL) & ~view.gaps.overlap(starts, ends)
        for index in (known & (ends - starts >= SUSPECT_INTERVAL)).nonzero()[0]:
            known[index] = _is_quiet(view, starts[index], ends[index])
        return (peaks - previous) * known


def _is_quiet(view: View, start: int, end: int) -> bool:
    """Whether a long interval is real. Noise or a swing of the baseline as large as a beat may hide beats."""
    between = slice(start + RATE_HZ // 2 - view.origin, end - RATE_HZ // 4 - view.origin)
    beat_uv = min(np.abs(view.cut(view.qrs_uv, np.array([start, end]), SEARCH, SEARCH)).max(axis=1))
    return bool(2 * np.abs(view.qrs_uv[between]).max() < beat_uv and np.abs(view.ecg_uv[between]).max() < beat_uv)


def _samples(peaks: np.ndarray) -> np.ndarray:
    return (peaks + SUBSAMPLES // 2) // SUBSAMPLES


def _centred(rows_uv: np.ndarray) -> np.ndarray:
    rows_uv -= np.trunc(np.add.reduce(rows_uv, axis=1, keepdims=True) / rows_uv.shape[1])
    return rows_uv


def has_successor(view: View, beats: Beats, final: int) -> tuple[np.ndarray, np.ndarray]:
    """For each final beat: whether the next came within the wait, and whether the wait was cut short."""
    positions = beats.position[:final]
    arrived = np.zeros(final, bool)
    following = slice(1, final + 1)
    count = len(beats.position[following])
    arrived[:count] = (beats.position[following] - positions[:count] <= NEXT_BEAT_WAIT) & (
        beats.interval[following] > 0
    )
    waited = positions + NEXT_BEAT_WAIT
    return arrived, view.gaps.overlap(positions, waited) | (waited > view.end)
