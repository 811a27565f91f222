"""Synthetic rhythms from a real sinus recording's P waves and QRS-T complexes: sinus variants, block, flutter, pacing.

Each has its verdict and the findings that it settles.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ecgedge.data.augment import qrs_size_mv
from ecgedge.data.diagnoses import RHYTHM_FINDINGS
from ecgedge.data.playing import BARE, played
from ecgedge.data.record import Record
from ecgedge.data.waves import P_WAVE_S, mean_wave, offsets_of, put_in, samples_at, wandering
from ecgedge.labels import AF, AV_BLOCK, FAST_BPM, NORMAL, OTHER, SLOW_BPM, N, Q, V

BLOCKS = ("wenckebach", "mobitz", "2:1", "complete")
_WHOLE = np.array([[0, np.inf]])


def has_clear_p_waves(record: Record) -> bool:
    """Whether block could be seen in it."""
    return bool(np.ptp(mean_wave(record, P_WAVE_S)) > max(0.03, 0.035 * qrs_size_mv(record)))


def sinus(record: Record, rate_bpm: float, swing: float, duration_s: float, rng: np.random.Generator) -> Record:
    """The intervals swing with the breath by that share of their length, as in the young. Every P wave stays."""
    count = max(round(duration_s * rate_bpm / 60), 4)
    breath_beats = max(rng.uniform(2, 7) * (rate_bpm / 60) ** 0.4, 3.3)
    phase = (
        rng.uniform(0, 7) + (2 * np.pi / breath_beats * np.exp(rng.uniform(0, 0.3) * wandering(count, 3, rng))).cumsum()
    )
    # A heart slows more suddenly than it speeds up, and no two breaths are equally deep.
    breath = (np.sin(phase) + rng.uniform(0, 0.35) * np.sin(2 * phase)) * np.exp(
        rng.uniform(0, 0.4) * wandering(count, breath_beats, rng)
    )
    drift = rng.uniform(0, 0.04) * wandering(count, 20, rng) + rng.normal(0, rng.uniform(0, 0.006 + swing / 6), count)
    made = played(record, np.full(count, N), (60 / rate_bpm * np.exp(swing * breath + drift)).clip(0.28, 2.1), rng)
    ordinary, plain = SLOW_BPM - 3 < rate_bpm < FAST_BPM + 3, SLOW_BPM + 3 < rate_bpm < FAST_BPM - 3 and swing < 0.1
    rhythms = {NORMAL} if plain else {NORMAL, OTHER} if ordinary else {OTHER}
    return _named(made, rhythms, "sinus_rhythm", *["sinus_tachycardia"] * (rate_bpm > FAST_BPM))


def with_block(record: Record, kind: str, duration_s: float, rng: np.random.Generator) -> Record:
    """One of BLOCKS. The ventricles never stop for as long as a pause."""
    period_s = rng.uniform(0.46, 0.95) if kind in ("2:1", "complete") else rng.uniform(0.56, 1.1)
    count = round(duration_s / period_s) + 4
    # Each P wave is timed by the beat that would follow it in health.
    p_s = (period_s * np.exp(rng.uniform(0, 0.035) * wandering(count, rng.uniform(1, 4), rng))).cumsum()
    if kind == "complete":
        escape_s = rng.uniform(max(0.98, 1.15 * period_s), 1.9)
        periods_s = escape_s * np.exp(rng.normal(0, rng.uniform(0, 0.012), int(duration_s / escape_s) + 1))
        beats_s, spans_s = p_s[0] + rng.uniform(0, period_s) + np.append(0, periods_s.cumsum()), _WHOLE
    else:
        delays_s = _delays_s(kind, count, rng)
        beats_s = (p_s + delays_s)[~np.isnan(delays_s)]
        dropped = np.diff((~np.isnan(delays_s)).nonzero()[0]) > 1
        spans_s = _WHOLE if kind != "mobitz" else np.column_stack((beats_s[:-1] - 0.2, beats_s[1:] + 0.2))[dropped]
    made = played(record, np.full(len(beats_s), BARE), np.diff(beats_s, prepend=0), rng)
    assert made.beat_times_s is not None

    def moved(times_s: np.ndarray) -> np.ndarray:
        assert made.beat_times_s is not None
        return times_s + np.interp(times_s, beats_s, made.beat_times_s - beats_s)

    p_mv = mean_wave(record, P_WAVE_S)
    put_in(made.leads_mv[0], samples_at(moved(p_s), made.rate_hz), offsets_of(P_WAVE_S, made.rate_hz), p_mv)
    made = replace(made, episodes_s={AV_BLOCK: spans_s if spans_s is _WHOLE else moved(spans_s)})
    return _named(made, {OTHER}, "complete_heart_block" if kind == "complete" else "second_degree_av_block")


def _delays_s(kind: str, count: int, rng: np.random.Generator) -> np.ndarray:
    """How much later than in health each P wave is conducted; NaN if it is not."""
    usual, growth_s, slowing = int(rng.integers(2, 7)), rng.uniform(0.07, 0.22), rng.uniform(0.4, 0.95)
    varies, cycles = rng.random() < 0.5, []
    for _ in range(count // 2 + 1):
        conducted = max(usual + varies * int(rng.integers(-1, 2)), 1)
        if kind == "wenckebach":
            steps = 1 - slowing ** np.arange(conducted)
            cycles += [*(growth_s * steps / max(steps[-1], 0.01)), np.nan]
        elif kind == "mobitz":  # single drops, and spells of 2:1
            cycles += [0] * int(rng.geometric(0.5 / usual)) + [np.nan, 0] * int(rng.geometric(0.7 - 0.6 * varies))
        else:
            cycles += [0, np.nan]
    return np.array(cycles[:count]) + rng.exponential(0.03) * (rng.random() < 0.5)


def with_flutter(record: Record, ratio: int | None, duration_s: float, rng: np.random.Generator) -> Record:
    """A beat for every `ratio` flutter waves, or for a varying number of them."""
    period_s = rng.uniform(0.175, 0.26)
    count = round(duration_s / period_s / (ratio or 3))
    waves = np.full(count, ratio) if ratio else rng.choice([2, 3, 4, 5], count, p=rng.dirichlet([2, 1.5, 2, 0.4]))
    delays_s = rng.normal(0, rng.uniform(0.001, 0.005 if ratio else 0.03), count)
    made = played(record, np.full(count, BARE), np.diff(waves.cumsum() * period_s + delays_s, prepend=0), rng)
    assert made.beat_times_s is not None
    times_s = np.arange(made.leads_mv.shape[1]) / made.rate_hz
    phase = (np.interp(times_s, made.beat_times_s - delays_s, waves.cumsum()) + rng.random()) % 1
    outside = (times_s < made.beat_times_s[0]) | (times_s > made.beat_times_s[-1])
    phase[outside] = times_s[outside] / period_s % 1
    if rng.random() < 0.7:  # a sawtooth, or else the P wave itself at that rate
        shape = np.interp(phase, [0, rng.uniform(0.15, 0.85), 1], [-0.5, 0.5, -0.5])
        shape += rng.uniform(0, 0.3) * np.sin(2 * np.pi * (rng.integers(1, 3) * phase + rng.random()))
    else:
        p_mv = mean_wave(record, P_WAVE_S)
        shape = np.interp(phase, np.linspace(0, 1, len(p_mv)), p_mv - p_mv.mean())
    size_mv = max(qrs_size_mv(record) * np.exp(rng.uniform(np.log(0.045), np.log(0.35))), 0.035)
    made = replace(made, leads_mv=made.leads_mv + shape * size_mv / np.ptp(shape), episodes_s={"flutter": _WHOLE})
    return _named(made, {OTHER} if ratio else {AF, OTHER}, "atrial_flutter")


def with_pacing(record: Record, donors: Sequence[np.ndarray], duration_s: float, rng: np.random.Generator) -> Record:
    """Wide beats as regular as a clock, each after a spike that the recorder has smeared."""
    period_s, rate_hz = 60 / rng.choice([50, 60, 60, 65, 70, 70, 75, 80, 90]), record.rate_hz
    count = round(duration_s / period_s)
    made = played(record, np.full(count, V), np.full(count, period_s), rng, donors)
    assert made.beat_times_s is not None
    offsets = offsets_of((-0.15, 0), rate_hz)
    spike = np.exp(-0.5 * ((offsets / rate_hz + rng.uniform(0.05, 0.1)) / rng.uniform(0.004, 0.008)) ** 2)
    size_mv = rng.choice([-1, 1]) * qrs_size_mv(made) * np.exp(rng.uniform(-2, 0.3))
    put_in(made.leads_mv[0], samples_at(made.beat_times_s, rate_hz), offsets, size_mv * spike)
    return _named(replace(made, beat_labels=np.full(count, Q)), {OTHER}, "paced")


def _named(record: Record, rhythms: set[str], *present: str) -> Record:
    findings: Mapping[str, bool] = {name: name in present for name in sorted(RHYTHM_FINDINGS)}
    return replace(record, rhythms=frozenset(rhythms), findings=findings, taught={})
