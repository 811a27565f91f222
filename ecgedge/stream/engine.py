"""Every stage after the signal's, and the order in which their events are given."""

from math import ceil
from operator import itemgetter

import numpy as np

from ecgedge.events import Event, Gap, Window
from ecgedge.runtime.models import Models
from ecgedge.stream.arithmetic import RATE_HZ
from ecgedge.stream.beats.classifier import BeatFinder, beat_events
from ecgedge.stream.beats.labelling import Labeller
from ecgedge.stream.rhythm.head import troubled
from ecgedge.stream.rhythm.sequence import Sequencer
from ecgedge.stream.rhythm.windows import Windows
from ecgedge.stream.signal.frontend import View
from ecgedge.stream.signal.gaps import IN_GAP, MARGIN, UNREAD, GapFollower
from ecgedge.stream.signal.states import Sentinel
from ecgedge.stream.stopwatch import stage
from ecgedge.stream.summary.verdict import Verdict
from ecgedge.stream.summary.watch import Watch

# An event, and when it is settled: twice a position as that begins, and one more after. Sorting by that makes the order
# chunk-proof.
_Due = tuple[int, Event]


class Engine:
    def __init__(self, models: Models) -> None:
        self._sentinel = Sentinel(models.graphs["sentinel"])
        self._finder, self._classifier = BeatFinder(models.graphs), models.graphs["classifier"]
        self._labeller = Labeller()
        self._watch = Watch()
        self._troubled_s = 0.0  # until when there was last a pause, VT or VF
        self._gap_follower = GapFollower()
        self._windows, self._sequencer = Windows(models), Sequencer(models.graphs["sequence"])
        self._verdict = Verdict(models.entries)

    @stage("events")
    def advance(self, view: View, duration_s: float) -> list[Event]:
        """The events that are final in `view`. `duration_s` is how much signal there is so far."""
        view = self._sentinel.judged(view)
        due, troubles = self._beats(view, duration_s)
        due += self._gaps(view, duration_s) + self._rhythm(view, duration_s, troubles)
        events = [event for _, event in sorted(due, key=itemgetter(0))]
        if view.last:
            whole = self._windows.whole(duration_s, self._sequencer.af_lead)
            events += self._verdict.finish(duration_s, whole and self._overruled(whole))
        return events

    def _beats(self, view: View, duration_s: float) -> tuple[list[_Due], list[tuple[int, float]]]:
        due: list[_Due] = []
        if described := self._finder.advance(view):
            logits = self._classifier.logits(described.signal, described.features)
            labels = self._labeller.labels(described, logits)
            self._windows.add_beats(view, described, labels, logits)
            self._sequencer.add_beats(view, described, labels, logits)
            beats = beat_events(described.beats, labels, logits, view.delay_s, duration_s)
            self._verdict.add_beats(beats)
            due += zip((2 * described.beats["position"] + 1).tolist(), beats, strict=True)
            seen = self._watch.advance(view, duration_s, described.beats, labels)
        else:
            seen = self._watch.advance(view, duration_s)
        return due + [(at, self._verdict.add_noticed(event)) for at, event in seen.events], seen.troubles

    def _gaps(self, view: View, duration_s: float) -> list[_Due]:
        # The last samples of the view are never marked, so any gap that reaches the recording's end closes there.
        flags = view.flags[view.start - view.origin : None if view.last else view.stop - view.origin]
        due: list[_Due] = []
        for start, end in self._gap_follower.ended(flags, view.start):
            if start + MARGIN < view.end:
                gap = Gap(round((start + MARGIN) / RATE_HZ, 3), min(round((end - MARGIN) / RATE_HZ, 3), duration_s))
                due.append((2 * end + 1, gap))
        return due

    def _rhythm(self, view: View, duration_s: float, troubles: list[tuple[int, float]]) -> list[_Due]:
        due: list[_Due] = []
        troubles.reverse()
        windows = self._windows.advance(view, duration_s)
        ends = [min(ceil(window.end) * RATE_HZ, view.end) for window in windows]
        spells = self._sequencer.advance(ends, view.last) if ends or view.last else []
        for window, end, decided in zip(windows, ends, spells, strict=False):
            self._verdict.add_spells(decided)
            start = round(self._verdict.judged_s * RATE_HZ)
            while troubles and troubles[-1][0] < 2 * end:
                self._troubled_s = max(self._troubled_s, troubles.pop()[1])
            unread = np.count_nonzero(view.flags[start - view.origin : end - view.origin] & (IN_GAP | UNREAD))
            judged = self._overruled(window)
            episodes = self._verdict.add(judged, (end - start - int(unread)) / RATE_HZ)
            due.append((2 * end - 1, judged))
            due += [(2 * end - 1, episode) for episode in episodes]
        if view.last:
            self._verdict.add_spells(spells[-1])
        for _, until_s in troubles:
            self._troubled_s = max(self._troubled_s, until_s)
        return due

    def _overruled(self, window: Window) -> Window:
        return troubled(window) if self._troubled_s > window.start else window
