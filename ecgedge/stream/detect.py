"""The detector decides which candidates are beats."""

from itertools import count

import numpy as np

from ecgedge.runtime.backends import Runner
from ecgedge.stream.candidates import candidate_segments, find_candidates
from ecgedge.stream.frontend import NEXT_BEAT_WAIT, REFRACTORY, View


class Detector:
    """Runs NEXT_BEAT_WAIT ahead of the view, so that each final beat knows the one after it."""

    def __init__(self, model: Runner) -> None:
        self._model = model
        self._searched = 0
        self._decided = 0
        self._positions = np.empty(0, np.int64)
        self._scores = np.empty(0, np.int32)

    def advance(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the newly decided beats, and their scores in logit steps above zero."""
        decided = view.stop + NEXT_BEAT_WAIT
        searched = min(decided + REFRACTORY, view.end)
        positions, scores = self._positions, self._scores
        new = find_candidates(view, self._searched, searched)
        if len(new):
            logits = self._model(candidate_segments(view, new))[0].reshape(-1, 2).astype(np.int32)
            new_scores = logits[:, 1] - logits[:, 0]
            accepted = new_scores > 0
            positions = np.concatenate((positions, new[accepted]))
            scores = np.concatenate((scores, new_scores[accepted]))

        beats = _strongest(positions, scores) & (positions >= self._decided) & (positions < decided)
        rivals = positions.searchsorted(decided - REFRACTORY)
        self._positions, self._scores = positions[rivals:], scores[rivals:]
        self._searched, self._decided = searched, decided
        return positions[beats], scores[beats]


def _strongest(positions: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Which candidates have no stronger one within the refractory period. The earlier wins a tie."""
    wins = np.ones(len(positions), bool)
    for lag in count(1):
        close = positions[lag:] - positions[:-lag] < REFRACTORY
        if not close.any():
            break
        later_wins = scores[lag:] > scores[:-lag]
        wins[:-lag] &= ~(close & later_wins)
        wins[lag:] &= ~(close & ~later_wins)
    return wins
