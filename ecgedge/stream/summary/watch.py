"""What cannot wait for a window: pauses, VT and VF, noise, a lead that is off, and the alerts.

It takes each second as it begins, and then that second's beats. Times are whole microseconds, as in the firmware.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from ecgedge.labels import (
    BRADYCARDIA,
    EPISODE_CODES,
    TACHYCARDIA,
    URGENT_FAST_BPM,
    URGENT_SLOW_BPM,
)
from ecgedge.stream.arithmetic import RATE_HZ, SUBSAMPLES
from ecgedge.stream.beats.labelling import BEAT_V
from ecgedge.stream.beats.segments import BEAT, BeatRows
from ecgedge.stream.compiled import Ints, compiled, helper, struct
from ecgedge.stream.rhythm.beat_statistics import SURE_SCORE
from ecgedge.stream.signal.frontend import View, level_at
from ecgedge.stream.signal.gaps import UNREAD, touches_gap
from ecgedge.stream.signal.states import STATE_NOISE, STATE_P_WAVES, STATE_VT_VF, is_loud, is_still, state_at
from ecgedge.stream.stopwatch import stage
from ecgedge.stream.summary.notices import (
    CONTACT_BEATS,
    KIND_ALERT,
    KIND_NOISE,
    KIND_TROUBLE,
    Noticed,
    give,
    note_trouble,
    noticed,
)
from ecgedge.stream.summary.pauses import (
    CONTACT_P_S,
    URGENT_PAUSE_US,
    end_opening,
    end_stretch,
    has_contact,
    is_silent,
    looks_dead,
    note_pause,
)
from ecgedge.stream.summary.streaks import SECOND_US, STREAK, becomes_long, follow_streak
from ecgedge.stream.summary.ventricular import VT_VF_US, end_vt, extend_vt, follow_v_beats, has_lapsed

CONTACT_UV = 100  # smaller beats can vanish in the noise of a silence
URGENT_SLOW_US, URGENT_FAST_US = 60 * SECOND_US // URGENT_SLOW_BPM, 60 * SECOND_US // URGENT_FAST_BPM

_SLOW, _FAST = map(EPISODE_CODES.index, (BRADYCARDIA, TACHYCARDIA))
_MOST_ROWS = 10  # from one second or one beat

_WATCH = struct(
    since_us=np.int64,  # when the stretch without beats began
    after_beat=bool,  # whether it began at one
    opening_us=np.int64,  # when a silence at the start ended, until the beats after it show what it was
    still_s=np.int64,
    p_waves_s=np.int64,
    dead=bool,  # a second of it did not look like a body's
    pause_alerted=bool,
    contact=np.int64,  # sure beats since the last noise or gap
    grave=np.int64,  # sure beats that must still come before noise can again mean a lead that is off
    spoilt=bool,  # this second is noise, or has a gap
    in_noise=bool,
    noise_start_us=np.int64,
    vt_start_us=np.int64,
    vt_end_us=np.int64,
    vt_length_us=np.int64,  # without its breaks
    amid_noise=bool,  # whether it began with no contact
    v_beats=np.int64,  # in a row
    had_run=bool,  # whether the beats alone make this VT a ventricular run
    run_start_us=np.int64,  # of the fast ones
    slow=STREAK,
    fast=STREAK,
    due=np.int64,
    count=np.int64,  # of the rows given
)
_Watch = Annotated[Any, _WATCH, 0]
_Rows = Annotated[np.ndarray, np.int64, 2]
_NO_BEATS, _NO_LABELS = np.empty(0, BEAT), np.empty(0, np.int64)


class Seen(NamedTuple):
    """Each comes with when it is due: twice its position, and one more if it follows from a beat there."""

    events: list[tuple[int, Noticed]]
    troubles: list[tuple[int, float]]  # until when there was a pause, VT or VF, in seconds


class Watch:
    def __init__(self) -> None:
        self._state = np.zeros(1, _WATCH)[0]
        self._state["contact"] = 1  # nothing has come off yet

    @stage("pauses and alerts")
    def advance(
        self, view: View, duration_s: float, beats: np.ndarray = _NO_BEATS, labels: np.ndarray = _NO_LABELS
    ) -> Seen:
        rows = np.empty((_MOST_ROWS * ((view.stop - view.start) // RATE_HZ + 2 + len(beats)), 5), np.int64)
        seen = Seen([], [])
        for due, kind, label, start_us, end_us in rows[: _follow(self._state, view, beats, labels, rows)].tolist():
            if kind == KIND_TROUBLE:
                seen.troubles.append((due, end_us / SECOND_US))
            else:
                seen.events.append((due, noticed(kind, label, start_us, end_us, duration_s)))
        return seen


@compiled
def _follow(w: _Watch, view: View, beats: BeatRows, labels: Ints, rows: _Rows) -> int:
    w.count, row = 0, 0
    first = (max(view.start, 0) + RATE_HZ - 1) // RATE_HZ * RATE_HZ
    while first < view.stop or row < len(beats):
        if first < view.stop and (row == len(beats) or first <= beats[row].position):
            w.due = 2 * first
            _take_second(w, view, first, rows)
            first += RATE_HZ
        else:
            w.due = 2 * beats[row].position + 1
            _take_beat(w, view, beats[row], labels[row], rows)
            row += 1
    if view.stop == view.end:
        w.due, end_us = 2 * (view.end + RATE_HZ), _microseconds(view.end * SUBSAMPLES)
        _end_noise(w, end_us, rows)
        end_vt(w, rows)
        end_stretch(w, end_us, False, False, rows)
    return w.count


@helper
def _take_second(w: Any, view: View, first: int, rows: np.ndarray) -> None:
    state, start_us = state_at(view, first), _microseconds(first * SUBSAMPLES)
    end_us = _microseconds(min(first + RATE_HZ, view.end) * SUBSAMPLES)
    jolted = is_loud(view, first) or touches_gap(view.flags, first - view.origin, RATE_HZ)
    w.spoilt = jolted or state == STATE_NOISE
    if state != STATE_NOISE:
        _end_noise(w, start_us, rows)
    if has_lapsed(w, start_us):
        end_vt(w, rows)

    if w.spoilt or state == STATE_VT_VF:
        end_stretch(w, start_us, False, w.spoilt and not jolted, rows)
        w.since_us, w.after_beat = end_us, False
        if not w.spoilt:
            extend_vt(w, start_us, end_us, rows)
        # A lead that comes off makes a transient. In an emergency, so do a fall and a shock.
        if w.grave:
            w.contact = CONTACT_BEATS
        elif jolted or state == STATE_VT_VF:
            w.contact = 0
    elif is_still(state):
        w.still_s += 1
        w.dead |= not w.grave and looks_dead(view, first, w.still_s)
        if w.p_waves_s < CONTACT_P_S:
            w.p_waves_s = w.p_waves_s + 1 if state == STATE_P_WAVES else 0
        if is_silent(w, end_us) and has_contact(w):
            note_pause(w, end_us, rows)
    if state == STATE_NOISE and not w.in_noise:
        w.in_noise, w.noise_start_us = True, start_us
    if state == STATE_NOISE or (is_still(state) and not has_contact(w)):
        for index in range(first - view.origin, first + RATE_HZ - view.origin):
            view.flags[index] |= UNREAD
    # At under 30 bpm, the next beat may be long in coming.
    if w.after_beat and not w.pause_alerted:
        _check_rate(w, w.slow, _SLOW, start_us, rows)


@helper
def _take_beat(w: Any, view: View, beat: Any, label: int, rows: np.ndarray) -> None:
    time_us = max(_microseconds(max(beat.peak, 0)) - round(view.delay_s * SECOND_US), 0)
    interval_us, sure = _microseconds(beat.interval), int(beat.score > SURE_SCORE)
    if not w.spoilt and beat.state != STATE_VT_VF:
        since_us, after_beat = w.since_us, w.after_beat
        if end_stretch(w, time_us, after_beat and interval_us > 0, True, rows) and after_beat:
            interval_us = time_us - since_us
        w.since_us, w.after_beat = time_us, True
        w.contact = min(w.contact + sure, CONTACT_BEATS) if level_at(view, beat.position) >= CONTACT_UV else 0
        w.grave = max(w.grave - sure, 0)
        if w.contact == CONTACT_BEATS:
            end_opening(w, rows)
    follow_v_beats(w, label == BEAT_V, time_us, _microseconds(beat.interval), rows)

    # VT and a long pause have their own alerts.
    interval_us *= interval_us < URGENT_PAUSE_US and w.vt_length_us < VT_VF_US
    follow_streak(w.slow, time_us, interval_us, URGENT_SLOW_US, 1)
    follow_streak(w.fast, time_us, interval_us, URGENT_FAST_US, -1)
    _check_rate(w, w.slow, _SLOW, time_us, rows)
    _check_rate(w, w.fast, _FAST, time_us, rows)


@helper
def _check_rate(w: Any, streak: Any, label: int, now_us: int, rows: np.ndarray) -> None:
    if becomes_long(streak, now_us):
        note_trouble(w, now_us, rows)
        give(w, KIND_ALERT, label, streak.start_us, now_us, rows)


@helper
def _end_noise(w: Any, end_us: int, rows: np.ndarray) -> None:
    if w.in_noise:
        give(w, KIND_NOISE, 0, w.noise_start_us, end_us, rows)
    w.in_noise = False


@helper
def _microseconds(subsamples: int) -> int:
    return subsamples * SECOND_US // (RATE_HZ * SUBSAMPLES)
