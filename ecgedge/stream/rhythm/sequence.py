"""The sequence network says of each beat, LAG_BEATS later, which spell it is part of: AF, an atrial run, block or none.

The last window's head has a say on AF: its trunk sees the waves between the beats far better, and their timing worse.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any

import numpy as np

from ecgedge.labels import SPELL_CODES
from ecgedge.runtime.backends import Model
from ecgedge.stream.arithmetic import RATE_HZ, clamp, divide
from ecgedge.stream.beats.features import Described
from ecgedge.stream.compiled import Bools, Int8Rows, Ints, compiled, helper, struct
from ecgedge.stream.rhythm.sequence_input import (
    LAG_BEATS,
    SEQUENCE_FEATURES,
    SHARED_FEATURES,
    STRIP_LENGTH,
    sequence_input,
)
from ecgedge.stream.signal.frontend import View
from ecgedge.stream.stopwatch import stage

SPELL_NONE, SPELL_AF, SPELL_SVT, SPELL_BLOCK = range(len(SPELL_CODES))
SILENCE_S = 5  # a window that ends so long after the last beat waits for no more
# Logit steps by which a spell must lead `none`, and by how many fewer once it has begun.
AF_LEAD, SVT_LEAD, BLOCK_LEAD, SPELL_STAYING = 16, 0, 32, 24
WINDOW_SAY, LARGEST_SAY = 4, 16  # a window's lead of AF counts in one part of the first, up to the second
COUNTED_BEATS = 512  # more than a short recording has

_STATE = struct(
    spell=np.int64,
    waiting=np.int64,  # a bit for each of the last steps that had a beat
    af_lead_sum=np.int64,
    count=np.int64,
)
_State = Annotated[Any, _STATE, 0]
_BLANKS = np.zeros((LAG_BEATS, STRIP_LENGTH), np.int8), np.zeros((LAG_BEATS, SEQUENCE_FEATURES), np.int8)


class Sequencer:
    """Only a window or the end has a use for its decisions, so it runs then."""

    def __init__(self, model: Model) -> None:
        self._model, self._carried = model, model.graph.initial_state()
        self._state = np.zeros(1, _STATE)[0]
        self._new = [(*(each[:0] for each in _BLANKS), np.empty(0, np.int64))]  # strips, features and positions
        self._last: int | None = None  # the position of the last beat, until blanks have followed it
        self._window_lead = 0

    @property
    def af_lead(self) -> int:
        """The mean one of the first beats."""
        return divide(self._state["af_lead_sum"], max(self._state["count"], 1))

    @stage("sequence input")
    def add_beats(self, view: View, described: Described, labels: np.ndarray, logits: np.ndarray) -> None:
        self._new.append((*sequence_input(view, described, labels, logits), described.beats["position"]))

    @stage("sequence input")
    def advance(self, ends: Sequence[int], af_leads: Sequence[int], last: bool) -> list[list[int]]:
        """For each window, by its end and its lead of AF: the spells decided before it. Then those at the very end."""
        strips, features, positions = map(np.concatenate, zip(*self._new, strict=True))
        stops = [*positions.searchsorted(ends).tolist(), *[len(positions)] * last]
        self._new = [(strips[stops[-1] :], features[stops[-1] :], positions[stops[-1] :])]
        steps, blanks_at = [], []
        for first, stop, end in zip([0, *stops], stops, [*ends, np.inf], strict=False):
            self._last = positions[stop - 1] if stop > first else self._last
            steps.append(stop - first)
            if self._last is not None and end - self._last > SILENCE_S * RATE_HZ:
                self._last, steps[-1] = None, steps[-1] + LAG_BEATS
                blanks_at += [stop] * LAG_BEATS
        leads = [self._window_lead, *af_leads]
        self._window_lead = leads[-1]
        given = [each[: stops[-1]] for each in (strips, features)]
        given = [np.insert(each, blanks_at, 0, axis=0) for each in given] if blanks_at else given
        spells = np.empty(sum(steps), np.int64)
        if len(spells):
            logits, *self._carried = self._model.run(
                given[0].reshape(1, 1, -1, 1), given[1][None, None], *self._carried
            )
            says = np.repeat(leads[: len(steps)], steps)
            _decide(self._state, np.ascontiguousarray(logits[0, 0]), given[1][:, SHARED_FEATURES] > 0, says, spells)
        decided, bounds = spells.tolist(), np.cumsum([0, *steps]).tolist()
        return [[each for each in decided[first:stop] if each >= 0] for first, stop in pairwise(bounds)]


@compiled
def _decide(state: _State, logits: Int8Rows, is_beat: Bools, window_leads: Ints, spells: Ints) -> None:
    """-1 where the step LAG_BEATS before had no beat."""
    for row in range(len(logits)):
        decided = state.waiting >> (LAG_BEATS - 1)
        state.waiting = (2 * state.waiting + is_beat[row]) % (1 << LAG_BEATS)
        state.spell = _spell_of(logits[row], state.spell, window_leads[row]) if decided else SPELL_NONE
        spells[row] = state.spell if decided else -1
        if decided and state.count < COUNTED_BEATS:
            state.count += 1
            state.af_lead_sum += logits[row, SPELL_AF] - logits[row, SPELL_NONE]


@helper
def _spell_of(logits: np.ndarray, before: int, window_lead: int) -> int:
    best, best_lead = SPELL_NONE, 0
    for spell in range(SPELL_AF, len(logits)):
        lead = int(logits[spell]) - logits[SPELL_NONE] + SPELL_STAYING * (spell == before)
        if spell == SPELL_AF:
            lead += clamp(divide(window_lead, WINDOW_SAY), -LARGEST_SAY, LARGEST_SAY) - AF_LEAD
        else:
            lead -= SVT_LEAD if spell == SPELL_SVT else BLOCK_LEAD
        if lead > best_lead:
            best, best_lead = spell, lead
    return best
