"""Why a recording is not plainly normal, in a wearer's words."""

from collections.abc import Iterable, Mapping

from ecgedge.stream.patterns import FAST_BPM, SLOW_BPM

_COUNTED = {
    "pause": ("pause", "pauses"),
    "ventricular_run": ("ventricular run", "ventricular runs"),
    "svt": ("fast atrial run", "fast atrial runs"),
    "bigeminy": ("spell of ventricular bigeminy", "spells of ventricular bigeminy"),
    "trigeminy": ("spell of ventricular trigeminy", "spells of ventricular trigeminy"),
    "S": ("early atrial beat", "early atrial beats"),
    "V": ("ventricular beat", "ventricular beats"),
    "bradycardia": (f"spell under {SLOW_BPM} bpm", f"spells under {SLOW_BPM} bpm"),
    "tachycardia": (f"spell over {FAST_BPM} bpm", f"spells over {FAST_BPM} bpm"),
}
# Findings of rhythm or conduction. The others, such as hypertrophy, do not make a rhythm abnormal.
RHYTHM_WORDS = {
    "atrial_flutter": "atrial flutter",
    "psvt": "supraventricular tachycardia",
    "ectopic_atrial_rhythm": "ectopic atrial rhythm",
    "first_degree_av_block": "first-degree AV block",
    "second_degree_av_block": "second-degree AV block",
    "complete_heart_block": "complete heart block",
    "lbbb": "left bundle branch block",
    "rbbb": "right bundle branch block",
}
_WORDS = RHYTHM_WORDS | {
    "lvh": "left ventricular hypertrophy or high voltage",
    "stemi": "ST-elevation infarction",
    "MI": "pattern of an infarction, of any age",
    "STTC": "ST or T wave change",
    "CD": "conduction disturbance",
    "HYP": "hypertrophy",
    "lvef_40_to_49": "ejection fraction of 40 to 49%",
    "lvef_30_to_39": "ejection fraction of 30 to 39%",
    "lvef_under_30": "ejection fraction under 30%",
    "lvh_by_echo": "left ventricular hypertrophy, as echo would find it",
}


def finding_words(name: str) -> str:
    return _WORDS.get(name, name.replace("_", " "))


def reasons(rate_bpm: float, counts: Mapping[str, int], flagged: Iterable[str]) -> list[str]:
    """`counts` has the beats and the episodes by label."""
    rate = round(rate_bpm)
    said_by_rate = "bradycardia" if rate < SLOW_BPM else "tachycardia" if rate > FAST_BPM else None
    return [
        *([f"rate {rate}"] if said_by_rate else []),
        *(
            f"{counts[label]:,} {words[counts[label] > 1]}"
            for label, words in _COUNTED.items()
            if counts.get(label) and label != said_by_rate
        ),
        *(f"signs of {_WORDS[name]}" for name in flagged if name in RHYTHM_WORDS),
    ]
