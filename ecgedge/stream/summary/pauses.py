"""What a stretch without beats was: a pause, a lead that was off, or beats that could not be found."""

from typing import Any

import numpy as np

from ecgedge.labels import EPISODE_CODES, PAUSE
from ecgedge.stream.arithmetic import RATE_HZ, loudest, mean_of
from ecgedge.stream.compiled import helper
from ecgedge.stream.signal.frontend import View, level_at
from ecgedge.stream.summary.notices import (
    CONTACT_BEATS,
    KIND_ALERT,
    KIND_EPISODE,
    KIND_GAP,
    KIND_NOISE,
    give,
    note_trouble,
)
from ecgedge.stream.summary.streaks import SECOND_US

PAUSE_US, URGENT_PAUSE_US = 3 * SECOND_US, 6 * SECOND_US
# A silence is a pause only if the lead is known to be on: by sure beats beside it, or seconds of P waves in a row.
CONTACT_P_S = 4
DEAD_UV, RECOVERY_S, RECOVERY_SHARE, RECOVERY_UV = 3, 2, 5, 120

_PAUSE = EPISODE_CODES.index(PAUSE)


@helper
def end_stretch(w: Any, end_us: int, quiet: bool, gently: bool, rows: np.ndarray) -> bool:
    """Return whether it was a pause. It is `quiet` if nothing in it came near the size of the beats at its ends.

    It ends `gently` at a beat, or at slight noise.
    """
    long, silent = end_us - w.since_us >= PAUSE_US, is_silent(w, end_us)
    paused = w.pause_alerted or (long and quiet) or (silent and has_contact(w))
    if long or not gently:
        end_opening(w, rows)
    if paused:
        note_pause(w, end_us, rows)
        give(w, KIND_EPISODE, _PAUSE, w.since_us, end_us, rows)
    elif long:
        w.contact = 0
        if silent and gently and not (w.since_us or w.after_beat or w.dead):
            w.opening_us = end_us
        else:  # if it was not even silent, it had beats that could not be found
            give(w, KIND_GAP if silent else KIND_NOISE, 0, w.since_us, end_us, rows)
    w.still_s, w.p_waves_s, w.pause_alerted, w.dead = 0, 0, False, False
    return paused


@helper
def end_opening(w: Any, rows: np.ndarray) -> None:
    if w.opening_us and w.contact < CONTACT_BEATS:
        give(w, KIND_GAP, 0, 0, w.opening_us, rows)
    elif w.opening_us:
        note_trouble(w, w.opening_us, rows)
        if w.opening_us >= URGENT_PAUSE_US:
            give(w, KIND_ALERT, _PAUSE, 0, 0, rows)
        give(w, KIND_EPISODE, _PAUSE, 0, w.opening_us, rows)
    w.opening_us = 0


@helper
def is_silent(w: Any, end_us: int) -> bool:
    """Long enough for a pause, and still for two thirds of the time between the seconds at its ends."""
    length_us = end_us - w.since_us
    return length_us >= PAUSE_US and 3 * w.still_s * SECOND_US >= 2 * (length_us - 2 * SECOND_US)


@helper
def looks_dead(view: View, first: int, still_s: int) -> bool:
    """Whether a still second is quieter than any body, or lies to one side as an amplifier recovers from a jolt."""
    index = first - view.origin
    if loudest(view.qrs_uv, index, RATE_HZ) + loudest(view.ecg_uv, index, RATE_HZ) <= DEAD_UV:
        return True
    offset_uv = abs(mean_of(view.ecg_uv, index, RATE_HZ))
    return still_s <= RECOVERY_S and offset_uv > max(level_at(view, first) // RECOVERY_SHARE, RECOVERY_UV)


@helper
def has_contact(w: Any) -> bool:
    return (w.contact >= CONTACT_BEATS and not w.dead) or w.p_waves_s >= CONTACT_P_S


@helper
def note_pause(w: Any, end_us: int, rows: np.ndarray) -> None:
    note_trouble(w, end_us, rows)
    if end_us - w.since_us >= URGENT_PAUSE_US and not w.pause_alerted:
        w.pause_alerted = True
        give(w, KIND_ALERT, _PAUSE, w.since_us, end_us, rows)
