"""The wearer's usual beat, over the last group of beats and over several.

The short template follows a change of posture. The long one outlasts a ventricular run; it forgets a
whole group at a time, so that firmware need keep only each group's sum.
"""

from typing import Any

import numpy as np

from ecgedge.stream.arithmetic import divide
from ecgedge.stream.beats.segments import BEAT_BEFORE, BEAT_LENGTH
from ecgedge.stream.compiled import helper, struct

GROUP, GROUPS = 16, 9  # the long template has this many whole groups, and the one that is filling
QRS_FIRST, QRS_STOP = BEAT_BEFORE - 12, BEAT_BEFORE + 20
P_FIRST, P_STOP, P_LAG = 10, 35, 3

# Each row is a weighted waveform, or a sum of them, and ends with its weight.
TEMPLATES = struct(
    waveforms=(np.int32, (GROUP, BEAT_LENGTH + 1)), group_sums=(np.int32, (GROUPS, BEAT_LENGTH + 1)), count=np.int64
)


@helper
def make_templates(templates: Any, own: np.ndarray, usual: np.ndarray, lasting: np.ndarray) -> None:
    """The beat itself counts once, which gives the first beat a template."""
    short, long = np.empty(BEAT_LENGTH + 1, np.int64), np.empty(BEAT_LENGTH + 1, np.int64)
    for i in range(BEAT_LENGTH + 1):
        short[i] = long[i] = own[i] if i < BEAT_LENGTH else 1
    _add_rows(short, templates.waveforms, GROUP)
    _add_rows(long, templates.waveforms, templates.count % GROUP)
    _add_rows(long, templates.group_sums, GROUPS)
    for i in range(BEAT_LENGTH):
        usual[i], lasting[i] = divide(short[i], short[BEAT_LENGTH]), divide(long[i], long[BEAT_LENGTH])


@helper
def remember(templates: Any, own: np.ndarray, weight: int) -> None:
    waveforms, slot = templates.waveforms, templates.count % GROUP
    for i in range(BEAT_LENGTH + 1):
        waveforms[slot, i] = weight * (own[i] if i < BEAT_LENGTH else 1)
    if slot == GROUP - 1:
        oldest = templates.group_sums[templates.count // GROUP % GROUPS]
        for i in range(BEAT_LENGTH + 1):
            oldest[i] = 0
        _add_rows(oldest, waveforms, GROUP)
    templates.count += 1


@helper
def qrs_distance(own: np.ndarray, other: np.ndarray) -> int:
    total = 0
    for i in range(QRS_FIRST, QRS_STOP):
        total += abs(own[i] - other[i])
    return total // 16


@helper
def p_distance(own: np.ndarray, other: np.ndarray) -> int:
    """Slopes leave out the baseline, which is often larger than the P wave."""
    total = 0
    for i in range(P_FIRST, P_STOP):
        total += abs(own[i + P_LAG] - own[i] - (other[i + P_LAG] - other[i]))
    return total // 4


@helper
def p_size(own: np.ndarray) -> int:
    total = 0
    for i in range(P_FIRST, P_STOP):
        total += abs(own[i + P_LAG] - own[i])
    return total // 4


@helper
def _add_rows(total: np.ndarray, rows: np.ndarray, count: int) -> None:
    for row in range(count):
        for i in range(BEAT_LENGTH + 1):
            total[i] += rows[row, i]
