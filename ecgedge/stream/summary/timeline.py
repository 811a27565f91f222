"""From overlapping windows to stretches of time that are readable or not."""

from typing import NamedTuple

from ecgedge.events import Window
from ecgedge.stream.rhythm.windows import FIRST_S, HOP_S


class Stretch(NamedTuple):
    """From the end of the one before."""

    end_s: float
    readable: bool


def takes_over_s(window: Window) -> float:
    """From when its rhythm holds: a window changes its mind when about half of it has changed."""
    return (window.start + window.end - HOP_S) / 2 if window.end > FIRST_S else 0.0
