"""What a stream reports. Times are seconds from the first sample, and labels are the codes of `ecgedge.labels`."""

from dataclasses import dataclass, field
from typing import ClassVar

SCHEMA = 2


@dataclass(frozen=True, slots=True)
class Beat:
    """One heartbeat.

    Attributes:
        t: The time of its R peak, in seconds.
        label: "N" (normal), "S" (supraventricular), "V" (ventricular) or "Q" (in noise, and so not classified).
        confidence: The classifier's probability of that label, from 0 to 1. It is 0 for Q.
        rr_ms: Milliseconds since the beat before. None for the first beat, and after a gap or noise.

    Example:
        >>> [round(beat.t) for beat in result.beats if beat.label == "V"]
        [9]
    """

    type: ClassVar[str] = "beat"
    t: float
    label: str
    confidence: float
    rr_ms: float | None


@dataclass(frozen=True, slots=True)
class Window:
    """The rhythm of the last 30 s. One comes every 5 s, from 10 s on.

    Attributes:
        start: In seconds.
        end: In seconds.
        rhythm: "normal", "af", "other" or "unreadable".
        probabilities: Of each rhythm, from 0 to 1. Read `rhythm` for the decision, which is not always the largest.
        heart_rate_bpm: The mean, in beats a minute. None if it is unreadable, or mostly a pause, VT or VF.
        findings: The probability of each finding that the bundle assesses. Empty if there is no heart rate.

    Example:
        >>> [window.end for window in result.windows]
        [10.0, 15.0, 20.0, 25.0, 30.0]
    """

    type: ClassVar[str] = "window"
    start: float
    end: float
    rhythm: str
    probabilities: dict[str, float] = field(hash=False)
    heart_rate_bpm: float | None
    findings: dict[str, float] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class Episode:
    """A stretch of one abnormal rhythm, reported once it is over. Episodes can overlap.

    Attributes:
        label: Such as "af", "pause" or "ventricular_run". docs/streaming.md has each one's rule.
        start: In seconds.
        end: In seconds.

    Example:
        >>> af_s = sum(episode.end - episode.start for episode in result.episodes if episode.label == "af")
    """

    type: ClassVar[str] = "episode"
    label: str
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Gap:
    """A stretch with nothing to read: its samples were missing, constant, clipped or far too large, or a lead was off.

    Attributes:
        start: In seconds.
        end: In seconds.

    Example:
        >>> signal_mv = recording.signal.copy()
        >>> signal_mv[5120:6144] = float("nan")
        >>> ecgedge.analyze(signal_mv, 512).gaps
        [Gap(start=10.0, end=12.0)]
    """

    type: ClassVar[str] = "gap"
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Noise:
    """A stretch in which beats cannot be classified, as when the wearer moves. Those in it are labelled Q.

    Attributes:
        start: In seconds.
        end: In seconds.

    Example:
        >>> noise_s = sum(noise.end - noise.start for noise in result.noise)
    """

    type: ClassVar[str] = "noise"
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Alert:
    """An urgent episode has begun. It comes once for each, as soon as that is known, and before its `Episode`.

    Attributes:
        label: "vt_vf", "pause" (of 6 s), "bradycardia" (under 30 bpm) or "tachycardia" (over 200 bpm).
        t: When it began, in seconds.

    Example:
        >>> result.alerts
        []
    """

    type: ClassVar[str] = "alert"
    label: str
    t: float


@dataclass(frozen=True, slots=True)
class Summary:
    """A whole recording. It is always the last event.

    Attributes:
        duration_s: The recording's length, in seconds.
        rhythm: The verdict: "normal", "af", "other" or "unreadable".
        heart_rate_bpm: The mean, in beats a minute. None if too few beats could be read, as are the other rates.
        beats: The count by label, without the S beats inside AF episodes.
        af_burden: The AF episodes' share of the readable time, from 0 to 1.
        readable_fraction: The readable share of the recording, from 0 to 1.
        findings: The probability of each finding that the bundle assesses.
        flagged: Those of them that are above their threshold. Name only these to a wearer.
        probabilities: Of each rhythm.
        reason: What is urgent, or why the rhythm is "other", in a wearer's words. Otherwise None.
        min_heart_rate_bpm: The lowest over any 8 readable intervals.
        max_heart_rate_bpm: The highest over any 8 readable intervals.
        ectopic_burden: "S" and "V", as shares of the readable beats.
        sdnn_ms: The standard deviation of the intervals between normal beats. None if there are too few.
        rmssd_ms: The root mean square of their successive differences. None if there are too few.
        intervals: `rr_ms`, `pr_ms`, `qrs_ms`, `qt_ms` and `qtc_ms`. Empty unless the stream had `intervals=True`.
        attention: "none", "minor", "major" or "urgent". None if nothing could be read. No level says a wearer is well.

    Example:
        >>> result.summary.reason
        '1 early atrial beat, 1 ventricular beat'
    """

    type: ClassVar[str] = "summary"
    duration_s: float
    rhythm: str
    heart_rate_bpm: float | None
    beats: dict[str, int] = field(hash=False)
    af_burden: float
    readable_fraction: float
    findings: dict[str, float] = field(default_factory=dict, hash=False)
    flagged: dict[str, float] = field(default_factory=dict, hash=False)
    probabilities: dict[str, float] = field(default_factory=dict, hash=False)
    reason: str | None = None
    min_heart_rate_bpm: float | None = None
    max_heart_rate_bpm: float | None = None
    ectopic_burden: dict[str, float] = field(default_factory=dict, hash=False)
    sdnn_ms: float | None = None
    rmssd_ms: float | None = None
    intervals: dict[str, float | None] = field(default_factory=dict, hash=False)
    attention: str | None = None


Event = Beat | Window | Episode | Gap | Noise | Alert | Summary
"""Anything that a stream reports. Its `type` is "beat", "window", "episode", "gap", "noise", "alert" or "summary"."""
