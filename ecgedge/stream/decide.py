"""From the head's logits to a window's rhythm and findings."""

from itertools import repeat

import numpy as np

from ecgedge.events import Window, in_bulk
from ecgedge.labels import AF, FAST_BPM, NORMAL, OTHER, SLOW_BPM, UNREADABLE, finding
from ecgedge.runtime.bundle import ModelEntry
from ecgedge.runtime.graph import sigmoid, softmax

AF_MARGIN = 24  # logit steps by which `other` must lead `af` to become `normal`


class Decider:
    def __init__(self, entry: ModelEntry) -> None:
        self._labels = entry.labels
        self._normal, self._af, self._other = map(entry.labels.index, (NORMAL, AF, OTHER))
        self._declined = np.array([label == UNREADABLE for label in entry.labels], float)
        assessed = entry.assessed
        self._outputs, self._names = np.array(list(assessed), int), [each.name for each in assessed.values()]
        self._limits = np.array([(finding(each.name).of_rhythm and each.threshold) or 1 for each in assessed.values()])

    def windows(
        self,
        starts_s: np.ndarray,
        ends_s: np.ndarray,
        logits: np.ndarray,
        enough: np.ndarray,
        regular: np.ndarray,
        rates_bpm: np.ndarray,
    ) -> list[Window]:
        """A window without `enough` beats and signal is unreadable, whatever its logits."""
        probabilities = np.where(enough[:, None], softmax(logits[:, : len(self._labels)]), self._declined)
        findings, best = sigmoid(logits[:, self._outputs]).round(4), probabilities.argmax(axis=1)
        if (plain := regular & (best == self._other)).any():
            # The training labels call some such recordings `other` for no reason that a wearer could be given.
            plain &= (rates_bpm >= SLOW_BPM) & (rates_bpm <= FAST_BPM) & (findings <= self._limits).all(axis=1)
            best[plain & (logits[:, self._other].astype(int) - logits[:, self._af] >= AF_MARGIN)] = self._normal
        rhythms = [self._labels[index] for index in best.tolist()]
        readable = [rhythm != UNREADABLE for rhythm in rhythms]
        return in_bulk(
            Window,
            starts_s.tolist(),
            ends_s.tolist(),
            rhythms,
            list(map(dict, map(zip, repeat(self._labels), probabilities.round(4).tolist()))),
            np.where(readable, rates_bpm.round(1), np.array(None)).tolist(),
            list(map(dict, map(zip, [self._names if each else () for each in readable], findings.tolist()))),
        )
