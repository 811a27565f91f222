"""The detector decides which candidates are beats, and the referee settles those that it doubts."""

import numpy as np

from ecgedge.runtime.backends import Model
from ecgedge.stream.beats.candidates import find_candidates
from ecgedge.stream.beats.referee import DOUBT, MEMORY, referee_input
from ecgedge.stream.compiled import Bools, Int8Rows, Ints, compiled
from ecgedge.stream.signal.frontend import NEXT_BEAT_WAIT, REFRACTORY, View, level_at
from ecgedge.stream.signal.level import compand
from ecgedge.stream.stopwatch import stage

CANDIDATE_BEFORE, CANDIDATE_AFTER = 128, 64


class Detector:
    """Runs NEXT_BEAT_WAIT ahead of the view, so that each final beat knows the one after it."""

    def __init__(self, detector: Model, referee: Model) -> None:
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
            scores = scores_of(self._detector, detector_input(view, new))
            recent = np.concatenate((recent, (new, scores, scores)), axis=1)
            doubtful = np.abs(scores) < DOUBT
            if np.count_nonzero(doubtful):
                given = referee_input(view, new[doubtful], scores[doubtful], *winners(recent[0], recent[1]))
                recent[2, -len(new) :][doubtful] = scores_of(self._referee, *given)

        positions, scores = winners(recent[0], recent[2])
        beats = slice(positions.searchsorted(self._decided), positions.searchsorted(decided))
        self._recent = recent[:, recent[0].searchsorted(searched - MEMORY - REFRACTORY) :]
        self._searched, self._decided = searched, decided
        return positions[beats], scores[beats]


def detector_input(view: View, positions: np.ndarray) -> np.ndarray:
    rows = np.empty((len(positions), CANDIDATE_BEFORE + CANDIDATE_AFTER), np.int8)
    _cut_candidates(view, positions, rows)
    return rows[:, None, :, None]


def scores_of(model: Model, *inputs: np.ndarray) -> np.ndarray:
    """How far the logit of `beat` lies above that of `noise`."""
    logits = model.logits(*inputs).astype(np.int64)
    return logits[:, 1] - logits[:, 0]


def winners(positions: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    wins = np.empty(len(positions), bool)
    _find_winners(positions, scores, wins)
    return positions[wins], scores[wins]


@compiled
def _cut_candidates(view: View, positions: Ints, rows: Int8Rows) -> None:
    """Each is turned so that its peak points up: polarity changes nothing."""
    for row in range(len(positions)):
        index, level = positions[row] - view.origin, level_at(view, positions[row])
        compand(view.qrs_uv, index - CANDIDATE_BEFORE, 0, -level if view.qrs_uv[index] < 0 else level, rows[row])


@compiled
def _find_winners(positions: Ints, scores: Ints, wins: Bools) -> None:
    """Those above zero that have no stronger one within the refractory period. The earlier wins a tie."""
    for later in range(len(positions)):
        wins[later], earlier = scores[later] > 0, later - 1
        while earlier >= 0 and positions[later] - positions[earlier] < REFRACTORY:
            wins[earlier if scores[later] > scores[earlier] else later] = False
            earlier -= 1
