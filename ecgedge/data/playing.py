"""Play a real sinus recording's beats to another timing. Every synthetic rhythm of whole beats is made so."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ecgedge.data.augment import at_rate, qrs_size_mv
from ecgedge.data.record import NO_SPANS, Record
from ecgedge.data.waves import DONOR_S, P_WAVE_S, QRST_S, levelled, mean_wave, offsets_of, put_in, samples_at, wandering
from ecgedge.labels import N, S, V

BARE = "B"  # a normal beat without a P wave
_QRS_FOOT_S = 0.07


def is_steady_sinus(record: Record) -> bool:
    """Whether it has a rest before each P wave, and nothing but regular normal beats."""
    if record.beat_times_s is None or len(record.beat_times_s) < 7 or (record.beat_labels != N).any():
        return False
    intervals_s = np.diff(record.beat_times_s)
    steady = np.abs(np.diff(np.log(intervals_s))).max() < 0.16
    return bool(steady and intervals_s.min() > 0.56 and record.may_be_normal)


def averaged(record: Record, rng: np.random.Generator) -> Record:
    """Every beat is the mean one, as from a patient simulator: a network must not depend on a body's noise."""
    assert record.beat_times_s is not None
    count, rate_hz = record.leads_mv.shape[1], record.rate_hz
    span_s = (-0.28, min(np.diff(record.beat_times_s).min() - 0.26, 0.55))
    lead_mv = rng.normal(0, qrs_size_mv(record) * np.exp(rng.uniform(-6, -3.8)), count)
    put_in(lead_mv, samples_at(record.beat_times_s, rate_hz), offsets_of(span_s, rate_hz), mean_wave(record, span_s))
    return replace(record, leads_mv=lead_mv[None])


def played(
    record: Record,
    labels: np.ndarray,
    intervals_s: np.ndarray,
    rng: np.random.Generator,
    donors: Sequence[np.ndarray] = (),
    v_shapes: int = 1,
) -> Record:
    """Give each beat its label's waves, and the interval before it. The first interval is not used."""
    assert record.beat_times_s is not None
    rate_hz, size_mv, p_wave = record.rate_hz, qrs_size_mv(record), mean_wave(record, P_WAVE_S)
    p_offsets, lead_mv = offsets_of(P_WAVE_S, rate_hz), record.leads_mv[0].astype(float)
    put_in(lead_mv, samples_at(record.beat_times_s, rate_hz), p_offsets, -p_wave)
    own_s, usual_s = np.diff(record.beat_times_s).mean(), np.median(intervals_s[1:])
    bare = _with_beats(replace(record, leads_mv=lead_mv[None]), len(labels), min(usual_s / own_s, 1))
    assert bare.beat_times_s is not None

    lead_mv, old = bare.leads_mv[0], samples_at(bare.beat_times_s, rate_hz)
    qrst_s = (QRST_S[0], min(QRST_S[1], np.diff(bare.beat_times_s).min() - 0.1))
    put_in(lead_mv, old[labels == V], offsets_of(qrst_s, rate_hz), -mean_wave(bare, qrst_s))
    new = old[0] + np.append(0, samples_at(intervals_s[1:], rate_hz).cumsum())
    lead_mv = _respaced(lead_mv, old, new, rate_hz)

    shorter_pr = round(0.04 * max(1 - usual_s / own_s, 0) * rate_hz)
    put_in(lead_mv, new[labels == N], p_offsets + shorter_pr, p_wave)
    s_foci, v_foci = (rng.integers(0, count, len(new)) for count in (rng.choice([1, 1, 3]), v_shapes))
    for focus in range(3):
        if (chosen := (labels == S) & (s_foci == focus)).any():
            offsets = p_offsets + round(rng.uniform(-0.04, 0.03) * rate_hz)
            put_in(lead_mv, new[chosen], offsets, _ectopic_p_wave(p_wave, size_mv, rng))
        if (chosen := (labels == V) & (v_foci == focus)).any():
            donor = (
                donors[int(rng.integers(len(donors)))] * rng.choice([-1, 1]) * np.exp(rng.uniform(-0.6, 1)) * size_mv
            )
            offsets = offsets_of(DONOR_S, rate_hz * rng.uniform(0.9, 1.15))
            shape = np.interp(np.linspace(0, len(donor) - 1, len(offsets)), np.arange(len(donor)), donor)
            put_in(lead_mv, new[chosen], offsets, levelled(shape))
    unscored_s = np.interp(bare.unscored_s, [0, *(old / rate_hz), 1e6], [0, *(new / rate_hz), 1e6])
    made = replace(bare, leads_mv=lead_mv[None], beat_times_s=new / rate_hz, unscored_s=unscored_s, episodes_s={})
    return replace(made, beat_labels=np.where(labels == BARE, N, labels))


def fibrillating(record: Record, spans_s: np.ndarray, rng: np.random.Generator) -> Record:
    """With f waves in those spans, from none that show to coarse ones."""
    count, rate_hz = record.leads_mv.shape[1], record.rate_hz
    speed, size = (1 + spread * wandering(count, rate_hz / 4, rng) for spread in (0.2, 0.5))
    inside = spans_s.ravel().searchsorted(np.arange(count) / rate_hz, "right") % 2
    waves = inside * size * np.sin(2 * np.pi * rng.uniform(4.5, 8) * speed.cumsum() / rate_hz)
    gain = rng.uniform(0, 0.025) if rng.random() < 0.8 else rng.uniform(0.025, 0.06)
    return replace(record, leads_mv=record.leads_mv + gain * qrs_size_mv(record) * waves, episodes_s={"af": spans_s})


def _with_beats(record: Record, count: int, ratio: float) -> Record:
    """`count` of them, for intervals `ratio` times as long. The T wave comes sooner by the root of that (Bazett)."""
    assert record.beat_times_s is not None
    if count == len(record.beat_times_s) and ratio > 0.85:
        return record
    interval_s = np.diff(record.beat_times_s).mean() * np.sqrt(ratio)
    looped = at_rate(record, 60 / interval_s if ratio <= 0.85 else None, (count + 4) * interval_s * 1.3)
    assert looped.beat_times_s is not None
    beats_s = looped.beat_times_s
    cut = looped.cut(max(beats_s[1] - 0.45, beats_s[0] + 0.1), beats_s[count + 1] - 0.1)
    return replace(cut, unscored_s=NO_SPANS)


def _respaced(lead_mv: np.ndarray, old: np.ndarray, new: np.ndarray, rate_hz: float) -> np.ndarray:
    """Stretch or cut the rest between beats."""
    pieces, tail = [lead_mv[: old[0]]], int(_QRS_FOOT_S * rate_hz)
    fading = np.cos(np.linspace(0, np.pi / 2, tail)) ** 2
    for start, stop, length in zip(old[:-1].tolist(), old[1:].tolist(), np.diff(new).tolist(), strict=True):
        if length > (was := stop - start):
            rest = min(int(0.42 * rate_hz), was - tail - 2)
            kept = max(min(int(-P_WAVE_S[0] * rate_hz), was - rest - 2), tail)
            positions = np.interp(np.arange(length), [0, rest, length - kept, length], [0, rest, was - kept, was])
            pieces.append(np.interp(positions, np.arange(was), lead_mv[start:stop]))
        else:
            # The T wave that the cut interrupts dies away under the early beat.
            step_mv = lead_mv[start + length - tail] - lead_mv[stop - tail]
            pieces += [lead_mv[start : start + length - tail], lead_mv[stop - tail : stop] + step_mv * fading]
    return np.concatenate((*pieces, lead_mv[old[-1] :]))


def _ectopic_p_wave(sinus_mv: np.ndarray, qrs_mv: float, rng: np.random.Generator) -> np.ndarray:
    axis = (np.linspace(0, 1, len(sinus_mv)) - rng.uniform(0.35, 0.7)) / rng.uniform(0.07, 0.12)
    bump = np.exp(-0.5 * axis**2) * (rng.normal(0, 0.4) + rng.normal(0, 0.5) * axis)
    return rng.uniform(-0.6, 1.1) * sinus_mv + bump * min(np.ptp(sinus_mv), 0.15 * qrs_mv)
