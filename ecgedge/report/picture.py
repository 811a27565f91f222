"""A recording's strip with its verdict, for a PNG, PDF or SVG file."""

from ecgedge import wording
from ecgedge.io import Recording
from ecgedge.labels import Attention
from ecgedge.plot import SCALE, Paper, paper
from ecgedge.report.strips import strips_of
from ecgedge.result import Result
from ecgedge.text import printable

_LONGEST_S, _LONGEST_LINE = 60, 150


def picture_of(recording: Recording, result: Result, start_s: float | None) -> Paper:
    """A minute at most. Without `start_s`, from the strip that matters most."""
    rows = wording.facts_of(recording, result.events, result.summary)
    start_s = strips_of(result)[0].start_s if start_s is None else start_s
    said = (f"{title}: {rows[title][0]}" for title in ("Heart rate", "Device said", "Lead") if title in rows)
    level = rows.get("Attention", [""])[0] * (Attention.of(result.summary.attention) > Attention.MINOR)
    lines = rows["Rhythm"][0], level, ". ".join(said), wording.about(recording, result.summary)
    above = [printable(line[:_LONGEST_LINE]) for line in lines if line]
    below = [f"{SCALE}. {wording.BEAT_KEY}. {wording.NOTICE}"]
    return paper(result.signal_mv, result.rate_hz, result.drawn_events, start_s, _LONGEST_S, above, below)
