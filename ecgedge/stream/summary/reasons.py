"""Why a recording is not plainly normal, in a wearer's words."""

from collections.abc import Iterable, Mapping

from ecgedge.labels import BRADYCARDIA, ECTOPIC, EPISODES, FAST_BPM, SLOW_BPM, TACHYCARDIA, finding

# Episodes of rhythm come first, then beats, and then episodes of rate.
_COUNTED = (
    {code: label.counted for code, label in EPISODES.items() if label.counted and not label.of_rate}
    | {code: label.counted for code, label in ECTOPIC.items()}
    | {code: label.counted for code, label in EPISODES.items() if label.of_rate}
)


def reasons(rate_bpm: float, counts: Mapping[str, int], flagged: Iterable[str]) -> list[str]:
    """`counts` has the beats and the episodes by label."""
    rate = round(rate_bpm)
    said_by_rate = BRADYCARDIA if rate < SLOW_BPM else TACHYCARDIA if rate > FAST_BPM else None
    found = [f"rate {rate}"] if said_by_rate else []
    for code, words in _COUNTED.items():
        if (count := counts.get(code)) and code != said_by_rate:
            found.append(f"{count:,} {words.format(s='' if count == 1 else 's')}")
    return found + [f"signs of {label.words}" for label in map(finding, flagged) if label.of_rhythm]
