"""Synthetic emergencies for a real recording: a heart that stops, VT and VF; and a lead that comes off, which is none.

Each function gives a signal in millivolts, at a size of about one where it says no other.
"""

from collections.abc import Sequence

import numpy as np
from scipy import signal

from ecgedge.data.record import Record
from ecgedge.data.waves import DONOR_HZ, DONOR_S, levelled, mean_wave, wandering

P_WAVE_S = (-0.28, -0.06)


def without_qrs(record: Record, start_s: float, end_s: float) -> np.ndarray:
    """The first lead, with a straight line for each QRS and T between those times: its own P or f waves are left."""
    assert record.beat_times_s is not None
    lead_mv, beats_s = record.leads_mv[0].astype(float), record.beat_times_s
    for beat_s, next_s in zip(beats_s, np.append(beats_s[1:], np.inf), strict=True):
        first, last = (
            int(np.clip(time_s * record.rate_hz, 0, len(lead_mv) - 1))
            for time_s in (beat_s - 0.07, min(beat_s + 0.5, max(next_s - 0.27, beat_s + 0.36), next_s - 0.07))
        )
        if start_s <= beat_s < end_s:
            lead_mv[first:last] = np.linspace(lead_mv[first], lead_mv[last], last - first)
    return lead_mv


def p_wave_of(record: Record) -> np.ndarray:
    """The mean one of the first lead, in millivolts."""
    return mean_wave(record, P_WAVE_S)


def beat_of(record: Record) -> np.ndarray:
    """The first lead's mean one, as a donor."""
    assert record.beat_times_s is not None
    index = np.rint((record.beat_times_s[:, None] + np.arange(*DONOR_S, 1 / DONOR_HZ)) * record.rate_hz).astype(int)
    beat_mv = levelled(np.median(record.leads_mv[0].take(index, mode="clip"), axis=0))
    return beat_mv / (np.ptp(beat_mv) + 1e-9)


def steepness(donor: np.ndarray) -> float:
    """The share of its size that it can move in 16 ms: about 0.8 in a narrow beat, and 0.4 in a wide one."""
    return float(np.abs(donor[2:] - donor[:-2]).max())


def repeated(wave: np.ndarray, starts: np.ndarray, count: int) -> np.ndarray:
    """`count` samples, with the wave added from each of those sample numbers on."""
    pulses = np.zeros(count)
    pulses[starts[starts < count].astype(int)] = 1
    return signal.oaconvolve(pulses, wave)[:count]


def tachycardia(
    donors: Sequence[np.ndarray], period_s: float, widest: float, count: int, rate_hz: float, rng: np.random.Generator
) -> np.ndarray:
    """Real beats at a fast rate: of one shape, or twisting between two."""
    periods_s = period_s * np.exp(rng.normal(0, rng.uniform(0.005, 0.06), int(count / rate_hz / period_s * 1.5) + 4))
    starts, lead_in = periods_s.cumsum() * rate_hz, round(rate_hz)
    # The T wave comes sooner at a faster rate, and the QRS is no narrower.
    width, t_end_s = rng.uniform(0.95, widest), period_s * rng.uniform(0.9, 1.3)
    knots_s = [DONOR_S[0] * width, 0.08 * width, max(t_end_s, 0.08 * width + 0.1)], [DONOR_S[0], 0.08, DONOR_S[1]]
    positions = (np.interp(np.arange(knots_s[0][0], knots_s[0][2], 1 / rate_hz), *knots_s) - DONOR_S[0]) * DONOR_HZ
    first, second = (
        repeated(np.interp(positions, np.arange(len(donor)), donor), starts, lead_in + count)[lead_in:]
        for donor in (donors[int(rng.integers(len(donors)))] for _ in range(2))
    )
    angle = wandering(count, rate_hz * rng.uniform(0.8, 3), rng) * (rng.uniform(0.5, 2) if rng.random() < 0.3 else 0.1)
    return np.cos(angle) * (first - first.mean()) + np.sin(angle) * (second - second.mean())


def fibrillation(count: int, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
    """A wave of 3 to 8 Hz whose rate and size wander: flutter if they do so little."""
    disorder = rng.uniform(0, 1)
    rates_hz = rng.uniform(3.2, 7.5) * np.exp(0.25 * disorder * wandering(count, 0.2 * rate_hz, rng))
    phase = 2 * np.pi * rates_hz.cumsum() / rate_hz
    size = np.exp(0.55 * disorder * wandering(count, rng.uniform(0.2, 1) * rate_hz, rng))
    return size * (np.sin(phase) + rng.uniform(0, 0.35) * np.sin(2 * phase + rng.uniform(0, 7))) / 2


def pacing(count: int, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
    """Spikes of a pacemaker that goes on firing in VT or VF, as a recorder smears them."""
    times_s, period = np.arange(round(0.3 * rate_hz)) / rate_hz, rng.uniform(0.7, 1.1) * rate_hz
    spike = np.exp(-0.5 * (times_s / rng.uniform(0.005, 0.014) - 3) ** 2)
    wave = spike - rng.uniform(0, 0.8) * (1 - np.exp(-times_s / 0.04)) ** 3 * np.exp(-times_s / rng.uniform(0.05, 0.15))
    starts = np.arange(rng.uniform(0, period), count, period)
    return rng.choice([-1, 1]) * repeated(wave, starts[rng.random(len(starts)) < rng.uniform(0.4, 1)], count)


def swaying(count: int, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
    """Motion that is smooth like VT and VF, but slower: a band of noise, or the steps of a walk."""
    if rng.random() < 0.25:
        phase = 2 * np.pi * (rng.uniform(0.5, 1.8) * (1 + 0.04 * wandering(count, rate_hz, rng))).cumsum() / rate_hz
        wave = np.sin(phase) + rng.uniform(0, 0.2) * np.sin(2 * phase + rng.uniform(0, 7))
        return wave * np.exp(rng.uniform(0, 0.4) * wandering(count, rate_hz, rng))
    band_hz = np.exp(rng.uniform(np.log(0.05), 0)), rng.uniform(1.05, 1.5)
    sections = signal.butter(rng.integers(1, 3), band_hz, "bandpass", fs=rate_hz, output="sos")
    wave = signal.sosfilt(sections, rng.standard_normal(2 * count))[count:]
    return wave / wave.std()


def transient(count: int, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
    """What a front end gives as an electrode lets go: a step that decays, or rings, sometimes after some scraping."""
    times_s = np.arange(count) / rate_hz
    wave = np.exp(-times_s / np.exp(rng.uniform(np.log(0.08), np.log(4))))
    wave *= np.sin(np.pi / 2 * (times_s / (0.004 + 0.6 * rng.random() ** 2)).clip(max=1)) ** 2
    wave /= wave.max()
    wave *= np.cos(2 * np.pi * rng.uniform(0.3, 4) * times_s) if rng.random() < 0.3 else 1
    scraping = wandering(count, rng.uniform(0.02, 0.15) * rate_hz, rng) * (times_s < rng.uniform(0.2, 0.9))
    return rng.choice([-1, 1]) * (wave + 0.5 * scraping * (rng.random() < 0.3))
