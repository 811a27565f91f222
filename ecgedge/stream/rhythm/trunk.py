"""The trunk's input, a second at a time, and which of the columns that it gives can be used."""

import numpy as np

from ecgedge.stream.arithmetic import RATE_HZ
from ecgedge.stream.compiled import Bools, Int8Rows, compiled
from ecgedge.stream.signal.frontend import View, level_at
from ecgedge.stream.signal.gaps import touches_gap
from ecgedge.stream.signal.level import compand
from ecgedge.stream.signal.states import STATE_ECG, state_at


def trunk_input(view: View, first_second: int, stop_second: int, warmup_s: int) -> tuple[np.ndarray, np.ndarray]:
    """The signal, and whether each second's column will see only ECG: no gap, and nothing before the start."""
    count = stop_second - first_second
    rows, usable = np.empty((count, RATE_HZ), np.int8), np.empty(count, bool)
    _cut_seconds(view, first_second, warmup_s, rows, usable)
    return rows.reshape(1, 1, -1, 1), usable


@compiled
def _cut_seconds(view: View, first_second: int, warmup_s: int, rows: Int8Rows, usable: Bools) -> None:
    for row in range(len(rows)):
        position = (first_second + row) * RATE_HZ
        compand(view.ecg_uv, position - view.origin, 0, level_at(view, position), rows[row])
        seen = position - warmup_s * RATE_HZ
        usable[row] = seen >= 0 and not touches_gap(view.flags, seen - view.origin, (warmup_s + 1) * RATE_HZ)
        usable[row] &= state_at(view, position) == STATE_ECG
