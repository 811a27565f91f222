"""The sequence network says of each beat, LAG_BEATS later, whether it is part of AF, an atrial run or block."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any

import numpy as np

from ecgedge.labels import SPELL_CODES
from ecgedge.runtime.backends import Model
from ecgedge.stream.arithmetic import RATE_HZ, divide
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
from ecgedge.stream.signal.states import STATE_VT_VF
from ecgedge.stream.stopwatch import stage

SPELL_NONE, SPELL_AF, SPELL_SVT, SPELL_BLOCK = range(len(SPELL_CODES))
SILENCE_S = 5  # a window that ends so long after the last beat waits for no more
# Logit steps by which a spell must lead `none`, and by how many fewer once it has begun.
AF_LEAD, SVT_LEAD, BLOCK_LEAD, SPELL_STAYING = 2, 0, 32, 36
COUNTED_BEATS = 512  # more than a short recording has

_STATE = struct(
    spell=np.int64,
    waiting=np.int64,  # a bit for each of the last steps that had a beat
    in_vt=np.int64,  # and for each that lay in VT or VF, which is no spell
    af_lead_sum=np.int64,
    count=np.int64,
)
_State = Annotated[Any, _STATE, 0]
_NO_BEATS = (
    np.empty((0, STRIP_LENGTH), np.int8),
    np.empty((0, SEQUENCE_FEATURES), np.int8),
    np.empty(0, np.int64),
    np.empty(0, bool),
)


class Sequencer:
    """Only a window or the end has a use for its decisions, so it runs then."""

    def __init__(self, model: Model) -> None:
        self._model, self._carried = model, model.graph.initial_state()
        self._state = np.zeros(1, _STATE)[0]
        self._new = [_NO_BEATS]  # of those that it has yet to see: strips, features, positions, and whether in VT
        self._last: int | None = None  # the position of the last beat, until blanks have followed it

    @property
    def af_lead(self) -> int:
        """The mean one of the first beats."""
        return divide(self._state["af_lead_sum"], max(self._state["count"], 1))

    @stage("sequence input")
    def add_beats(self, view: View, described: Described, labels: np.ndarray, logits: np.ndarray) -> None:
        in_vt = described.beats["state"] == STATE_VT_VF
        self._new.append((*sequence_input(view, described, labels, logits), described.beats["position"], in_vt))

    @stage("sequence input")
    def advance(self, ends: Sequence[int], last: bool) -> list[list[int]]:
        """For each window, by its end: the spells decided before it. Then those at the very end."""
        strips, features, positions, in_vt = map(np.concatenate, zip(*self._new, strict=True))
        stops = [*positions.searchsorted(ends).tolist(), *[len(positions)] * last]
        self._new = [(strips[stops[-1] :], features[stops[-1] :], positions[stops[-1] :], in_vt[stops[-1] :])]
        steps, blanks_at = [], []
        for first, stop, end in zip([0, *stops], stops, [*ends, np.inf], strict=False):
            self._last = positions[stop - 1] if stop > first else self._last
            steps.append(stop - first)
            if self._last is not None and end - self._last > SILENCE_S * RATE_HZ:
                self._last, steps[-1] = None, steps[-1] + LAG_BEATS
                blanks_at += [stop] * LAG_BEATS
        given = [each[: stops[-1]] for each in (strips, features, in_vt)]
        given = [np.insert(each, blanks_at, 0, axis=0) for each in given] if blanks_at else given
        spells = np.empty(sum(steps), np.int64)
        if len(spells):
            logits, *self._carried = self._model.run(
                given[0].reshape(1, 1, -1, 1), given[1][None, None], *self._carried
            )
            _decide(self._state, np.ascontiguousarray(logits[0, 0]), given[1][:, SHARED_FEATURES] > 0, given[2], spells)
        decided, bounds = spells.tolist(), np.cumsum([0, *steps]).tolist()
        return [[each for each in decided[first:stop] if each >= 0] for first, stop in pairwise(bounds)]


@compiled
def _decide(state: _State, logits: Int8Rows, is_beat: Bools, in_vt: Bools, spells: Ints) -> None:
    """-1 where the step LAG_BEATS before had no beat."""
    for row in range(len(logits)):
        decided, was_in_vt = state.waiting >> (LAG_BEATS - 1), state.in_vt >> (LAG_BEATS - 1)
        state.in_vt = (2 * state.in_vt + in_vt[row]) % (1 << LAG_BEATS)
        state.waiting = (2 * state.waiting + is_beat[row]) % (1 << LAG_BEATS)
        state.spell = _spell_of(logits[row], state.spell) if decided and not was_in_vt else SPELL_NONE
        spells[row] = state.spell if decided else -1
        if decided and state.count < COUNTED_BEATS:
            state.count += 1
            state.af_lead_sum += logits[row, SPELL_AF] - logits[row, SPELL_NONE]


@helper
def _spell_of(logits: np.ndarray, before: int) -> int:
    best, best_lead = SPELL_NONE, 0
    for spell in range(SPELL_AF, len(logits)):
        lead = int(logits[spell]) - logits[SPELL_NONE] + SPELL_STAYING * (spell == before)
        lead -= AF_LEAD if spell == SPELL_AF else SVT_LEAD if spell == SPELL_SVT else BLOCK_LEAD
        if lead > best_lead:
            best, best_lead = spell, lead
    return best
