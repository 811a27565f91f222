"""Training examples as the stream would give them to each model, and batches of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ecgedge.stream.arithmetic import RATE_HZ
from ecgedge.train.network import Batch

_STRETCH = (0.95, 1.05)
_ROW_BEATS, _FEWEST_BEATS = 512, 32
_AS_RECORDED = 0.25  # filters and other axes blur the findings of shape


class Sample(NamedTuple):
    """The examples from one recording. The window model has one, with `usable` for each second."""

    signal: np.ndarray
    features: np.ndarray
    allowed: np.ndarray
    usable: np.ndarray = np.empty(0, bool)
    findings: np.ndarray = np.empty((1, 0), np.float32)
    taught: np.ndarray | None = None


class BeatExamples:
    def __init__(self, samples: Sequence[Sample]) -> None:
        self._signal, self._features, self.allowed = (
            np.concatenate([sample[field] for sample in samples]) for field in range(3)
        )
        self.findings = np.empty((len(self.allowed), 0), np.float32)
        self._taught = _taught(samples)

    def epoch_size(self) -> int:
        return len(self.allowed)

    def batches(self, size: int, rng: np.random.Generator | None = None) -> Iterator[Batch]:
        """Shuffled if there is an `rng`; otherwise all of them in order."""
        for rows in _split(len(self.allowed), size, rng):
            taught = None if self._taught is None else self._taught[rows]
            yield Batch(self._signal[rows], self._features[rows], self.allowed[rows], taught=taught)


class _StreamedExamples:
    """Rows of one length, with `allowed` as `[row, step, label]`."""

    def __init__(self, signal: np.ndarray, allowed: np.ndarray) -> None:
        self._signal, self._allowed = signal, allowed
        self.allowed = np.concatenate(allowed)
        self.findings = np.empty((len(self.allowed), 0), np.float32)

    def epoch_size(self) -> int:
        return len(self._signal)


class ClipExamples(_StreamedExamples):
    """Clips of one length, with a label for each second. In training, half of them are turned over."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        super().__init__(
            np.concatenate([each.signal for each in samples]), np.stack([each.allowed for each in samples])
        )

    def batches(self, size: int, rng: np.random.Generator | None = None) -> Iterator[Batch]:
        for rows in _split(len(self._signal), size, rng):
            signs = rng.choice(np.array([-1, 1], np.int8), (len(rows), 1, 1, 1)) if rng else 1
            allowed = np.concatenate(self._allowed[rows])
            yield Batch(
                signs * self._signal[rows], np.empty((len(rows), 1, self._allowed.shape[1], 0), np.int8), allowed
            )


class SequenceExamples(_StreamedExamples):
    """Recordings end to end, as in a stream that has breaks, cut into rows with a label for each beat."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        shuffled = [samples[index] for index in np.random.default_rng(0).permutation(len(samples))]
        # A row starts with a recording, as a stream does. One that does not fit is cut off.
        rows: list[list[Sample]] = []
        beats = _ROW_BEATS
        for sample in shuffled:
            if beats > _ROW_BEATS - _FEWEST_BEATS:
                rows.append([])
                beats = 0
            rows[-1].append(sample)
            beats += len(sample.allowed)
        signal = np.stack([_filled([each.signal for each in row], False) for row in rows])
        self._features = np.stack([_filled([each.features for each in row], False) for row in rows])
        super().__init__(signal, np.stack([_filled([each.allowed for each in row], True) for row in rows]))

    def batches(self, size: int, rng: np.random.Generator | None = None) -> Iterator[Batch]:
        for rows in _split(len(self._signal), size, rng):
            signal = self._signal[rows].reshape(len(rows), 1, -1, 1)
            yield Batch(signal, self._features[rows, None], np.concatenate(self._allowed[rows]))


class WindowExamples:
    """An epoch takes one of each recording's copies, and turns, scales and stretches it anew."""

    def __init__(self, recordings: Sequence[Sequence[Sample]]) -> None:
        self._recordings = recordings
        self.allowed = np.concatenate([copies[0].allowed for copies in recordings])
        self.findings = np.concatenate([copies[0].findings for copies in recordings])

    def epoch_size(self) -> int:
        return len(self._recordings)

    def batches(self, size: int, rng: np.random.Generator | None = None) -> Iterator[Batch]:
        for rows in _split(len(self._recordings), size, rng):
            chosen = [self._recordings[row] for row in rows]
            samples = [_vary(_one_of(copies, rng), rng) if rng else copies[0] for copies in chosen]
            yield window_batch(samples)


Examples = BeatExamples | ClipExamples | SequenceExamples | WindowExamples


def window_batch(samples: Sequence[Sample]) -> Batch:
    return Batch(
        np.concatenate([sample.signal for sample in samples], axis=2),
        np.concatenate([sample.features for sample in samples]),
        np.concatenate([sample.allowed for sample in samples]),
        np.concatenate([np.where(sample.usable, index, -1) for index, sample in enumerate(samples)]),
        np.concatenate([sample.findings for sample in samples]),
        _taught(samples),
    )


def _filled(parts: Sequence[np.ndarray], filling: bool) -> np.ndarray:
    row = np.concatenate(parts)[:_ROW_BEATS]
    return np.pad(row, ((0, _ROW_BEATS - len(row)), (0, 0)), constant_values=filling)


def _taught(samples: Sequence[Sample]) -> np.ndarray | None:
    if not (widths := [each.taught.shape[1] for each in samples if each.taught is not None]):
        return None
    return np.concatenate(
        [np.full((len(each.allowed), widths[0]), np.nan) if each.taught is None else each.taught for each in samples],
        dtype=np.float32,
    )


def batch_count(examples: Examples, size: int) -> int:
    return max(examples.epoch_size() // size, 1)


def _split(count: int, size: int, rng: np.random.Generator | None) -> list[np.ndarray]:
    """Nearly equal batches: a last one of a few rows would upset batch normalisation."""
    return np.array_split(rng.permutation(count) if rng else np.arange(count), max(count // size, 1))


def _one_of(copies: Sequence[Sample], rng: np.random.Generator) -> Sample:
    return copies[0 if rng.random() < _AS_RECORDED else int(rng.integers(len(copies)))]


def _vary(sample: Sample, rng: np.random.Generator) -> Sample:
    """The trunk's input only: the beat statistics keep the true heart rate."""
    signal, step = sample.signal.ravel(), rng.uniform(*_STRETCH)
    seconds = int((len(signal) - 1) / step / RATE_HZ)
    slack = len(signal) - 1 - seconds * RATE_HZ * step
    positions = np.arange(seconds * RATE_HZ, dtype=np.float32) * np.float32(step) + np.float32(rng.random() * slack)
    whole = positions.astype(np.int32)
    before = signal.take(whole).astype(np.float32)
    varied = before + (positions % 1) * (signal.take(whole + 1, mode="clip") - before)
    varied *= np.float32(rng.uniform(0.85, 1.15) * (1 if rng.random() < 0.5 else -1))
    usable = sample.usable.take(whole[::RATE_HZ] // RATE_HZ + 1, mode="clip")
    usable[: sample.usable.argmax()] = False
    return sample._replace(signal=np.rint(varied).clip(-127, 127).astype(np.int8)[None, None, :, None], usable=usable)
