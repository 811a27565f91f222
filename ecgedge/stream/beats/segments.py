"""Beat segmentation: the R peak, the interval before it, and the waveform around it."""

from typing import Annotated, Any

import numpy as np

from ecgedge.stream.arithmetic import RATE_HZ, SUBSAMPLES, clamp, divide, loudest, mean_of
from ecgedge.stream.compiled import Ints, compiled, helper, struct
from ecgedge.stream.signal.frontend import View, level_at
from ecgedge.stream.signal.gaps import touches_gap
from ecgedge.stream.signal.level import compand
from ecgedge.stream.stopwatch import stage

BEAT_BEFORE, BEAT_AFTER = 44, 52
BEAT_LENGTH = BEAT_BEFORE + BEAT_AFTER
LONGEST_INTERVAL = 15 * RATE_HZ  # a longer one is not given
SUSPECT_INTERVAL = 288  # slower than 27 bpm
QUIET_AFTER, QUIET_BEFORE = RATE_HZ // 2, RATE_HZ // 4  # a long interval has a T wave and a P wave, and then no more
SEARCH = 8  # how far the R peak may lie from its candidate
POLARITY_BEATS = 32
FULL_VOTE, CONTRARY_VOTE = 64, -21  # below this, a beat is twice as large the other way

BEAT = struct(
    position=np.int64,  # of the candidate
    score=np.int64,
    peak=np.int64,  # in subsamples
    interval=np.int64,  # since the peak before, in subsamples; 0 where unknown
    polarity=np.int64,  # of the usual QRS: 1 or -1
    state=np.int64,  # of its second, once it is final
)
BeatRows = Annotated[np.ndarray, BEAT, 1]
_STATE = struct(last_peak=np.int64, votes=(np.int64, POLARITY_BEATS))
_State = Annotated[Any, _STATE, 0]


class Segmenter:
    def __init__(self) -> None:
        self._state = np.zeros(1, _STATE)[0]
        self._state["last_peak"] = -2 * LONGEST_INTERVAL * SUBSAMPLES
        self._waiting = np.empty(0, BEAT)

    @stage("segmentation")
    def advance(self, view: View, positions: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, int]:
        """The beats not yet reported, and how many of them are final."""
        beats = np.empty(len(self._waiting) + len(positions), BEAT)
        final = _add_beats(view, self._state, self._waiting, positions, scores, beats)
        self._waiting = beats[final:]
        return beats, final


@helper
def cut_waveform(view: View, beat: Any, waveform: np.ndarray) -> None:
    first = _nearest_sample(beat.peak) - BEAT_BEFORE - view.origin
    compand(view.ecg_uv, first, mean_of(view.ecg_uv, first, BEAT_LENGTH), level_at(view, beat.position), waveform)


@compiled
def _add_beats(view: View, state: _State, waiting: BeatRows, positions: Ints, scores: Ints, beats: BeatRows) -> int:
    final = 0
    for row in range(len(beats)):
        if row < len(waiting):
            beats[row] = waiting[row]
        else:
            beat = beats[row]
            beat.position, beat.score = positions[row - len(waiting)], scores[row - len(waiting)]
            beat.state = 0
            _find_peak(view, state.votes, beat)
            beat.interval = _interval_between(view, state.last_peak, beat.peak)
            state.last_peak = beat.peak
        final += beats[row].position < view.stop
    return final


@helper
def _find_peak(view: View, votes: np.ndarray, beat: Any) -> None:
    """Stay with the usual lobe of the QRS: hopping between R and S would look like an irregular pulse."""
    ecg_uv, index = view.ecg_uv, beat.position - view.origin
    baseline = mean_of(ecg_uv, index - 2 * SEARCH, 4 * SEARCH + 1)
    highest = lowest = index - SEARCH
    for near in range(index - SEARCH + 1, index + SEARCH + 1):
        highest = near if ecg_uv[near] > ecg_uv[highest] else highest
        lowest = near if ecg_uv[near] < ecg_uv[lowest] else lowest
    up, down = ecg_uv[highest] - baseline, baseline - ecg_uv[lowest]
    tally = vote = divide(FULL_VOTE * (up - down), max(abs(up) + abs(down), 1))
    for back in range(POLARITY_BEATS - 1, -1, -1):
        tally += votes[back]
        votes[back] = votes[back - 1] if back else vote
    # A tied vote goes to the candidate's own lobe, which inverts with the signal too.
    beat.polarity = 1 if (tally if tally else view.qrs_uv[index]) > 0 else -1
    sign = -beat.polarity if vote * beat.polarity < CONTRARY_VOTE else beat.polarity

    # The vertex of the parabola through the top three samples.
    top, half = highest if sign > 0 else lowest, SUBSAMPLES // 2
    left, right = sign * ecg_uv[top - 1], sign * ecg_uv[top + 1]
    vertex = divide(half * (right - left), max(2 * sign * ecg_uv[top] - left - right, 1))
    beat.peak = (top + view.origin) * SUBSAMPLES + clamp(vertex, -half, half - 1)


@helper
def _interval_between(view: View, last_peak: int, peak: int) -> int:
    start, end = _nearest_sample(last_peak) - view.origin, _nearest_sample(peak) - view.origin
    if end - start > LONGEST_INTERVAL or touches_gap(view.flags, start, end - start):
        return 0
    return peak - last_peak if end - start < SUSPECT_INTERVAL or _is_quiet(view, start, end) else 0


@helper
def _is_quiet(view: View, start: int, end: int) -> bool:
    """Whether a long interval is real. Noise or a swing of the baseline as large as a beat may hide beats."""
    smaller = min(loudest(view.qrs_uv, start - SEARCH, 2 * SEARCH), loudest(view.qrs_uv, end - SEARCH, 2 * SEARCH))
    first, length = start + QUIET_AFTER, end - start - QUIET_AFTER - QUIET_BEFORE
    return 2 * loudest(view.qrs_uv, first, length) < smaller and loudest(view.ecg_uv, first, length) < smaller


@helper
def _nearest_sample(subsamples: int) -> int:
    return (subsamples + SUBSAMPLES // 2) // SUBSAMPLES
