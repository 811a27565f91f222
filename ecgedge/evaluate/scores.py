"""One label's scores from counts of (reference, found) pairs."""

from collections import Counter


def scores_of(counts: Counter[tuple[str, str]], label: str) -> dict[str, float]:
    hits = counts[label, label]
    present = sum(count for (reference, _), count in counts.items() if reference == label)
    called = sum(count for (_, found), count in counts.items() if found == label)
    return {
        "count": present,
        "sensitivity": hits / max(present, 1),
        "precision": hits / max(called, 1),
        "f1": 2 * hits / max(present + called, 1),
    }
