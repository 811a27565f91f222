"""Every stage after the signal's, and the order in which their events are given."""

from operator import itemgetter

import numpy as np

from ecgedge.events import Event, Gap
from ecgedge.runtime.models import Models
from ecgedge.stream.arithmetic import RATE_HZ
from ecgedge.stream.beats.classifier import BeatFinder, beat_events
from ecgedge.stream.rhythm.windows import Windows
from ecgedge.stream.signal.frontend import View
from ecgedge.stream.signal.gaps import IN_GAP, MARGIN, GapFollower
from ecgedge.stream.stopwatch import stage
from ecgedge.stream.summary.verdict import Verdict

# An event, and the position that settles it. Sorting by that makes the order chunk-proof.
_Due = tuple[int, Event]


class Engine:
    def __init__(self, models: Models) -> None:
        self._classifier = models.graphs["classifier"]
        self._finder = BeatFinder(models.graphs)
        self._gap_follower = GapFollower()
        self._windows = Windows(models)
        self._verdict = Verdict(models.entries)

    @stage("events")
    def advance(self, view: View, duration_s: float) -> list[Event]:
        """The events that are final in `view`. `duration_s` is how much signal there is so far."""
        due = self._beats(view, duration_s) + self._gaps(view, duration_s) + self._rhythm(view, duration_s)
        events = [event for _, event in sorted(due, key=itemgetter(0))]
        if view.last:
            events += self._verdict.finish(duration_s, self._windows.whole(duration_s))
        return events

    def _beats(self, view: View, duration_s: float) -> list[_Due]:
        described = self._finder.advance(view)
        if described is None:
            return []
        logits = self._classifier.logits(described.signal, described.features)
        self._windows.add_beats(view, described, logits)
        beats = beat_events(described.beats, logits, view.delay_s, duration_s)
        positions = described.beats["position"].tolist()
        pauses = [(positions[index], pause) for index, pause in self._verdict.add_beats(beats).items()]
        return [*zip(positions, beats, strict=True), *pauses]

    def _gaps(self, view: View, duration_s: float) -> list[_Due]:
        # The last samples of the view are never marked, so any gap that reaches the recording's end closes there.
        flags = view.flags[view.start - view.origin : None if view.last else view.stop - view.origin]
        due: list[_Due] = []
        for start, end in self._gap_follower.ended(flags, view.start):
            if start + MARGIN < view.end:
                gap = Gap(round((start + MARGIN) / RATE_HZ, 3), min(round((end - MARGIN) / RATE_HZ, 3), duration_s))
                due.append((end, self._verdict.add_gap(gap)))
        return due

    def _rhythm(self, view: View, duration_s: float) -> list[_Due]:
        due: list[_Due] = []
        for window in self._windows.advance(view, duration_s):
            start, end = round(self._verdict.judged_s * RATE_HZ), round(window.end * RATE_HZ)
            in_gaps = int(np.count_nonzero(view.flags[start - view.origin : end - view.origin] & IN_GAP))
            due.append((end - 1, window))
            due += [(end - 1, episode) for episode in self._verdict.add(window, (end - start - in_gaps) / RATE_HZ)]
        return due
