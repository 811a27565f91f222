"""Episode and duration statistics as ANSI/AAMI EC57 counts them."""

from collections.abc import Mapping, Sequence

import numpy as np

from ecgedge.data.record import NO_SPANS, Record
from ecgedge.data.spells import runs_s
from ecgedge.data.strips import joined
from ecgedge.evaluate.bootstrap import Scores, count, patient_weights, ratio, with_intervals
from ecgedge.evaluate.outcome import Outcome
from ecgedge.events import Beat, Episode, Window
from ecgedge.labels import AF, CLASS_CODES, EPISODES, NO_SPELL, PAUSE, SPELL_CODES, SVT, VT_VF, N, S
from ecgedge.stream.summary.counts import Counts
from ecgedge.stream.summary.pauses import PAUSE_US
from ecgedge.stream.summary.spells import SHORTEST_AF_S
from ecgedge.stream.summary.timeline import Stretch

FREQUENT_S_BEATS = 3  # in a window


def episode_scores(outcomes: Sequence[Outcome], skip_s: float) -> Scores:
    """Against the rhythm annotations where there are any, and against the stream's rules on the reference beats."""
    weights = patient_weights(outcomes)
    scores: Scores = {}
    references: dict[str, list[Mapping[str, np.ndarray]]] = {
        "annotated": [each.record.episodes_s for each in outcomes],
        "rule": [_by_rule(each.record) for each in outcomes],
    }
    for label in (each for each in EPISODES if each not in (VT_VF, SVT)):  # those have scores of their own
        for kind, spans in references.items():
            pairs = zip(outcomes, spans, strict=True)
            totals = weights @ [_counts(label, each.get(label, NO_SPANS), outcome, skip_s) for outcome, each in pairs]
            present, detected, found, right, present_s, found_s, both_s = totals.T
            if present_s[0] or (found[0] and kind == "rule" and label not in SPELL_CODES):
                scores.setdefault(label, {})[kind] = {
                    "count": count(present),
                    "found": count(found),
                    "sensitivity": ratio(detected, present),
                    "precision": ratio(right, found),
                    "duration_sensitivity": ratio(both_s, present_s),
                    "duration_precision": ratio(both_s, found_s),
                }
    return with_intervals(scores)


def atrial_scores(outcomes: Sequence[Outcome], skip_s: float) -> Scores:
    """AF and flutter as one, by duration, and atrial runs by their number."""
    sums = (patient_weights(outcomes) @ [_atrial_counts(each, skip_s) for each in outcomes]).T
    total_s, present_s, found_s, both_s, in_runs_s, runs, detected, found, right = sums
    fibrillation = {
        "minutes": count(present_s / 60),
        "sensitivity": ratio(both_s, present_s),
        "with_runs": ratio(both_s + in_runs_s, present_s),
        "precision": ratio(both_s, found_s * (present_s[0] > 0)),
        "false_share": ratio(found_s - both_s, total_s - present_s),
    }
    shares = {"sensitivity": ratio(detected, runs), "precision": ratio(right, found)}
    return with_intervals({"af": fibrillation, "runs": {"count": count(runs), "found": count(found), **shares}})


def _atrial_counts(outcome: Outcome, skip_s: float) -> list[float | np.number]:
    """An `svt` episode is right if it overlaps three S beats in a row at any rate, or brief AF or flutter."""
    record, result = outcome
    end_s = max(result.summary.duration_s, skip_s)
    present_s = joined(record.fibrillation_s[record.fibrillation_s[:, 0].argsort()])
    brief_s = present_s[np.diff(present_s)[:, 0] < SHORTEST_AF_S]
    af_s, svt_s = (_spans([each for each in result.episodes if each.label == label]) for label in (AF, SVT))
    present_s, af_s, svt_s, fast_s = (
        _clipped(each, skip_s, end_s) for each in (present_s, af_s, svt_s, runs_s(record))
    )
    fast_s = fast_s[~_overlaps_s(fast_s, present_s).any(axis=1)]
    return [
        end_s - skip_s,
        *(np.diff(each).sum() for each in (present_s, af_s)),
        *(_overlaps_s(present_s, each).sum() for each in (af_s, svt_s)),
        len(fast_s),
        _overlaps_s(fast_s, svt_s).any(axis=1).sum(),
        len(svt_s),
        _overlaps_s(svt_s, np.vstack((runs_s(record, least_bpm=0), brief_s))).any(axis=1).sum(),
    ]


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
    intervals_ms = 1000 * np.diff(times_s, prepend=times_s[:1])
    intervals_ms[1:] *= ~_overlaps_s(np.column_stack((times_s[:-1], times_s[1:])), record.unscored_s).any(axis=1)
    for time_s, label, interval_ms in zip(times_s.tolist(), known.tolist(), intervals_ms.tolist(), strict=True):
        counts.waiting.append((Beat(time_s, label, 1.0, interval_ms or None), NO_SPELL))
    episodes = [
        *(Episode(PAUSE, *times_s[end - 1 : end + 1]) for end in (intervals_ms >= PAUSE_US / 1000).nonzero()[0]),
        *counts.settle(Stretch(np.inf, readable=True)),
        *counts.interrupt(),
    ]
    return {label: _spans([each for each in episodes if each.label == label]) for label in EPISODES}


def _counts(label: str, reference_s: np.ndarray, outcome: Outcome, skip_s: float) -> list[float | np.number]:
    """Any overlap is a match. Flutter called AF is neither right nor wrong."""
    record, result = outcome
    found_s = _spans([episode for episode in result.episodes if episode.label == label])
    reference_s, found_s = (_clipped(each, skip_s, result.summary.duration_s) for each in (reference_s, found_s))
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


def _clipped(spans_s: np.ndarray, start_s: float, end_s: float) -> np.ndarray:
    spans_s = spans_s.clip(start_s, end_s)
    return spans_s[spans_s[:, 1] > spans_s[:, 0]]


def _spans(events: Sequence[Episode | Window]) -> np.ndarray:
    return np.array([(event.start, event.end) for event in events]).reshape(-1, 2)


def _overlaps_s(first_s: np.ndarray, second_s: np.ndarray) -> np.ndarray:
    return (np.minimum(first_s[:, 1:], second_s[:, 1]) - np.maximum(first_s[:, :1], second_s[:, 0])).clip(min=0)
