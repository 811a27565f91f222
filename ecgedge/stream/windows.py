"""The window model. The trunk sees each second once; the head runs on what is pooled from it."""

import numpy as np

from ecgedge.events import Window
from ecgedge.runtime.bundle import Models
from ecgedge.stream.columns import column_rows, pool_columns, trunk_input, usable_seconds
from ecgedge.stream.condition import RATE_HZ
from ecgedge.stream.decide import Decider
from ecgedge.stream.describe import Described
from ecgedge.stream.frontend import View
from ecgedge.stream.segment import SUBSAMPLES
from ecgedge.stream.statistics import NO_ROWS, BeatStatistics, pool_beats
from ecgedge.stream.stopwatch import stage

WINDOW_S, HOP_S, FIRST_S, SHORTEST_S = 30, 5, 10, 8
WHOLE_S = 64  # a recording up to this long gets its verdict from one pool over all of it
LONGEST_FIELD_S = 5  # of a trunk column; the shortest window must still hold several


class Windows:
    def __init__(self, models: Models) -> None:
        self._trunk, self._head = models.graphs["trunk"], models.graphs["head"]
        self._decider, trunk = Decider(models.entries["window"]), self._trunk.graph
        self._warmup_s = trunk.warmup_steps
        self._state = trunk.initial_state()
        self._seconds = 0
        # The last WHOLE_S seconds: a column each and then whether it is usable; the beats and their seconds.
        self._columns = np.empty((0, trunk.outputs()[0].channels + 1), np.uint8)
        self._beat_rows, self._beat_seconds = NO_ROWS, np.empty(0, np.int64)
        self._statistics = BeatStatistics()
        self._new_beats: list[tuple[Described, np.ndarray]] = []

    def add_beats(self, described: Described, logits: np.ndarray) -> None:
        """They wait for the next hop: the statistics of a few beats cost no more than those of one."""
        self._new_beats.append((described, logits))

    @stage("windows")
    def advance(self, view: View, duration_s: float) -> list[Window]:
        seconds = (view.stop + RATE_HZ // 2) // RATE_HZ if view.last else view.stop // RATE_HZ // HOP_S * HOP_S
        if seconds <= self._seconds:
            return []
        ends = list(range(max(self._seconds + HOP_S, FIRST_S), seconds + 1, HOP_S))
        if seconds >= SHORTEST_S and seconds not in ends[-1:]:
            ends.append(seconds)
        self._extend(view, seconds)
        if not ends:
            return []
        stops = np.array(ends)
        return self._judge(np.maximum(stops - WINDOW_S, 0), stops, duration_s)

    def whole(self, duration_s: float) -> Window | None:
        """One window over the finished recording, if it is neither too short nor too long for that."""
        if not SHORTEST_S <= self._seconds <= WHOLE_S:
            return None
        return self._judge(np.array([0]), np.array([self._seconds]), duration_s)[0]

    def _extend(self, view: View, seconds: int) -> None:
        new, *self._state = self._trunk.run(trunk_input(view, self._seconds, seconds), *self._state)
        usable = usable_seconds(view, self._seconds, seconds, self._warmup_s)
        self._columns = np.concatenate((self._columns[-WHOLE_S:], column_rows(new, usable)))
        self._seconds = seconds

        if self._new_beats:
            blocks, logits = zip(*self._new_beats, strict=True)
            described, self._new_beats = Described.joined(blocks), []
            self._beat_rows = np.concatenate(
                (self._beat_rows, self._statistics.rows(described, np.concatenate(logits)))
            )
            self._beat_seconds = np.concatenate((self._beat_seconds, described.beats.position // RATE_HZ))
        kept = slice(self._beat_seconds.searchsorted(seconds - len(self._columns)), None)
        self._beat_seconds, self._beat_rows = self._beat_seconds[kept], self._beat_rows[kept]

    def _judge(self, starts: np.ndarray, stops: np.ndarray, duration_s: float) -> list[Window]:
        first = self._seconds - len(self._columns)
        pooled, usable_s = pool_columns(self._columns, starts - first, stops - first)
        seconds = self._beat_seconds
        rows = self._beat_rows * self._columns[:, -1:].take(seconds - first, axis=0, mode="clip")
        beats = pool_beats(rows, seconds.searchsorted(starts), seconds.searchsorted(stops), usable_s)
        logits = self._head.logits(pooled, beats.features)
        enough = beats.credible & (usable_s >= SHORTEST_S - self._warmup_s) & (3 * usable_s >= stops - starts)
        rates_bpm = 60 * RATE_HZ * SUBSAMPLES * beats.interval_count / np.maximum(beats.interval_sum, 1)
        ends_s = np.minimum(stops, duration_s)
        return self._decider.windows(starts.astype(float), ends_s, logits, enough, beats.regular, rates_bpm)
