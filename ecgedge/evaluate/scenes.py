"""Test recordings that are cut from real ones, or made of them: strips, silences and bursts of motion."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from ecgedge.data.emergencies import P_WAVE_S, p_wave_of, repeated
from ecgedge.data.record import NO_SPANS, Record
from ecgedge.data.strips import strips
from ecgedge.labels import NOISE, PAUSE, SILENCE

SILENCES_S, _AROUND_S, _BASELINE_MV = (4, 8, 30, 120), 30, 0.008
BURST_SIZES = (1, 2, 4)
BURST_S, _BURST_EVERY_S, _BURSTS, _RAMP_S = 4, 20, 20, 0.1


def noise_strips(noise: Record) -> Iterator[Record]:
    """Each lead alone, from a tenth of its recorded size to three times it."""
    for lead_mv, gain in product(noise.leads_mv, (0.1, 0.3, 1, 3)):
        yield from strips(replace(noise, leads_mv=gain * lead_mv[None]), np.array([[0, np.inf]]))


def asystoles(record: Record) -> Iterator[Record]:
    """Each annotated one, after what led to it."""
    for start_s, end_s in record.episodes_s[SILENCE].clip(max=record.duration_s):
        cut = replace(record, episodes_s={PAUSE: np.array([[start_s, end_s]])})
        yield cut.cut(max(start_s - _AROUND_S, 0), end_s)


def silences(record: Record, p_waves: bool, start_s: float) -> Iterator[Record]:
    """Synthetic: the beats are taken out for each of SILENCES_S, at the start, in the middle and at the end."""
    rng = np.random.default_rng(0)
    for length_s, (before, after) in product(SILENCES_S, ((0, 1), (1, 1), (1, 0))):
        if start_s + length_s + 2 * _AROUND_S > record.duration_s:
            continue
        piece = record.cut(start_s, start_s + length_s + 2 * _AROUND_S)
        assert piece.beat_times_s is not None
        beats_s, times_s = piece.beat_times_s, np.arange(piece.leads_mv.shape[1]) / piece.rate_hz
        last = beats_s.searchsorted(_AROUND_S) - 1
        last_s, next_s = beats_s[last], beats_s[beats_s.searchsorted(beats_s[last] + length_s)]
        inside = (times_s > last_s + min(0.55, beats_s[last + 1] - last_s - 0.1)) & (times_s < next_s - 0.25)
        lead_mv = piece.leads_mv[0].astype(float)
        p_starts = (beats_s[last + 1 :] + P_WAVE_S[0]) * piece.rate_hz
        p_mv = p_waves * repeated(p_wave_of(piece), p_starts, len(lead_mv))[inside]
        line_mv = np.linspace(lead_mv[inside][0], lead_mv[inside][-1], inside.sum())
        lead_mv[inside] = line_mv + p_mv + rng.normal(0, _BASELINE_MV, inside.sum())
        made = replace(piece, leads_mv=lead_mv[None], episodes_s={PAUSE: np.array([[last_s, next_s]])})
        first_s = 0 if before else last_s + 0.6
        end_s = piece.duration_s if after else next_s - 0.3
        yield made.cut(first_s, end_s)


def with_bursts(record: Record, noise: Record, size: float, start_s: float) -> Record:
    """Recorded motion, from peak to peak `size` times as large as the beats, at times that lie anywhere in a second."""
    piece, rng = record.cut(start_s, start_s + (_BURSTS + 1) * _BURST_EVERY_S), np.random.default_rng(0)
    assert piece.beat_times_s is not None
    lead_mv, rate_hz = piece.leads_mv[0].astype(float), piece.rate_hz
    near = np.rint((piece.beat_times_s[:, None] + np.linspace(-0.05, 0.05, 37)) * rate_hz).astype(int)
    size_mv = np.median(np.ptp(lead_mv.take(near, mode="clip"), axis=1))
    starts_s = np.arange(_BURST_EVERY_S, piece.duration_s - _BURST_EVERY_S / 2, _BURST_EVERY_S)
    starts_s += rng.random(len(starts_s))
    times_s = np.arange(round(BURST_S * rate_hz)) / rate_hz
    for first in (starts_s * rate_hz).astype(int):
        burst = noise.leads_mv[0, ((rng.uniform(0, noise.duration_s - BURST_S) + times_s) * noise.rate_hz).astype(int)]
        burst = (burst - burst.mean()) * (np.minimum(times_s, BURST_S - times_s) / _RAMP_S).clip(max=1)
        lead_mv[first : first + len(burst)] += burst * size * size_mv / np.ptp(burst)
    bursts_s = np.column_stack((starts_s, starts_s + BURST_S)) if len(starts_s) else NO_SPANS
    return replace(piece, leads_mv=lead_mv[None], episodes_s={NOISE: bursts_s})
