"""Synthetic arrhythmia in a real sinus recording: early beats, runs and AF for thousands of people who have none."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.signal.windows import tukey

from ecgedge.data.augment import qrs_size_mv
from ecgedge.data.record import Record

_P_S, _QRST_S, DONOR_S = (-0.27, -0.05), (-0.08, 0.45), (-0.12, 0.5)
DONOR_HZ = 128
_FIBRILLATING = "F"
_LONGEST_RUN = 40


def is_steady_sinus(record: Record) -> bool:
    """Whether it has a rest before each P wave, and nothing but regular normal beats."""
    if record.beat_times_s is None or len(record.beat_times_s) < 7 or (record.beat_labels != "N").any():
        return False
    intervals_s = np.diff(record.beat_times_s)
    steady = np.abs(np.diff(np.log(intervals_s))).max() < 0.16
    return bool(steady and intervals_s.min() > 0.56 and record.may_be_normal)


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
    made = _rearranged(record, np.where(early, label, "N"), intervals_s, donors, rng, multiform=salvos)
    return replace(made, rhythms=frozenset({"other"}))


def with_sinus_arrhythmia(record: Record, rng: np.random.Generator) -> Record:
    """The rate swings with the breath, as in the young, and every P wave stays as it is."""
    assert record.beat_times_s is not None
    sinus_s = np.diff(record.beat_times_s, prepend=np.nan)
    phase = (2 * np.pi / rng.uniform(4.5, 11) * rng.uniform(0.75, 1.25, len(sinus_s))).cumsum()
    intervals_s = np.maximum(sinus_s * np.exp(rng.uniform(0.04, 0.15) * (np.sin(phase) + 0.5)), 0.6)
    return _rearranged(record, np.full(len(sinus_s), "N"), intervals_s, [], rng)


def with_af(record: Record, onset: int, rng: np.random.Generator) -> Record:
    """AF from beat number `onset` to the end."""
    assert record.beat_times_s is not None
    sinus_s = np.diff(record.beat_times_s, prepend=np.nan)
    in_af = np.arange(len(sinus_s)) >= onset
    af_s = 0.25 + rng.uniform(0.17, 0.6) * np.exp(rng.normal(0, rng.uniform(0.28, 0.55), len(sinus_s)))
    made = _rearranged(record, np.where(in_af, _FIBRILLATING, "N"), np.where(in_af, af_s.clip(max=2), sinus_s), [], rng)
    assert made.beat_times_s is not None
    onset_s, times_s = made.beat_times_s[onset] - 0.2, np.arange(made.leads_mv.shape[1]) / made.rate_hz
    knots_s = np.arange(0, made.duration_s + 1, 0.25)
    rate_hz, size = (np.interp(times_s, knots_s, rng.normal(1, spread, len(knots_s))) for spread in (0.2, 0.5))
    waves = size * np.sin(2 * np.pi * rng.uniform(5, 8) * rate_hz.cumsum() / made.rate_hz) * (times_s > onset_s)
    return replace(
        made,
        leads_mv=made.leads_mv + rng.uniform(0, 0.025) * qrs_size_mv(record) * waves,
        rhythms=frozenset({"af"}),
        beat_labels=np.full(len(sinus_s), "N"),
        episodes_s={"af": np.array([[onset_s, np.inf]])},
    )


def _salvos(count: int, rng: np.random.Generator) -> np.ndarray:
    early, at = np.zeros(count, bool), int(rng.integers(2, 12))
    while at < count:
        length = rng.choice([1, 2, 3, 3, 3, 4, 5])
        early[at : at + length] = True
        at += length + 2 + rng.geometric(0.15)
    return early


def _pattern(count: int, rng: np.random.Generator) -> np.ndarray:
    early, kind = np.zeros(count, bool), rng.random()
    at, density = int(rng.integers(2, max(count // 2, 3))), np.exp(rng.uniform(np.log(0.06), np.log(0.7)))
    while at < count:
        if kind < 0.25:
            period = rng.choice([2, 2, 3])
            length = period * rng.integers(3, 25)
            early[at : at + length : period] = True
        else:
            length = 1 if kind < 0.6 or rng.random() < 0.4 else int(np.exp(rng.uniform(0.7, np.log(_LONGEST_RUN))))
            early[at : at + length] = True
        at += length + rng.geometric(density) + length // 2
    return early


def _rearranged(
    record: Record,
    labels: np.ndarray,
    intervals_s: np.ndarray,
    donors: list[np.ndarray],
    rng: np.random.Generator,
    multiform: bool = False,
) -> Record:
    """Give each beat its label's waves, and the interval before it."""
    assert record.beat_times_s is not None
    rate_hz, lead_mv = record.rate_hz, record.leads_mv[0].astype(float)
    old = np.rint(record.beat_times_s * rate_hz).astype(int)
    p_wave = _take_out(lead_mv, old, labels != "N", _offsets(_P_S, rate_hz))
    _take_out(lead_mv, old, labels == "V", _offsets(_QRST_S, rate_hz))
    new = old[0] + np.append(0, np.rint(intervals_s[1:] * rate_hz).astype(int).cumsum())
    lead_mv = _respaced(lead_mv, old, new, np.where(labels == "N", -_P_S[0], 0.07), rate_hz)

    size_mv, foci = qrs_size_mv(record), rng.integers(0, 3 if multiform else rng.choice([1, 1, 3]), len(new))
    for focus in range(3):
        if (chosen := (labels == "S") & (foci == focus)).any():
            offsets = _offsets(_P_S, rate_hz) + round(rng.uniform(-0.04, 0.03) * rate_hz)
            _put_in(lead_mv, new[chosen], offsets, _ectopic_p_wave(p_wave, size_mv, rng))
        if (chosen := (labels == "V") & (foci == focus)).any():
            donor = donors[rng.integers(len(donors))] * rng.choice([-1, 1]) * np.exp(rng.uniform(-0.6, 1)) * size_mv
            offsets = _offsets(DONOR_S, rate_hz * rng.uniform(0.9, 1.15))
            shape = np.interp(np.linspace(0, len(donor) - 1, len(offsets)), np.arange(len(donor)), donor)
            _put_in(lead_mv, new[chosen], offsets, shape)
    unscored_s = np.interp(record.unscored_s, [0, *(old / rate_hz), 1e6], [0, *(new / rate_hz), 1e6])
    made = replace(record, leads_mv=lead_mv[None], beat_times_s=new / rate_hz, unscored_s=unscored_s)
    return replace(made, beat_labels=labels)


def _respaced(lead_mv: np.ndarray, old: np.ndarray, new: np.ndarray, kept_s: np.ndarray, rate_hz: float) -> np.ndarray:
    """Stretch or cut the rest between beats. `kept_s` before each beat stays as it is."""
    pieces, samples = [lead_mv[: old[0]]], np.arange(len(lead_mv))
    for start, stop, length, kept in zip(old[:-1], old[1:], np.diff(new), kept_s[1:] * rate_hz, strict=True):
        was, tail = stop - start, min(int(kept), length // 2)
        if length >= was:
            rest = min(0.42 * rate_hz, was - tail - 2)
            knots = [0, rest, length - tail, length], [0, rest, was - tail, was]
            pieces.append(np.interp(start + np.interp(np.arange(length), *knots), samples, lead_mv))
        else:
            # The T wave that the cut interrupts dies away under the early beat.
            piece = np.concatenate((lead_mv[start : start + length - tail], lead_mv[stop - tail : stop]))
            step_mv = lead_mv[start + length - tail] - lead_mv[stop - tail]
            piece[-tail:] += step_mv * np.cos(np.linspace(0, np.pi / 2, tail)) ** 2
            pieces.append(piece)
    return np.concatenate((*pieces, lead_mv[old[-1] :]))


def _ectopic_p_wave(sinus_mv: np.ndarray, qrs_mv: float, rng: np.random.Generator) -> np.ndarray:
    axis = (np.linspace(0, 1, len(sinus_mv)) - rng.uniform(0.35, 0.7)) / rng.uniform(0.07, 0.12)
    bump = np.exp(-0.5 * axis**2) * (rng.normal(0, 0.4) + rng.normal(0, 0.5) * axis)
    return rng.uniform(-0.6, 1.1) * sinus_mv + bump * min(np.ptp(sinus_mv), 0.15 * qrs_mv)


def _offsets(span_s: tuple[float, float], rate_hz: float) -> np.ndarray:
    return np.arange(round(span_s[0] * rate_hz), round(span_s[1] * rate_hz))


def levelled(wave_mv: np.ndarray) -> np.ndarray:
    return (wave_mv - np.linspace(wave_mv[:2].mean(), wave_mv[-2:].mean(), len(wave_mv))) * tukey(len(wave_mv), 0.1)


def _take_out(lead_mv: np.ndarray, beats: np.ndarray, chosen: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Subtract the usual wave at `offsets` from the chosen beats, which leaves their noise. Return that wave."""
    wave_mv = levelled(lead_mv.take(beats[:, None] + offsets, mode="clip").mean(axis=0))
    _put_in(lead_mv, beats[chosen], offsets, -wave_mv)
    return wave_mv


def _put_in(lead_mv: np.ndarray, beats: np.ndarray, offsets: np.ndarray, wave_mv: np.ndarray) -> None:
    index = beats[:, None] + offsets
    inside = (index >= 0) & (index < len(lead_mv))
    np.add.at(lead_mv, index[inside], np.broadcast_to(wave_mv, index.shape)[inside])
