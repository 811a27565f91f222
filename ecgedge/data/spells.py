"""The atrial runs of a record with reference beats."""

import numpy as np

from ecgedge.data.record import NO_SPANS, Record
from ecgedge.labels import FAST_BPM, SVT, S
from ecgedge.stream.summary.spells import FEWEST_RUN_BEATS


def runs_s(record: Record, least_bpm: float = FAST_BPM) -> np.ndarray:
    """Atrial runs, from their first beat to their last: those annotated, and S beats in a row that are fast enough."""
    assert record.beat_times_s is not None
    firsts, stops = np.diff(record.beat_labels == S, prepend=False, append=False).nonzero()[0].reshape(-1, 2).T
    spans_s = np.column_stack((record.beat_times_s[firsts], record.beat_times_s[stops - 1]))
    fast = (stops - firsts >= FEWEST_RUN_BEATS) & (np.diff(spans_s)[:, 0] * least_bpm < 60 * (stops - firsts - 1))
    annotated_s = record.episodes_s.get(SVT, NO_SPANS)
    known = (spans_s[:, :1] < annotated_s[:, 1]) & (spans_s[:, 1:] > annotated_s[:, 0])
    return np.vstack((spans_s[fast & ~known.any(axis=1)], annotated_s))
