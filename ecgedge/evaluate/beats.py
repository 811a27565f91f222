"""Beat detection and class statistics as ANSI/AAMI EC57 counts them."""

from collections.abc import Sequence

import numpy as np

from ecgedge.data.record import Record, within
from ecgedge.evaluate.bootstrap import Scores, count, ratio, scored, with_intervals
from ecgedge.evaluate.episodes import early_beat_windows
from ecgedge.evaluate.outcome import Outcome
from ecgedge.evaluate.scores import class_scores
from ecgedge.labels import BEAT_CODES, ECTOPIC, Q, S

MATCH_S = 0.15
_Q, _NONE = BEAT_CODES.index(Q), len(BEAT_CODES)  # none is the other side of a missed or a false beat
_S, FEWEST_S_BEATS = BEAT_CODES.index(S), 10
_MOSTLY_S = "232"  # three quarters of DS2's S beats are in this one record


def match(reference_s: np.ndarray, found_s: np.ndarray) -> list[tuple[int, int]]:
    """Pair beats one to one within MATCH_S, the closest pairs first."""
    firsts, stops = (found_s.searchsorted(reference_s - MATCH_S), found_s.searchsorted(reference_s + MATCH_S, "right"))
    near = [(i, j) for i, span in enumerate(zip(firsts.tolist(), stops.tolist(), strict=True)) for j in range(*span)]
    pairs: dict[int, int] = {}
    taken = set()
    for i, j in sorted(near, key=lambda pair: abs(reference_s[pair[0]] - found_s[pair[1]])):
        if i not in pairs and j not in taken:
            pairs[i] = j
            taken.add(j)
    return sorted(pairs.items())


def confusion(record: Record, found_s: np.ndarray, found_labels: np.ndarray, skip_s: float) -> np.ndarray:
    """Counts by `[in AF, reference, found]`."""
    assert record.beat_times_s is not None
    truth, found = (np.array([*map(BEAT_CODES.index, each)], int) for each in (record.beat_labels, found_labels))
    matched, partners = np.array(match(record.beat_times_s, found_s), int).reshape(-1, 2).T
    answer = np.full(len(truth), _NONE)
    answer[matched] = found[partners]
    false = np.delete(np.arange(len(found)), partners)
    times_s = np.append(record.beat_times_s, found_s[false])
    cells = (
        within(times_s, record.fibrillation_s) * 1,
        np.append(truth, [_NONE] * len(false)).astype(int),
        np.append(answer, found[false]),
    )
    counts = np.zeros((2, _NONE + 1, _NONE + 1), int)
    np.add.at(counts, cells, (times_s >= skip_s) & ~within(times_s, record.unscored_s))
    return counts


def count_scores(counts: np.ndarray) -> Scores:
    """From a `confusion` for each draw. Missed and false beats count against their class; fusion beats do not."""
    total = counts.sum(axis=1)
    missed, false, hits = total[:, :, _NONE].sum(1), total[:, _NONE].sum(1), total[:, :_NONE, :_NONE].sum((1, 2))
    classed, outside_af = (np.delete(each, _Q, axis=1) for each in (total, counts[:, 0]))
    return {
        "beats": count(hits + missed),
        "missed": count(missed),
        "false": count(false),
        "sensitivity": ratio(hits, hits + missed),
        "precision": ratio(hits, hits + false),
        "f1": ratio(2 * hits, 2 * hits + missed + false),
        "unclassified": ratio(total[:, :, _Q].sum(1), hits + false),
        "classes": {code: class_scores(classed, BEAT_CODES.index(code)) for code in ECTOPIC}
        | {"S_outside_af": class_scores(outside_af, _S)},
    }


def _s_by_patient(weights: np.ndarray, counts: np.ndarray, patients: np.ndarray) -> Scores:
    """The mean F1 of those with enough S beats: one patient can have half of a data set's."""
    _, firsts, owners = np.unique(patients, return_index=True, return_inverse=True)
    own = np.delete(np.tensordot(np.eye(len(firsts))[owners].T, counts, 1), _Q, axis=1)
    weights = weights[:, firsts] * (own[:, _S].sum(axis=1) >= FEWEST_S_BEATS)
    total = weights.sum(axis=1)
    return {"patients": count(total), "f1": ratio(weights @ np.nan_to_num(class_scores(own, _S)["f1"]), total)}


def beat_scores(outcomes: Sequence[Outcome], skip_s: float) -> Scores:
    counts = np.array([confusion(record, result.beat_times, result.beat_labels, skip_s) for record, result in outcomes])
    summaries = [each.result.summary for each in outcomes]
    seconds = np.array([(each.duration_s * (1 - each.readable_fraction), each.duration_s) for each in summaries])
    patients = np.array([each.record.patient or each.record.name for each in outcomes])
    windows = np.array([early_beat_windows(each) for each in outcomes])

    def score(weights: np.ndarray) -> Scores:
        frequent, called_af = (weights @ windows).T
        return count_scores(np.tensordot(weights, counts, 1)) | {
            "s_by_patient": _s_by_patient(weights, counts.sum(axis=1), patients),
            "s_by_patient_outside_af": _s_by_patient(weights, counts[:, 0], patients),
            "declined": ratio(*(weights @ seconds).T),
            "early_atrial_beats": {"count": count(frequent), "called_af": ratio(called_af, frequent)},
        }

    names = [each.record.name for each in outcomes]
    more = {f"without {_MOSTLY_S}": [name != _MOSTLY_S for name in names]} if _MOSTLY_S in names else {}
    lines = {name: with_intervals(count_scores(each[None])) for name, each in zip(names, counts, strict=True)}
    return scored(score, outcomes, **more) | {"records": lines}
