"""Why a recording is not plainly normal, in a wearer's words."""

from collections.abc import Collection, Iterable, Mapping

from ecgedge.labels import (
    BRADYCARDIA,
    ECTOPIC,
    EPISODES,
    FAST_BPM,
    PAUSE,
    SLOW_BPM,
    TACHYCARDIA,
    URGENT_FAST_BPM,
    URGENT_SLOW_BPM,
    finding,
)

# Episodes of rhythm come first, then beats, and then episodes of rate.
_COUNTED = (
    {code: label.counted for code, label in EPISODES.items() if label.counted and not label.of_rate}
    | {code: label.counted for code, label in ECTOPIC.items()}
    | {code: label.counted for code, label in EPISODES.items() if label.of_rate}
)


def reasons(
    rate_bpm: float | None,
    counts: Mapping[str, int],
    flagged: Iterable[str],
    alerts: Collection[str],
    longest_pause_s: float,
) -> list[str]:
    """`counts` has the beats and the episodes by label. What is urgent stands alone, so that nothing buries it."""
    rate = round(rate_bpm) if rate_bpm else SLOW_BPM  # without one, say nothing of it
    if alerts:
        seen = {code: label.alert for code, label in EPISODES.items()}
        seen[PAUSE] = seen[PAUSE].replace("seen", f"seen for {longest_pause_s:.0f} s")
        if not URGENT_SLOW_BPM <= rate <= URGENT_FAST_BPM:
            seen[BRADYCARDIA if rate < URGENT_SLOW_BPM else TACHYCARDIA] = f"rate {rate}"
        return [each for code, each in seen.items() if code in alerts]
    said_by_rate = BRADYCARDIA if rate < SLOW_BPM else TACHYCARDIA if rate > FAST_BPM else None
    found = [f"rate {rate}"] if said_by_rate else []
    for code, words in _COUNTED.items():
        if (count := counts.get(code)) and code != said_by_rate:
            found.append(f"{count:,} {words.format(s='' if count == 1 else 's')}")
    return found + [f"signs of {label.words}" for label in map(finding, flagged) if label.of_rhythm]
