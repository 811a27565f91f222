"""Each second's state, which the sentinel judges from the signal alone: whatever hangs on beats fails without them."""

import numpy as np

from ecgedge.labels import STATE_CODES
from ecgedge.runtime.backends import Model
from ecgedge.stream.arithmetic import RATE_HZ, loudest
from ecgedge.stream.compiled import Bytes, Int8Rows, Ints, compiled, helper
from ecgedge.stream.signal.frontend import View
from ecgedge.stream.signal.level import LEVEL_SECONDS, compand, level_of
from ecgedge.stream.stopwatch import stage

STATE_ECG, STATE_NOISE, STATE_VT_VF, STATE_SILENCE, STATE_P_WAVES = range(len(STATE_CODES))
SENTINEL_FLOOR_UV = 256  # a smaller signal is not enlarged, so silence looks like silence
SENTINEL_PEAK_LEVELS = 3  # a larger second is shrunk, so beats that come back keep their shape
# Logit steps by which a state must lead `ecg`, or may trail it, and by how many fewer once it has begun.
NOISE_MARGIN, VT_VF_MARGIN, SILENCE_MARGIN, STAYING = -16, 16, 0, 16
VT_VF_STAYING = 12  # fewer still over `ecg`: a very fast rhythm that may be VT is safer called so
OPENING_STILL_S, OPENING_MARGIN = 2, 20  # at first there is no beat to tell a P wave from
LOUD_MARGIN, LOUD = 16, 8  # noise that leads by this much could be a lead coming off. It gets that flag.
P_WAVES_MARGIN = 32  # over `silence`
LARGEST_P_UV = 400  # a larger wave may be a wide beat, unless the beats before it were far larger


def sentinel_input(view: View, first_second: int, stop_second: int) -> np.ndarray:
    """The output for a second is the state of the one before it, so each is judged with a second of what follows."""
    rows = np.empty((stop_second - first_second, RATE_HZ), np.int8)
    _cut_seconds(view, first_second, rows)
    return rows.reshape(1, 1, -1, 1)


class Sentinel:
    def __init__(self, model: Model) -> None:
        self._model, self._carried = model, model.graph.initial_state()
        self._seconds = 0
        self._peaks_uv = np.zeros(LEVEL_SECONDS, np.int64)  # the newest first
        self._states, self._level_uv = np.empty(0, np.uint8), np.empty(0, np.int64)

    @stage("states")
    def judged(self, view: View) -> View:
        """`view` with its states, and with a level that a silence leaves as it was."""
        count = len(view.level_uv)
        stop_second = view.origin // RATE_HZ + count
        if new := stop_second - self._seconds:
            logits, *self._carried = self._model.run(sentinel_input(view, self._seconds, stop_second), *self._carried)
            states, level_uv, kept = view.states.copy(), view.level_uv.copy(), min(count - new, len(self._states))
            if kept:
                known = slice(count - new - kept, count - new)
                states[known], level_uv[known] = self._states[-kept:], self._level_uv[-kept:]
            _judge_seconds(view, np.ascontiguousarray(logits[0, 0]), self._peaks_uv, states, level_uv)
            self._seconds, self._states, self._level_uv = stop_second, states, level_uv
        return view._replace(states=self._states[-count:], level_uv=self._level_uv[-count:]) if self._seconds else view


@helper
def state_at(view: View, position: int) -> int:
    return view.states[(position - view.origin) // RATE_HZ] % LOUD


@helper
def is_loud(view: View, position: int) -> bool:
    return view.states[(position - view.origin) // RATE_HZ] >= LOUD


@helper
def is_still(state: int) -> bool:
    return state >= STATE_SILENCE


@compiled
def _cut_seconds(view: View, first_second: int, rows: Int8Rows) -> None:
    for row in range(len(rows)):
        index = (first_second + row) * RATE_HZ - view.origin
        least_uv = max(loudest(view.qrs_uv, index, RATE_HZ) // SENTINEL_PEAK_LEVELS, SENTINEL_FLOOR_UV)
        compand(view.ecg_uv, index, 0, max(view.level_uv[index // RATE_HZ], least_uv), rows[row])


@compiled
def _judge_seconds(view: View, logits: Int8Rows, peaks_uv: Ints, states: Bytes, level_uv: Ints) -> None:
    """The rows of `logits` came with the view's last seconds."""
    for row in range(len(logits)):
        second = len(states) - len(logits) + row
        if second * RATE_HZ + view.origin > 0:
            state = _state_of(
                logits[row], states[second - 2] % LOUD, second + view.origin // RATE_HZ <= OPENING_STILL_S
            )
            too_large = peaks_uv[0] > max(LARGEST_P_UV, level_uv[second - 1] // SENTINEL_PEAK_LEVELS)
            states[second - 1] = STATE_ECG if too_large and is_still(state % LOUD) else state
        # Otherwise the level would sink to the noise, and P waves would become beats. A dead flat second still counts.
        if not (is_still(states[second - 1] % LOUD) and peaks_uv[0]):
            for back in range(LEVEL_SECONDS - 1, 0, -1):
                peaks_uv[back] = peaks_uv[back - 1]
        peaks_uv[0] = loudest(view.qrs_uv, second * RATE_HZ, RATE_HZ)
        level_uv[second] = level_of(peaks_uv)


@helper
def _state_of(logits: np.ndarray, before: int, opening: bool) -> int:
    best = STATE_ECG
    for state in range(STATE_NOISE, len(logits)):
        margin = NOISE_MARGIN if state == STATE_NOISE else VT_VF_MARGIN if state == STATE_VT_VF else SILENCE_MARGIN
        margin -= OPENING_MARGIN * (opening and is_still(state))
        rival = int(logits[STATE_ECG])
        if state == STATE_VT_VF:  # it must also lead noise, which should raise no alarm
            rival = max(rival - VT_VF_STAYING * (state == before), logits[STATE_NOISE])
        leads = logits[state] - rival > margin - STAYING * (state == before)
        if leads and (best == STATE_ECG or logits[state] > logits[best]):
            best = state
    if best == STATE_NOISE and logits[best] - logits[STATE_ECG] > LOUD_MARGIN:
        return best + LOUD
    doubtful = best == STATE_P_WAVES and logits[best] - logits[STATE_SILENCE] <= P_WAVES_MARGIN
    return STATE_SILENCE if doubtful else best
