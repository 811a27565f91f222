"""Model-labelled beats for multi-lead ECGs that have only a diagnosis. They are for training only."""

from dataclasses import replace

import neurokit2
import numpy as np

from ecgedge.data.diagnoses import COMPLEX
from ecgedge.data.record import Record
from ecgedge.labels import Q
from ecgedge.stream.arithmetic import RATE_HZ
from ecgedge.stream.signal.filters import Conditioner

_EDGE_S = 0.5
_AGREEMENT_S = 0.08
_HALF_WIDTH = 14


def with_consensus_beats(record: Record, kinds: frozenset[str]) -> Record:
    """Add beats where two halves of the leads, searched apart, find exactly the same ones."""
    qrs_uv = np.array([Conditioner(record.rate_hz).push(lead).qrs_uv for lead in record.leads_mv], np.float32)
    first, second = (_peaks(half) for half in (qrs_uv[::2], qrs_uv[1::2]))
    if len(first) != len(second) or len(first) < 4 or np.abs(first - second).max() > _AGREEMENT_S * RATE_HZ:
        return record
    edges_s = np.array([[-np.inf, _EDGE_S + 0.2], [record.duration_s - _EDGE_S - 0.2, np.inf]])
    times_s = first / RATE_HZ - Conditioner(record.rate_hz).delay_s
    return replace(record, beat_times_s=times_s, beat_labels=_labels(qrs_uv, first, kinds), unscored_s=edges_s)


def _peaks(qrs_uv: np.ndarray) -> np.ndarray:
    size_uv = np.append(np.linalg.norm(qrs_uv, axis=0), np.zeros(RATE_HZ))
    peaks = neurokit2.ecg_findpeaks(size_uv, RATE_HZ, mindelay=0.2, gradthreshweight=1.4)["ECG_R_Peaks"]
    edge = _EDGE_S * RATE_HZ
    return peaks[(peaks > edge) & (peaks < qrs_uv.shape[1] - edge)].astype(int)


def _labels(qrs_uv: np.ndarray, peaks: np.ndarray, kinds: frozenset[str]) -> np.ndarray:
    """The diagnosis says which ectopic class to expect; timing and shape in all leads say which beats."""
    labels = np.full(len(peaks), Q)
    if kinds & COMPLEX:
        return labels
    intervals = np.diff(peaks)
    usual = peaks[1 + intervals.argmax()]  # the beat after the longest interval is rarely ectopic
    likeness = np.array([_likeness(qrs_uv, usual, peak) for peak in peaks])
    earliness = np.append(1, intervals / np.median((intervals[1:] + intervals[:-1]) / 2))
    irregular = bool(kinds & {"atrial_fibrillation", "atrial_flutter"})
    ectopy = bool(kinds & {"atrial_premature_beat", "ventricular_premature_beat"})

    labels[(likeness > 0.9) & (irregular | (earliness > (0.94 if ectopy else 0.82)))] = "N"
    if "atrial_premature_beat" in kinds and not irregular:
        labels[(likeness > 0.85) & (earliness < 0.86)] = "S"
    if "ventricular_premature_beat" in kinds:
        labels[(likeness < 0.7) & (earliness < 1.05)] = "V"
    return labels


def _likeness(qrs_uv: np.ndarray, first: int, second: int) -> float:
    """The best correlation of two beats over all leads, within a small shift."""
    offsets = np.arange(-_HALF_WIDTH, _HALF_WIDTH)
    model = qrs_uv[:, first + offsets]
    shifted = qrs_uv[:, second + np.arange(-5, 6)[:, None] + offsets]
    sizes = np.sqrt((shifted**2).sum(axis=(0, 2)) * (model**2).sum())
    return float((np.einsum("lso,lo->s", shifted, model) / np.maximum(sizes, 1)).max())
