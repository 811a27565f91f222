"""The window model. The trunk sees each second once; the head runs on what is pooled from it."""

from itertools import compress

import numpy as np

from ecgedge.events import Window
from ecgedge.runtime.models import Models
from ecgedge.stream.arithmetic import RATE_HZ
from ecgedge.stream.beats.features import Described
from ecgedge.stream.rhythm.beat_statistics import NO_ROWS, BeatStatistics
from ecgedge.stream.rhythm.head import SHORTEST_S, Decider, Pool, declined
from ecgedge.stream.rhythm.pools import pool_beats, pool_columns
from ecgedge.stream.rhythm.trunk import trunk_input
from ecgedge.stream.signal.frontend import View
from ecgedge.stream.stopwatch import stage

WINDOW_S, HOP_S, FIRST_S = 30, 5, 10
WHOLE_S = 64  # a recording up to this long gets its verdict from one pool over all of it
BEATS_A_SECOND = 4  # no more are pooled, which saves firmware a bit of every total
LONGEST_FIELD_S = 5  # of a trunk column; the shortest window must still hold several


class Windows:
    def __init__(self, models: Models) -> None:
        self._trunk, self._head = models.graphs["trunk"], models.graphs["head"]
        self._decider, trunk = Decider(models.entries["window"]), self._trunk.graph
        self._warmup_s = trunk.warmup_steps
        self._state = trunk.initial_state()
        self._statistics = BeatStatistics()
        self._seconds = 0
        # The last WHOLE_S seconds: a column each and whether it is usable; the beats' rows and positions.
        self._columns, self._usable = np.empty((0, len(trunk.convolutions[-1].weight)), np.int8), np.empty(0, bool)
        self._beat_rows, self._beat_positions = [NO_ROWS], [np.empty(0, np.int64)]

    @stage("windows")
    def add_beats(self, view: View, described: Described, labels: np.ndarray, logits: np.ndarray) -> None:
        self._beat_rows.append(self._statistics.rows(view, described, labels, logits))
        self._beat_positions.append(described.beats["position"])

    @stage("windows")
    def advance(self, view: View, duration_s: float) -> list[Window]:
        """One window at each hop, and one at the end. A last part of a second counts if it is at least half of one."""
        seconds = (view.stop + RATE_HZ // 2) // RATE_HZ if view.last else view.stop // RATE_HZ // HOP_S * HOP_S
        if seconds <= self._seconds:
            return []
        stops_s = list(range(max(self._seconds + HOP_S, FIRST_S), seconds + 1, HOP_S))
        if seconds >= SHORTEST_S and seconds not in stops_s[-1:]:
            stops_s.append(seconds)
        self._extend(view, seconds)
        return self._judge([max(stop_s - WINDOW_S, 0) for stop_s in stops_s], stops_s, duration_s) if stops_s else []

    def whole(self, duration_s: float, af_lead: int) -> Window | None:
        """One window over the finished recording, if it is neither too short nor too long for that.

        `af_lead` is that of the sequence network, which has seen the order of its beats.
        """
        if not SHORTEST_S <= self._seconds <= WHOLE_S:
            return None
        return self._judge([0], [self._seconds], duration_s, af_lead)[0]

    def _extend(self, view: View, seconds: int) -> None:
        signal, usable = trunk_input(view, self._seconds, seconds, self._warmup_s)
        columns, *self._state = self._trunk.run(signal, *self._state)
        self._columns = np.concatenate((self._columns[-WHOLE_S:], columns[0, 0]))
        self._usable = np.concatenate((self._usable[-WHOLE_S:], usable))
        self._seconds = seconds

        # A beat counts only in a usable second. One past the last second waits for the next hop.
        rows, positions = np.concatenate(self._beat_rows), np.concatenate(self._beat_positions)
        index = positions // RATE_HZ - (seconds - len(self._usable))
        kept = (index >= len(self._usable)) | ((index >= 0) & self._usable.take(index, mode="clip"))
        kept[BEATS_A_SECOND:] &= index[BEATS_A_SECOND:] != index[:-BEATS_A_SECOND]
        self._beat_rows, self._beat_positions = [rows[kept]], [positions[kept]]

    def _judge(self, starts_s: list[int], stops_s: list[int], duration_s: float, af_lead: int = 0) -> list[Window]:
        spans_s = np.array((starts_s, stops_s), np.int64)
        signal, usable_s = pool_columns(self._columns, self._usable, *(spans_s - (self._seconds - len(self._usable))))
        first_beats, stop_beats = self._beat_positions[0].searchsorted(spans_s * RATE_HZ)
        beats = pool_beats(self._beat_rows[0], first_beats, stop_beats, usable_s)
        rows = zip(starts_s, stops_s, usable_s.tolist(), beats.totals.tolist(), strict=True)
        pools = [Pool(start_s, stop_s, seconds, *totals) for start_s, stop_s, seconds, totals in rows]
        credible = [pool.is_credible() for pool in pools]
        if not any(credible):
            return [declined(pool, duration_s) for pool in pools]
        logits = self._head.logits(signal[credible], beats.features[credible])
        judged = iter(self._decider.windows(list(compress(pools, credible)), logits, duration_s, af_lead))
        return [
            next(judged) if asked else declined(pool, duration_s) for pool, asked in zip(pools, credible, strict=True)
        ]
