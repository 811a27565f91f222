"""The detector decides which candidates are beats, and the referee settles those that it doubts."""

from itertools import count

import numpy as np

from ecgedge.runtime.backends import Model
from ecgedge.stream.candidates import candidate_segments, find_candidates
from ecgedge.stream.frontend import NEXT_BEAT_WAIT, REFRACTORY, View
from ecgedge.stream.referee import DOUBT, MEMORY, referee_input
from ecgedge.stream.stopwatch import stage


class Detector:
    """Runs NEXT_BEAT_WAIT ahead of the view, so that each final beat knows the one after it."""

    def __init__(self, detector: Model, referee: Model | None) -> None:
        self._detector, self._referee = detector, referee
        self._searched = 0
        self._decided = 0
        # Recent candidates: position, the detector's score, and the final score.
        self._recent = np.empty((3, 0), np.int64)

    @stage("detector input")
    def advance(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the newly decided beats, and their scores in logit steps above zero."""
        decided = view.stop + NEXT_BEAT_WAIT
        searched = min(decided + REFRACTORY, view.end)
        recent = self._recent
        new = find_candidates(view, self._searched, searched)
        if len(new):
            scores = scores_of(self._detector, candidate_segments(view, new))
            recent = np.concatenate((recent, (new, scores, scores)), axis=1)
            doubtful = np.abs(scores) < DOUBT
            if self._referee and doubtful.any():
                given = referee_input(view, new[doubtful], scores[doubtful], *winners(recent[0], recent[1]))
                recent[2, -len(new) :][doubtful] = scores_of(self._referee, *given)

        positions, scores = winners(recent[0], recent[2])
        beats = slice(*positions.searchsorted((self._decided, decided)))
        self._recent = recent[:, recent[0].searchsorted(searched - MEMORY - REFRACTORY) :]
        self._searched, self._decided = searched, decided
        return positions[beats], scores[beats]


def scores_of(model: Model, *inputs: np.ndarray) -> np.ndarray:
    logits = model.logits(*inputs).astype(np.int32)
    return logits[:, 1] - logits[:, 0]


def winners(positions: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The candidates above zero that have no stronger one within the refractory period. The earlier wins a tie."""
    wins = scores > 0
    for lag in count(1):
        close = positions[lag:] - positions[:-lag] < REFRACTORY
        if not close.any():
            break
        later_wins = scores[lag:] > scores[:-lag]
        wins[:-lag] &= ~(close & later_wins)
        wins[lag:] &= ~(close & ~later_wins)
    return positions[wins], scores[wins]
