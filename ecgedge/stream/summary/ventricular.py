"""Seconds of VT or VF, and fast runs of V beats, joined into episodes."""

from typing import Any

import numpy as np

from ecgedge.labels import EPISODE_CODES, VENTRICULAR_RUN, VT_VF
from ecgedge.stream.compiled import helper
from ecgedge.stream.summary.notices import (
    KIND_ALERT,
    KIND_EPISODE,
    give,
    note_trouble,
)
from ecgedge.stream.summary.streaks import SECOND_US

VT_VF_US, TROUBLING_VT_US = 8 * SECOND_US, 4 * SECOND_US
VT_BREAK_US, VT_VF_BREAK_US = 2 * SECOND_US, 5 * SECOND_US  # that it outlasts, before it is an episode and after
VT_INTERVAL_US = 600_000  # V beats at over 100 bpm are VT too, where it is too slow for the sentinel to tell
RUN_BEATS = 3

_VT_VF, _RUN = map(EPISODE_CODES.index, (VT_VF, VENTRICULAR_RUN))


@helper
def follow_v_beats(w: Any, is_v: bool, time_us: int, interval_us: int, rows: np.ndarray) -> None:
    w.v_beats = 0 if not is_v else min(w.v_beats + 1, RUN_BEATS) if interval_us else 1
    if w.v_beats <= 1 or interval_us >= VT_INTERVAL_US:
        w.run_start_us = time_us
    elif time_us - w.run_start_us >= TROUBLING_VT_US:  # shorter runs must not add up
        extend_vt(w, w.run_start_us, time_us, rows)
    w.had_run |= w.v_beats == RUN_BEATS and w.vt_length_us > 0


@helper
def extend_vt(w: Any, start_us: int, end_us: int, rows: np.ndarray) -> None:
    before_us = w.vt_length_us
    if not before_us:
        w.vt_start_us = w.vt_end_us = start_us
        w.amid_noise = not w.contact
    w.vt_start_us = min(w.vt_start_us, start_us)
    if end_us > w.vt_end_us:
        w.vt_length_us += end_us - max(start_us, w.vt_end_us)
        w.vt_end_us = end_us
    if _is_troubling(w):
        note_trouble(w, w.vt_end_us, rows)
    if before_us < VT_VF_US <= w.vt_length_us:
        give(w, KIND_ALERT, _VT_VF, w.vt_start_us, end_us, rows)


@helper
def has_lapsed(w: Any, now_us: int) -> bool:
    return now_us - w.vt_end_us > (VT_VF_BREAK_US if w.vt_length_us >= VT_VF_US else VT_BREAK_US)


@helper
def _is_troubling(w: Any) -> bool:
    """Noise can look like VF for some seconds."""
    return w.vt_length_us >= (VT_VF_US if w.amid_noise else TROUBLING_VT_US)


@helper
def end_vt(w: Any, rows: np.ndarray) -> None:
    if w.vt_length_us >= VT_VF_US:
        give(w, KIND_EPISODE, _VT_VF, w.vt_start_us, w.vt_end_us, rows)
    elif _is_troubling(w) and not w.had_run:  # fibrillation need have no beats
        give(w, KIND_EPISODE, _RUN, w.vt_start_us, w.vt_end_us, rows)
    w.vt_length_us, w.had_run = 0, False
