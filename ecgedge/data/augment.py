"""Make a clinical recording look like other people, other rates and other devices."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import signal

from ecgedge.data.record import NO_SPANS, Record


def pick_lead(record: Record, rng: np.random.Generator) -> Record:
    """One lead: the first, any other, or a blend of the first two, which turns the heart's axis."""
    leads_mv, chance = record.leads_mv, rng.random()
    if len(leads_mv) == 1 or chance < 0.3:
        return replace(record, leads_mv=leads_mv[:1])
    if chance < 0.55:
        return replace(record, leads_mv=leads_mv[rng.integers(1, len(leads_mv))][None])
    return turn_axis(record, rng.uniform(-np.pi / 2, np.pi / 2))


def turn_axis(record: Record, angle: float) -> Record:
    weights = np.array([np.cos(angle), np.sin(angle)], np.float32)[: len(record.leads_mv)]
    return replace(record, leads_mv=(weights @ record.leads_mv[:2])[None])


def stretch(record: Record, factor: float) -> Record:
    """Play it `factor` times as long, QRS and all."""
    factor = min(factor, record.rate_hz / 95)
    return replace(record.retimed(lambda times_s: times_s * factor), rate_hz=record.rate_hz / factor)


def retime(record: Record, factor: float) -> Record:
    """Make every interval `factor` times as long, keeping the width of the QRS."""
    beats_s = record.beat_times_s
    if beats_s is None or len(beats_s) < 2:
        return record
    # Slower hearts lengthen the rest after the T wave; faster ones shorten all but the QRS.
    before_s, after_s = (0.22, 0.4) if factor > 1 else (0.06, 0.08)
    intervals_s = np.diff(beats_s)
    new_intervals_s = np.maximum(intervals_s * factor, np.minimum(intervals_s, 0.25))
    new_s = beats_s[0] + np.append(0, new_intervals_s.cumsum())
    room = np.minimum(0.8 * np.minimum(intervals_s, new_intervals_s) / (before_s + after_s), 1)

    def knots(times_s: np.ndarray) -> np.ndarray:
        inner = np.column_stack((times_s[:-1] + after_s * room, times_s[1:] - before_s * room)).ravel()
        return np.concatenate(([0], inner, [times_s[-1] + record.duration_s - beats_s[-1]]))

    old_knots_s, new_knots_s = knots(beats_s), knots(new_s)
    positions = np.interp(np.arange(0, new_knots_s[-1], 1 / record.rate_hz), new_knots_s, old_knots_s)
    lead_mv = np.interp(positions * record.rate_hz, np.arange(record.leads_mv.shape[1]), record.leads_mv[0])
    moved = record.retimed(lambda times_s: np.interp(times_s, old_knots_s, new_knots_s))
    return replace(moved, leads_mv=lead_mv[None], beat_times_s=new_s)


def at_rate(record: Record, heart_rate_bpm: float | None, duration_s: float) -> Record:
    """The same beats, at another mean rate if one is given, repeated to fill the time."""
    beats_s = record.beat_times_s
    assert beats_s is not None
    # From the foot of one QRS to that of another, tilted so that the ends meet.
    loop = record.cut(beats_s[beats_s > 0.1][0] - 0.1, beats_s[-1] - 0.1)
    assert loop.beat_times_s is not None
    lead_mv = loop.leads_mv[0] - np.linspace(loop.leads_mv[0, 0], loop.leads_mv[0, -1], loop.leads_mv.shape[1])
    factor = 60 / heart_rate_bpm / np.diff(beats_s).mean() if heart_rate_bpm else 1
    turns = np.arange(int(duration_s / factor / loop.duration_s) + 2)
    looped_s = (turns[:, None] * loop.duration_s + loop.beat_times_s).ravel()
    labels = np.tile(loop.beat_labels, len(turns))
    looped = replace(loop, leads_mv=np.tile(lead_mv, len(turns))[None], beat_times_s=looped_s, beat_labels=labels)
    looped = replace(looped, unscored_s=NO_SPANS)
    return (retime(looped, factor) if heart_rate_bpm else looped).cut(0, duration_s)


def raise_t_waves(record: Record, rng: np.random.Generator) -> Record:
    beats_s = record.beat_times_s
    if beats_s is None or len(beats_s) < 2:
        return record
    lead_mv = record.leads_mv[0].copy()
    scale = min(np.sqrt(np.median(np.diff(beats_s))), 1.15)
    delay_s, width_s = rng.uniform(0.22, 0.34) * scale, rng.uniform(0.028, 0.065) * scale
    offsets = np.arange(-round(3.5 * width_s * record.rate_hz), round(3.5 * width_s * record.rate_hz))
    wave = np.exp(-0.5 * (offsets / record.rate_hz / width_s) ** 2)
    index = np.rint((beats_s + delay_s) * record.rate_hz).astype(int)[:, None] + offsets
    height_mv = rng.choice([-1, 1]) * rng.uniform(0.3, 1.6) * qrs_size_mv(record)
    lead_mv[index[((index >= 0) & (index < len(lead_mv))).all(axis=1)]] += height_mv * wave
    return replace(record, leads_mv=lead_mv[None])


def block_beats(record: Record, rng: np.random.Generator) -> Record:
    """Erase the QRS and T of some runs of beats, which leaves pauses with P waves in them."""
    beats_s = record.beat_times_s
    if beats_s is None or len(beats_s) < 8:
        return record
    erased = np.zeros(len(beats_s), bool)
    for start in rng.integers(2, len(beats_s) - 2, 1 + len(beats_s) // 40):
        erased[start : min(start + rng.integers(1, 12), len(beats_s) - 2)] = True
    lead_mv = record.leads_mv[0].copy()
    noise_mv = rng.uniform(0.001, 0.02) * qrs_size_mv(record)
    for index in erased.nonzero()[0]:
        end_s = max(min(beats_s[index] + 0.5, beats_s[index + 1] - 0.2), beats_s[index] + 0.12)
        first, last = int((beats_s[index] - 0.1) * record.rate_hz), int(end_s * record.rate_hz)
        if 0 <= first < last < len(lead_mv):
            line_mv = np.linspace(lead_mv[first], lead_mv[last], last - first)
            lead_mv[first:last] = line_mv + rng.normal(0, noise_mv, last - first)
    return replace(
        record, leads_mv=lead_mv[None], beat_times_s=beats_s[~erased], beat_labels=record.beat_labels[~erased]
    )


def vary_contact(record: Record, rng: np.random.Generator) -> Record:
    """The signal fades for some seconds at a time, as when an electrode loosens."""
    count = record.leads_mv.shape[1]
    knots = np.arange(0, count + 4 * record.rate_hz, record.rate_hz * rng.uniform(1, 4))
    fades = np.where(rng.random(len(knots)) < 0.3, rng.uniform(-2, 0, len(knots)), 0)
    lead_mv = record.leads_mv[0] - np.median(record.leads_mv[0])
    return replace(record, leads_mv=(lead_mv * np.exp(np.interp(np.arange(count), knots, fades)))[None])


def filter_like_a_device(record: Record, rng: np.random.Generator) -> Record:
    """One-pole filters, run forwards or both ways, as front ends and phone apps do."""
    lead_mv = np.nan_to_num(record.leads_mv[0])
    lead_mv = lead_mv - lead_mv[0]
    passes = (1, -1) if rng.random() < 0.5 else (1,)
    highpass, lowpass = np.exp(-2 * np.pi * np.array([rng.uniform(0.1, 1.3), rng.uniform(22, 70)]) / record.rate_hz)
    numerator = np.array([1, -1]) * highpass * (1 - lowpass)
    for direction in passes:
        lead_mv = signal.lfilter(numerator, np.poly([highpass, lowpass]), lead_mv[::direction])[::direction]
    return replace(record, leads_mv=lead_mv[None])


def qrs_size_mv(record: Record) -> float:
    """The usual peak-to-peak size of a beat."""
    lead_mv, lag = record.leads_mv[0], max(round(0.04 * record.rate_hz), 1)
    swings_mv = np.abs(np.nan_to_num(lead_mv[lag:] - lead_mv[:-lag]))
    return float(np.median(np.maximum.reduceat(swings_mv, np.arange(0, len(swings_mv), 40 * lag))))


class Noise:
    """Recorded wander, electrode motion and muscle noise, and synthetic noise of every colour."""

    def __init__(self, recordings: Sequence[Record]) -> None:
        self._tracks = [(lead, record.rate_hz) for record in recordings for lead in record.leads_mv]

    def draw(self, count: int, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
        """Noise whose 40 ms swings have a standard deviation of one."""
        if self._tracks and rng.random() < 0.7:
            track, track_hz = self._tracks[rng.integers(len(self._tracks))]
            positions = rng.uniform(0, len(track)) + np.arange(count) * (track_hz / rate_hz * rng.uniform(0.7, 1.4))
            # Reflect at the ends: wrapping around would make a step.
            noise = track[np.abs(positions.astype(int) % (2 * len(track) - 2) - (len(track) - 1))]
        elif rng.random() < 0.3:  # electrode pops: steps that decay
            pops = rng.standard_normal(count) * (rng.random(count) < rng.uniform(0.1, 1) / rate_hz)
            noise = signal.lfilter([1], [1, -np.exp(-1 / (rng.uniform(0.15, 1) * rate_hz))], pops)
        else:
            pole = np.exp(-2 * np.pi * np.exp(rng.uniform(np.log(0.3), np.log(200))) / rate_hz)
            noise = signal.lfilter([1], [1, -pole], rng.standard_normal(count))
        lag = max(round(0.04 * rate_hz), 1)
        return rng.choice([-1, 1]) * (noise - noise[0]) / max(np.std(noise[lag:] - noise[:-lag]), 1e-9)

    def add(self, record: Record, strongest: float, rng: np.random.Generator) -> Record:
        """Add noise throughout or in bursts, up to `strongest` times the size of a beat."""
        count = record.leads_mv.shape[1]
        gain = strongest * np.exp(rng.uniform(-2.5, 0))
        if rng.random() < 0.4:
            knots = np.arange(0, count + record.rate_hz, record.rate_hz * rng.uniform(0.5, 3))
            gain = np.interp(np.arange(count), knots, 2 * gain * (rng.random(len(knots)) < 0.25))
        noise_mv = self.draw(count, record.rate_hz, rng) * gain * qrs_size_mv(record)
        return replace(record, leads_mv=record.leads_mv[:1] + noise_mv)

    def alone(self, rng: np.random.Generator) -> Record:
        """A recording of a lead that is off: no beats, and unreadable."""
        rate_hz = float(rng.choice([130.0, 250.0, 512.0]))
        count = round(rng.uniform(10, 30) * rate_hz)
        noise_mv = self.draw(count, rate_hz, rng) * np.exp(rng.uniform(np.log(0.002), np.log(1)))
        if rng.random() < 0.2:  # hum, or a periodic motion
            tone_hz = rng.choice([50, 60, np.exp(rng.uniform(np.log(0.5), np.log(20)))])
            noise_mv = 0.1 * noise_mv + rng.uniform(0.1, 2) * np.sin(2 * np.pi * tone_hz / rate_hz * np.arange(count))
        return Record("noise", noise_mv[None], rate_hz, frozenset({"unreadable"}), np.empty(0))
