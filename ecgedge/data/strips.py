"""Short recordings cut from the annotated spans of a long one, and longer ones joined from short ones."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ecgedge.data.augment import qrs_size_mv
from ecgedge.data.record import NO_SPANS, Record
from ecgedge.labels import AF, OTHER

STRIP_S = 30


def joined(spans_s: np.ndarray) -> np.ndarray:
    """Spans in order, with those that meet as one."""
    apart = spans_s[1:, 0] > spans_s[:-1, 1]
    return (
        np.column_stack((spans_s[:, 0][np.append(True, apart)], spans_s[:, 1][np.append(apart, True)]))
        if len(spans_s)
        else spans_s
    )


def strips(record: Record, spans_s: np.ndarray, length_s: float = STRIP_S) -> Iterator[Record]:
    """As many as lie wholly inside the spans, side by side."""
    for first_s, last_s in joined(spans_s).clip(max=record.duration_s):
        for start_s in np.arange(first_s, last_s - length_s + 1e-6, length_s):
            yield record.cut(start_s, start_s + length_s)


def amid(middle: Record, before: Record, after: Record, is_af: bool) -> Record:
    """The first leads end to end, at the rate of `middle` and with beats of its size, without a step between them."""
    parts_mv = [np.zeros(1)]
    for part in (before, middle, after):
        positions = np.arange(0, part.leads_mv.shape[1] - 1, part.rate_hz / middle.rate_hz)
        part_mv = np.interp(positions, np.arange(part.leads_mv.shape[1]), part.leads_mv[0])
        parts_mv.append((part_mv - part_mv[0]) * qrs_size_mv(middle) / (qrs_size_mv(part) + 1e-6) + parts_mv[-1][-1])
    spans_s = np.array([[before.duration_s, before.duration_s + middle.duration_s]])[: int(is_af)]
    whole = Record(middle.name, np.concatenate(parts_mv)[None], middle.rate_hz, patient=middle.patient)
    return replace(whole, episodes_s={AF: spans_s})


def paced_strips(record: Record) -> Iterator[Record]:
    findings = {"paced": True, "sinus_rhythm": False, "lbbb": False, "rbbb": False}
    for strip in strips(record, record.episodes_s.get("paced", NO_SPANS)):
        yield replace(strip, rhythms=frozenset({OTHER}), findings=findings, patient=record.name)
