"""Real timing for synthetic recordings: stretches of annotations without a signal, played with another's beats."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ecgedge.data.playing import BARE, fibrillating, played
from ecgedge.data.record import Record
from ecgedge.labels import AF, NORMAL, OTHER, N, S, V

_INTERVALS_S = (0.26, 2.9)  # beyond these, the annotator mostly erred


class Scripts:
    """Draws a patient first, so that one with thousands of spells does not stand for all."""

    def __init__(self, records: Sequence[Record]) -> None:
        self._patients = []
        self._moments: dict[str, list[tuple[int, np.ndarray]]] = {}
        for number, record in enumerate(records):
            assert record.beat_times_s is not None
            times_s, labels = record.beat_times_s, record.beat_labels
            bounds_s = record.fibrillation_s[record.fibrillation_s[:, 0].argsort()].ravel()
            in_af = bounds_s.searchsorted(times_s, "right") % 2 == 1
            early = (labels == S) & ~in_af
            self._patients.append((times_s, labels, in_af))
            moments = {
                "edge of AF": np.diff(in_af),
                "AF": in_af,
                "run": early[:-2] & early[1:-1] & early[2:],
                "early beat": early,
                "long interval": (np.diff(times_s) > 1.4) & ~in_af[1:],
                "no AF": ~in_af,
            }
            for kind, chosen in moments.items():
                if chosen.any():
                    self._moments.setdefault(kind, []).append((number, chosen.nonzero()[0].astype(np.int32)))

    def __bool__(self) -> bool:
        return bool(self._moments)

    def play(self, record: Record, count: int, donors: Sequence[np.ndarray], rng: np.random.Generator) -> Record:
        """`count` beats around a moment of some kind, with the waves of `record`."""
        kinds = list(self._moments)
        shares = np.array([{"edge of AF": 2.5, "run": 2, "early beat": 2.5}.get(kind, 1) for kind in kinds])
        found = self._moments[kinds[rng.choice(len(kinds), p=shares / shares.sum())]]
        weights = np.array([min(len(beats), 100) for _, beats in found]) ** 0.5
        number, beats = found[rng.choice(len(found), p=weights / weights.sum())]
        first = max(
            min(rng.choice(beats) - int(rng.uniform(0.2, 0.8) * count), len(self._patients[number][0]) - count), 0
        )
        times_s, labels, in_af = (each[first : first + count] for each in self._patients[number])

        waves = np.where((labels == V) & bool(donors), V, np.where(in_af, BARE, np.where(labels == S, S, N)))
        intervals_s = np.diff(times_s, prepend=0) * np.exp(rng.normal(0, 0.08))
        # The annotations are rounded to 8 ms, which would pass for an irregular pulse at a fast rate.
        steps_s = np.diff(intervals_s[1:])
        small = np.abs(steps_s) < 0.012
        intervals_s[1:-1] += small * steps_s / 4
        intervals_s[2:] -= small * steps_s / 4
        made = played(record, waves, intervals_s.clip(*_INTERVALS_S), rng, donors, int(rng.choice([1, 1, 3])))
        assert made.beat_times_s is not None
        edges = np.diff(in_af, prepend=False, append=False).nonzero()[0]
        made = fibrillating(made, (np.append(made.beat_times_s, np.inf)[edges] - 0.2).reshape(-1, 2), rng)
        rhythms = {AF} if in_af.mean() > 0.8 else {AF, OTHER} if in_af.any() else {OTHER}
        return replace(made, rhythms=frozenset({NORMAL, OTHER} if (waves == N).all() else rhythms))
