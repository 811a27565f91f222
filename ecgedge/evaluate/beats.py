"""Beat detection and class statistics as ANSI/AAMI EC57 counts them."""

from collections import Counter
from typing import Any

import numpy as np

from ecgedge.data.record import UNLABELLED, Record, within
from ecgedge.evaluate.scores import scores_of

MATCH_S = 0.15
NONE = "-"  # the other side of a missed or a false beat

Confusion = Counter[tuple[str, str]]  # (reference, found)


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


def confusion(record: Record, found_s: np.ndarray, found_labels: np.ndarray, skip_s: float) -> Confusion:
    assert record.beat_times_s is not None
    unscored_s = np.vstack((record.unscored_s, [-np.inf, skip_s]))
    partner = np.full(len(record.beat_times_s), NONE)
    false = ~within(found_s, unscored_s)
    for i, j in match(record.beat_times_s, found_s):
        partner[i], false[j] = found_labels[j], False
    scored = ~within(record.beat_times_s, unscored_s)
    counts = Counter(zip(record.beat_labels[scored].tolist(), partner[scored].tolist(), strict=True))
    return counts + Counter((NONE, label) for label in found_labels[false].tolist())


def beat_scores(counts: Confusion) -> dict[str, Any]:
    """Missed and false beats count against their class. A fusion or unknown beat called V is not a false V."""
    missed = sum(count for (_, found), count in counts.items() if found == NONE)
    false = sum(count for (reference, _), count in counts.items() if reference == NONE)
    classed = Counter({pair: count for pair, count in counts.items() if pair[0] != UNLABELLED})
    hits = counts.total() - missed - false
    return {
        "beats": hits + missed,
        "missed": missed,
        "false": false,
        "sensitivity": hits / max(hits + missed, 1),
        "precision": hits / max(hits + false, 1),
        "classes": {label: scores_of(classed, label) for label in ("S", "V")},
    }
