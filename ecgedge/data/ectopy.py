"""Synthetic arrhythmia in a real sinus recording: early beats, runs and AF for thousands of people who have none."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ecgedge.data.playing import BARE, fibrillating, played
from ecgedge.data.record import Record
from ecgedge.data.waves import DONOR_HZ, DONOR_S, levelled

_LONGEST_RUN = 40


def ventricular_beats(records: Iterable[Record], rng: np.random.Generator) -> list[np.ndarray]:
    """A few lone V beats of each record, in each of its leads, at a size of one."""
    donors = []
    for record in records:
        if record.beat_times_s is None:
            continue
        beats_s = record.beat_times_s
        lone = (record.beat_labels[1:-1] == "V") & (np.diff(beats_s)[1:] > 0.62) & (np.diff(beats_s)[:-1] > 0.42)
        for beat_s in rng.permutation(beats_s[1:-1][lone])[: 40 // len(record.leads_mv)]:
            index = np.rint((beat_s + np.arange(*DONOR_S, 1 / DONOR_HZ)) * record.rate_hz).astype(int)
            shapes = (levelled(lead_mv[index]) for lead_mv in record.leads_mv)
            donors += [shape / np.ptp(shape) for shape in shapes if np.ptp(shape) > 0.3]
    return donors


def with_early_beats(record: Record, label: str, donors: list[np.ndarray], rng: np.random.Generator) -> Record:
    """S or V beats: alone, in bigeminy or trigeminy, or in runs. Short V runs are uneven, and of several shapes."""
    assert record.beat_times_s is not None
    sinus_s = np.diff(record.beat_times_s, prepend=np.nan)
    salvos = label == "V" and rng.random() < 0.4
    early = _salvos(len(sinus_s), rng) if salvos else _pattern(len(sinus_s), rng)
    in_run, after = early & np.roll(early, 1), ~early & np.roll(early, 1)
    usual_s, jitter = np.nanmedian(sinus_s), rng.uniform(0.01, 0.12 if label == "S" else 0.22 if salvos else 0.05)
    coupling_s = max(usual_s * rng.uniform(0.48, 0.86 if label == "S" else 0.95), 0.34)
    run_s = np.clip(coupling_s * rng.uniform(0.65, 1.05), 0.29, (0.8 if label == "S" else 1) * usual_s)
    early_s = np.where(in_run, run_s, coupling_s) * np.exp(rng.normal(0, jitter, len(early)))
    early_s = np.clip(early_s, 0.27, (0.88 if label == "S" else 1) * sinus_s)
    # An atrial beat resets the sinus node; a ventricular one mostly does not.
    pause_s = sinus_s * rng.uniform(0.98, 1.35) if label == "S" or rng.random() < 0.2 else 2 * sinus_s - coupling_s
    intervals_s = np.where(early, early_s, np.where(after, pause_s, sinus_s))
    made = played(
        record, np.where(early, label, "N"), intervals_s, rng, donors, 3 if salvos else int(rng.choice([1, 1, 3]))
    )
    return replace(made, rhythms=frozenset({"other"}))


def with_af(record: Record, onset: int, rng: np.random.Generator) -> Record:
    """AF from beat number `onset` to the end."""
    assert record.beat_times_s is not None
    sinus_s = np.diff(record.beat_times_s, prepend=np.nan)
    in_af = np.arange(len(sinus_s)) >= onset
    af_s = 0.25 + rng.uniform(0.17, 0.6) * np.exp(rng.normal(0, rng.uniform(0.28, 0.55), len(sinus_s)))
    made = played(record, np.where(in_af, BARE, "N"), np.where(in_af, af_s.clip(max=2), sinus_s), rng)
    assert made.beat_times_s is not None
    spans_s = np.array([[made.beat_times_s[onset] - 0.2, np.inf]])
    return replace(fibrillating(made, spans_s, rng), rhythms=frozenset({"af"}))


def _salvos(count: int, rng: np.random.Generator) -> np.ndarray:
    early, at = np.zeros(count, bool), int(rng.integers(2, 12))
    while at < count:
        length = int(rng.choice([1, 2, 3, 3, 3, 4, 5]))
        early[at : at + length] = True
        at += length + 2 + rng.geometric(0.15)
    return early


def _pattern(count: int, rng: np.random.Generator) -> np.ndarray:
    early, kind = np.zeros(count, bool), rng.random()
    at, density = int(rng.integers(2, max(count // 2, 3))), np.exp(rng.uniform(np.log(0.06), np.log(0.7)))
    while at < count:
        if kind < 0.25:
            period = rng.choice([2, 2, 3])
            length = int(period * rng.integers(3, 25))
            early[at : at + length : period] = True
        else:
            length = 1 if kind < 0.6 or rng.random() < 0.4 else int(np.exp(rng.uniform(0.7, np.log(_LONGEST_RUN))))
            early[at : at + length] = True
        at += length + rng.geometric(density) + length // 2
    return early
