"""From overlapping windows to stretches of time that are settled, and to AF episodes."""

from typing import NamedTuple

from ecgedge.events import Episode, Window
from ecgedge.labels import AF, UNREADABLE
from ecgedge.stream.rhythm.windows import FIRST_S, HOP_S

SHORTEST_AF_S = 30  # the usual clinical threshold
LONGEST_BREAK_S = 15  # half a window: a shorter return to sinus rhythm cannot be told from a doubt


class Stretch(NamedTuple):
    """From the end of the one before."""

    end_s: float
    readable: bool
    in_af: bool


def takes_over_s(window: Window) -> float:
    """From when its rhythm holds: a window changes its mind when about half of it has changed."""
    return (window.start + window.end - HOP_S) / 2 if window.end > FIRST_S else 0.0


class Timeline:
    def __init__(self) -> None:
        self._rhythm: str | None = None
        self._since_s = 0.0
        self._unsettled: list[tuple[float, bool]] = []
        self._af_start_s = self._af_end_s = self._af_s = 0.0

    def add(self, window: Window) -> list[Stretch | Episode]:
        settled = self._until(takes_over_s(window)) if self._rhythm else []
        self._rhythm = window.rhythm
        return settled

    def finish(self, duration_s: float) -> list[Stretch | Episode]:
        return self._until(duration_s) + self._close()

    def _until(self, end_s: float) -> list[Stretch | Episode]:
        start_s, self._since_s = self._since_s, end_s
        readable = self._rhythm not in (None, UNREADABLE)
        if self._rhythm != AF and not self._af_s:
            return [Stretch(end_s, readable, False)]
        self._unsettled.append((end_s, readable))
        if self._rhythm != AF:
            return [] if end_s - self._af_end_s <= LONGEST_BREAK_S else self._close()
        if not self._af_s:
            self._af_start_s = start_s
        self._af_end_s = end_s
        self._af_s += end_s - start_s
        return self._settle(in_af=True) if self._af_s >= SHORTEST_AF_S else []

    def _close(self) -> list[Stretch | Episode]:
        af_s, self._af_s = self._af_s, 0.0
        episodes = [Episode(AF, self._af_start_s, self._af_end_s)] if af_s >= SHORTEST_AF_S else []
        return [*episodes, *self._settle(in_af=False)]

    def _settle(self, in_af: bool) -> list[Stretch | Episode]:
        unsettled, self._unsettled = self._unsettled, []
        return [Stretch(end_s, readable, in_af) for end_s, readable in unsettled]
