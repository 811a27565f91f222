"""What the watch gives: rows of numbers from its compiled loops, and the events that they become."""

from typing import Any

import numpy as np

from ecgedge.events import Alert, Episode, Gap, Noise
from ecgedge.labels import EPISODE_CODES
from ecgedge.stream.compiled import helper
from ecgedge.stream.summary.streaks import SECOND_US

KIND_EPISODE, KIND_ALERT, KIND_NOISE, KIND_GAP, KIND_TROUBLE = range(5)
CONTACT_BEATS = 3  # sure ones, which show that the lead is on a heart

Noticed = Episode | Alert | Noise | Gap


def noticed(kind: int, label: int, start_us: int, end_us: int, duration_s: float) -> Noticed:
    digits = 3 if kind == KIND_GAP else 4
    start_s, end_s = (min(round(each / SECOND_US, digits), duration_s) for each in (start_us, end_us))
    if kind == KIND_ALERT:
        return Alert(EPISODE_CODES[label], start_s)
    if kind == KIND_EPISODE:
        return Episode(EPISODE_CODES[label], start_s, end_s)
    return Noise(start_s, end_s) if kind == KIND_NOISE else Gap(start_s, end_s)


@helper
def note_trouble(w: Any, end_us: int, rows: np.ndarray) -> None:
    """The windows that reach back before then are not normal, and noise no longer means a lead that is off."""
    w.grave = CONTACT_BEATS
    give(w, KIND_TROUBLE, 0, end_us, end_us, rows)


@helper
def give(w: Any, kind: int, label: int, start_us: int, end_us: int, rows: np.ndarray) -> None:
    row = rows[w.count]
    row[0], row[1], row[2], row[3], row[4] = w.due, kind, label, start_us, end_us
    w.count += 1
