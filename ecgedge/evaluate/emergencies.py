"""Whether what is urgent is found, how often it is found in error, and what motion does to the beats."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ecgedge.data.record import NO_SPANS, Record, nearest, within
from ecgedge.evaluate.beats import MATCH_S
from ecgedge.evaluate.bootstrap import Scores, count, patient_weights, ratio, with_intervals
from ecgedge.evaluate.outcome import Outcome
from ecgedge.events import Alert
from ecgedge.labels import (
    BRADYCARDIA,
    ECTOPIC,
    NOISE,
    NORMAL,
    PAUSE,
    URGENT_FAST_BPM,
    URGENT_SLOW_BPM,
    VT_VF,
    Attention,
    N,
    Q,
)
from ecgedge.stream.summary.pauses import URGENT_PAUSE_US
from ecgedge.stream.summary.streaks import SECOND_US, SHORTEST_RATE_S

_DAY_S = 86_400
_BEFORE_BURST_S, _AFTER_BURST_S = 1, 2


def is_urgent(outcome: Outcome) -> bool:
    return outcome.result.summary.attention == Attention.URGENT.code


def is_paused(outcome: Outcome) -> bool:
    """A pause covers most of the silence, and nothing in it is taken for a beat, VT or VF."""
    record, result = outcome
    start_s, end_s = record.episodes_s[PAUSE][0].clip(0, result.summary.duration_s)
    paused_s = sum(
        max(min(each.end, end_s) - max(each.start, start_s), 0) for each in result.episodes if each.label == PAUSE
    )
    beats = within(result.beat_times, np.array([[start_s + MATCH_S, end_s - MATCH_S]]))
    return (
        paused_s > 0.7 * (end_s - start_s) and not beats.any() and all(each.label != VT_VF for each in result.episodes)
    )


def has_pause(outcome: Outcome) -> bool:
    """For an annotated asystole, which may have escape beats and artefacts in it."""
    start_s = outcome.record.episodes_s[PAUSE][0, 0]
    return any(each.label == PAUSE and each.end > start_s for each in outcome.result.episodes)


def found_scores(outcomes: Sequence[Outcome], is_found: Callable[[Outcome], bool]) -> Scores:
    total, found, normal = _sums(outcomes, ((1, is_found(each), each.result.rhythm == NORMAL) for each in outcomes))
    return with_intervals({"count": count(total), "found": ratio(found, total), "called_normal": ratio(normal, total)})


def urgent_scores(outcomes: Sequence[Outcome]) -> Scores:
    total, urgent = _sums(outcomes, ((1, is_urgent(each)) for each in outcomes))
    return with_intervals({"count": count(total), "urgent": ratio(urgent, total)})


def alert_scores(outcomes: Sequence[Outcome]) -> Scores:
    """Of recordings with reference beats."""
    rows = (
        (result.summary.duration_s, len(result.alerts), sum(not _is_true(each, record) for each in result.alerts))
        for record, result in outcomes
    )
    duration_s, alerts, false = _sums(outcomes, rows)
    counts = {"hours": round(duration_s[0] / 3600, 1), "alerts": count(alerts), "false": count(false)}
    return with_intervals(counts | {"false_a_day": ratio(false, duration_s / _DAY_S)})


def motion_scores(outcomes: Sequence[Outcome]) -> Scores:
    """Of recordings with bursts of noise."""
    bursts, false, inside, unclassified, away, kept = _sums(outcomes, map(_motion_counts, outcomes))
    scores = {"false_a_burst": ratio(false, bursts), "unclassified": ratio(unclassified, inside)}
    return with_intervals({"bursts": count(bursts), **scores, "away_stay_normal": ratio(kept, away)})


def _sums(outcomes: Sequence[Outcome], rows: Iterable[Sequence[float]]) -> np.ndarray:
    return (patient_weights(outcomes) @ np.array(list(rows), float)).T


def _is_true(alert: Alert, record: Record) -> bool:
    assert record.beat_times_s is not None
    if alert.label == VT_VF:
        spans_s = np.vstack((record.episodes_s.get(VT_VF, NO_SPANS), record.unscored_s))
        return bool(within(alert.t + np.arange(8), spans_s).mean() > 0.5)
    beats_s = np.concatenate(([0], record.beat_times_s, [record.duration_s]))
    if alert.label == PAUSE:
        after = beats_s.searchsorted(alert.t + 1)
        return bool(beats_s[after] - beats_s[after - 1] >= URGENT_PAUSE_US / SECOND_US - MATCH_S)
    rate_bpm = 60 / SHORTEST_RATE_S * np.diff(beats_s.searchsorted([alert.t, alert.t + SHORTEST_RATE_S]))[0]
    return bool(rate_bpm < URGENT_SLOW_BPM + 4 if alert.label == BRADYCARDIA else rate_bpm > URGENT_FAST_BPM - 4)


def _motion_counts(outcome: Outcome) -> tuple[int, ...]:
    record, result = outcome
    assert record.beat_times_s is not None
    bursts_s, times_s, labels = record.episodes_s[NOISE], result.beat_times, result.beat_labels
    index, distance_s = nearest(times_s, record.beat_times_s)
    truth = np.where(distance_s < MATCH_S, record.beat_labels[index], "")
    inside = within(times_s, bursts_s)
    away = (truth == N) & ~within(times_s, bursts_s + np.array([-_BEFORE_BURST_S, _AFTER_BURST_S]))
    false = inside & np.isin(labels, list(ECTOPIC)) & ~np.isin(truth, [*ECTOPIC, Q])
    return len(bursts_s), *(
        int(each.sum()) for each in (false, inside, inside & (labels == Q), away, away & (labels == N))
    )
