"""Every stage after conditioning, and the order in which their events are given."""

import numpy as np

from ecgedge.events import Beat, Event, Gap, in_bulk
from ecgedge.runtime.bundle import Models
from ecgedge.runtime.graph import softmax
from ecgedge.stream.beats import BeatFinder
from ecgedge.stream.condition import RATE_HZ
from ecgedge.stream.frontend import View
from ecgedge.stream.gaps import MARGIN
from ecgedge.stream.segment import SUBSAMPLES
from ecgedge.stream.stopwatch import stage
from ecgedge.stream.verdict import Verdict
from ecgedge.stream.windows import Windows

# An event, and the internal sample that settles it. Sorting by that makes the order chunk-proof.
_Due = tuple[int, Event]


class Engine:
    def __init__(self, models: Models) -> None:
        self._classifier = models.graphs["classifier"]
        self._labels = models.entries["classifier"].labels
        self._finder = BeatFinder(models.graphs)
        self._windows = Windows(models)
        self._verdict = Verdict(models.entries)

    @stage("events")
    def advance(self, view: View, duration_s: float) -> list[Event]:
        """The events that are final in `view`. `duration_s` is how much signal there is so far."""
        positions, beats = self._beats(view, duration_s)
        due: list[_Due] = [(positions[index], pause) for index, pause in self._verdict.add_beats(beats).items()]
        due += self._gaps(view, duration_s) + self._rhythm(view, duration_s)
        order = np.argsort(np.append(positions, [position for position, _ in due]), kind="stable")
        events: list[Event] = list(map([*beats, *(event for _, event in due)].__getitem__, order.tolist()))
        if view.last:
            whole = self._windows.whole(duration_s)
            events += self._verdict.finish(duration_s, whole)
        return events

    def _beats(self, view: View, duration_s: float) -> tuple[np.ndarray, list[Beat]]:
        described = self._finder.advance(view)
        if described is None:
            return np.empty(0), []
        beats = described.beats
        logits = self._classifier.logits(described.segments, described.features)
        self._windows.add_beats(described, logits)

        labels = [self._labels[index] for index in logits.argmax(axis=1).tolist()]
        times_s = np.minimum(view.seconds(beats.peak / SUBSAMPLES), duration_s).round(4).tolist()
        intervals_ms = (beats.interval * (1000 / RATE_HZ / SUBSAMPLES)).round(1).tolist()
        confidences = softmax(logits).max(axis=1).round(4).tolist()
        return beats.position, in_bulk(Beat, times_s, labels, confidences, [rr_ms or None for rr_ms in intervals_ms])

    def _gaps(self, view: View, duration_s: float) -> list[_Due]:
        due: list[_Due] = []
        for start, end in zip(view.gaps.starts.tolist(), view.gaps.ends.tolist(), strict=True):
            if end >= view.start and (end < view.stop or (view.last and start + MARGIN < view.end)):
                end_s = min(round((end - MARGIN) / RATE_HZ, 3), duration_s)
                gap = Gap(round((start + MARGIN) / RATE_HZ, 3), end_s)
                due.append((end, self._verdict.add_gap(gap)))
        return due

    def _rhythm(self, view: View, duration_s: float) -> list[_Due]:
        due: list[_Due] = []
        for window in self._windows.advance(view, duration_s):
            start, end = round(self._verdict.judged_s * RATE_HZ), round(window.end * RATE_HZ)
            live_s = (end - start - view.gaps.length_within(start, end)) / RATE_HZ
            due.append((end - 1, window))
            due += [(end - 1, episode) for episode in self._verdict.add(window, live_s)]
        return due
