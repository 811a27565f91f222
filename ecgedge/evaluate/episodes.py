"""Episode and duration statistics as ANSI/AAMI EC57 counts them."""

from collections.abc import Mapping, Sequence

import numpy as np

from ecgedge.data.record import NO_SPANS, Record, within
from ecgedge.evaluate.bootstrap import Scores, count, patient_weights, ratio, with_intervals
from ecgedge.evaluate.outcome import Outcome
from ecgedge.events import Beat, Episode, Window
from ecgedge.labels import AF, CLASS_CODES, EPISODES, PAUSE, VT_VF, N, S, counted_as
from ecgedge.stream.summary.af import SHORTEST_AF_S, Stretch
from ecgedge.stream.summary.counts import Counts
from ecgedge.stream.summary.pauses import PAUSE_US

FREQUENT_S_BEATS = 3  # in a window


def episode_scores(outcomes: Sequence[Outcome], skip_s: float) -> Scores:
    """Against the rhythm annotations where there are any, and against the stream's rules on the reference beats."""
    weights = patient_weights(outcomes)
    scores: Scores = {}
    references: dict[str, list[Mapping[str, np.ndarray]]] = {
        "annotated": [each.record.episodes_s for each in outcomes],
        "rule": [_by_rule(each.record) for each in outcomes],
    }
    for label in (each for each in EPISODES if each != VT_VF):  # that is scored on strips, and by its alerts
        for kind, spans in references.items():
            pairs = zip(outcomes, spans, strict=True)
            totals = weights @ [_counts(label, each.get(label, NO_SPANS), outcome, skip_s) for outcome, each in pairs]
            present, detected, found, right, present_s, found_s, both_s = totals.T
            if present_s[0] or (found[0] and kind == "rule" and label != AF):
                scores.setdefault(label, {})[kind] = {
                    "count": count(present),
                    "found": count(found),
                    "sensitivity": ratio(detected, present),
                    "precision": ratio(right, found),
                    "duration_sensitivity": ratio(both_s, present_s),
                    "duration_precision": ratio(both_s, found_s),
                }
    return with_intervals(scores)


def early_beat_windows(outcome: Outcome) -> tuple[int, int]:
    """How many windows have frequent S beats and no AF, and how many of those are called AF."""
    record, windows = outcome.record, outcome.result.windows
    assert record.beat_times_s is not None
    spans_s = _spans(windows)
    s_beats = np.diff(record.beat_times_s[record.beat_labels == S].searchsorted(spans_s))[:, 0]
    frequent = (s_beats >= FREQUENT_S_BEATS) & ~_overlaps_s(spans_s, record.fibrillation_s).any(axis=1)
    return frequent.sum(), (frequent & np.array([window.rhythm == AF for window in windows], bool)).sum()


def _by_rule(record: Record) -> dict[str, np.ndarray]:
    assert record.beat_times_s is not None
    times_s, counts = record.beat_times_s, Counts()
    known = np.where(np.isin(record.beat_labels, CLASS_CODES), record.beat_labels, N)
    labels = map(counted_as, known.tolist(), within(times_s, record.fibrillation_s).tolist())
    intervals_ms = 1000 * np.diff(times_s, prepend=times_s[:1])
    intervals_ms[1:] *= ~_overlaps_s(np.column_stack((times_s[:-1], times_s[1:])), record.unscored_s).any(axis=1)
    for time_s, label, interval_ms in zip(times_s.tolist(), labels, intervals_ms.tolist(), strict=True):
        counts.waiting.append(Beat(time_s, label, 1.0, interval_ms or None))
    episodes = [
        *(Episode(PAUSE, *times_s[end - 1 : end + 1]) for end in (intervals_ms >= PAUSE_US / 1000).nonzero()[0]),
        *counts.settle(Stretch(np.inf, readable=True, in_af=False)),
        *counts.interrupt(),
    ]
    return {label: _spans([each for each in episodes if each.label == label]) for label in EPISODES}


def _counts(label: str, reference_s: np.ndarray, outcome: Outcome, skip_s: float) -> list[float]:
    """Any overlap is a match. Flutter called AF is neither right nor wrong."""
    record, result = outcome
    found_s = _spans([episode for episode in result.episodes if episode.label == label])
    reference_s, found_s = (each.clip(skip_s, result.summary.duration_s) for each in (reference_s, found_s))
    reference_s, found_s = (each[each[:, 1] > each[:, 0]] for each in (reference_s, found_s))
    ignored_s = np.vstack((record.unscored_s, record.episodes_s.get("flutter", NO_SPANS) if label == AF else NO_SPANS))
    both_s, excused_s = _overlaps_s(reference_s, found_s), _overlaps_s(found_s, ignored_s).sum(axis=1)
    lengths_s, right = np.diff(reference_s)[:, 0], both_s.any(axis=0)
    counted = lengths_s >= (SHORTEST_AF_S if label == AF else 0)
    return [
        counted.sum(),
        (counted & both_s.any(axis=1)).sum(),
        (right | (excused_s == 0)).sum(),
        right.sum(),
        lengths_s.sum(),
        np.diff(found_s).sum() - excused_s.sum(),
        both_s.sum(),
    ]


def _spans(events: Sequence[Episode | Window]) -> np.ndarray:
    return np.array([(event.start, event.end) for event in events]).reshape(-1, 2)


def _overlaps_s(first_s: np.ndarray, second_s: np.ndarray) -> np.ndarray:
    return (np.minimum(first_s[:, 1:], second_s[:, 1]) - np.maximum(first_s[:, :1], second_s[:, 0])).clip(min=0)
