"""Kinds of signal that trip ECG software. Each runs on a synthetic ECG; most also on real watch recordings."""

from fractions import Fraction

import numpy as np
import pytest
from helpers import ecg, outside, same_beats
from scipy.signal import butter, resample_poly, sosfilt

import ecgedge


@pytest.fixture(params=["synthetic", "apple_en_comma_sinus_3.csv", "kardia_v2.atc"])
def clean(request):
    """The signal, its rate, its time axis, and the beats found in it as it is."""
    if request.param == "synthetic":
        signal, rate_hz = ecg()[0], 512
    else:
        recording = ecgedge.read(request.getfixturevalue("real") / "wearables" / "real" / request.param)[0]
        signal, rate_hz = recording.signal.astype(float), recording.rate_hz
    return signal, rate_hz, np.arange(len(signal)) / rate_hz, ecgedge.analyze(signal, rate_hz).beat_times


def t_waves(signal, times_s, beats_s):
    height_mv = np.median(signal[times_s.searchsorted(beats_s)]) - np.median(signal)
    return sum(1.2 * height_mv * np.exp(-0.5 * ((times_s - beat_s - 0.27) / 0.045) ** 2) for beat_s in beats_s)


HARMLESS = {
    "inverted": lambda x, t, beats: -x,
    "offset": lambda x, t, beats: x + 300,
    "wander": lambda x, t, beats: x + np.sin(2 * np.pi * 0.3 * t),
    "hum_50": lambda x, t, beats: x + 0.5 * np.cos(2 * np.pi * 50 * t),
    "hum_60": lambda x, t, beats: x + 0.5 * np.sin(2 * np.pi * 60.1 * t),
    "tall_t": lambda x, t, beats: x + t_waves(x, t, beats),
    "tiny": lambda x, t, beats: x * 0.05,
    "large": lambda x, t, beats: x * 10,
}


@pytest.mark.parametrize("change", HARMLESS)
def test_the_same_beats_as_the_clean_signal(clean, change):
    signal, rate_hz, times_s, beats_s = clean
    result = ecgedge.analyze(HARMLESS[change](signal, times_s, beats_s), rate_hz)
    assert same_beats(result.beat_times, beats_s)
    assert not result.gaps
    assert not result.episodes


@pytest.mark.parametrize("new_rate_hz", [100, 130, 250, 1000, 2000])
def test_any_rate(clean, new_rate_hz):
    signal, rate_hz, _, beats_s = clean
    ratio = Fraction(new_rate_hz / rate_hz).limit_denominator(2000)
    resampled = resample_poly(signal, ratio.numerator, ratio.denominator, padtype="line")
    assert same_beats(ecgedge.analyze(resampled, new_rate_hz).beat_times, beats_s)


@pytest.mark.parametrize("heart_rate_bpm", [30, 45, 95, 150, 190, 220])
def test_any_heart_rate(heart_rate_bpm):
    signal, true_s = ecg(heart_rate_bpm=heart_rate_bpm)
    result = ecgedge.analyze(signal, 512)
    assert same_beats(result.beat_times, true_s)
    assert result.heart_rate_bpm == pytest.approx(heart_rate_bpm, rel=0.02)
    label = "bradycardia" if heart_rate_bpm < 50 else "tachycardia"
    assert [episode.label for episode in result.episodes] == [label] * (heart_rate_bpm != 95)
    assert result.summary.reason == (f"rate {result.heart_rate_bpm:.0f}" if result.episodes else None)


def between(times_s, start_s, end_s):
    return (times_s >= start_s) & (times_s < end_s)


# The stretch that is spoilt, and how.
SPOILT = {
    "nan": (12, 16, lambda x, t: np.where(between(t, 12, 16), np.nan, x)),
    "nan_then_offset": (12, 13, lambda x, t: np.where(between(t, 12, 13), np.nan, x + 50 * (t > 12))),
    "infinite": (12, 13, lambda x, t: np.where(between(t, 12, 13), np.inf, x)),
    "flat": (12, 17, lambda x, t: np.where(between(t, 12, 17), 0, x)),
    "clipped": (12, 15.5, lambda x, t: np.where(between(t, 12, 15.5), 3, x)),
    "dropout": (12.1, 12.9, lambda x, t: np.where(between(t, 12.1, 12.9), 0.3, x)),
    "start_up": (0, 1.5, lambda x, t: np.minimum(x + 39 * np.exp(-t / 1.2), 20)),
    "artefact": (12, 12.5, lambda x, t: x + 50 * between(t, 12, 12.5) * np.sin(2 * np.pi * 3 * t)),
}


@pytest.mark.parametrize("kind", SPOILT)
def test_a_spoilt_stretch_is_a_gap_and_beats_recover(clean, kind):
    signal, rate_hz, times_s, beats_s = clean
    start_s, end_s, spoil = SPOILT[kind]
    result = ecgedge.analyze(spoil(signal, times_s), rate_hz)
    assert same_beats(outside(result.beat_times, start_s - 0.3, end_s + 3), outside(beats_s, start_s - 0.3, end_s + 3))
    assert result.gaps[0].start == pytest.approx(start_s, abs=0.15)
    assert result.gaps[-1].end == pytest.approx(end_s, abs=1)
    assert not result.episodes
    assert "af" not in {result.rhythm, *(window.rhythm for window in result.windows)}
    assert result.heart_rate_bpm == pytest.approx(60 / np.diff(beats_s).mean(), abs=4)


def test_beats_recover_after_a_long_artefact(clean):
    signal, rate_hz, times_s, beats_s = clean
    found_s = ecgedge.analyze(signal + 15 * between(times_s, 8, 16) * np.sin(30 * times_s), rate_hz).beat_times
    assert same_beats(outside(found_s, 7.7, 19), outside(beats_s, 7.7, 19))


def test_a_baseline_without_noise_is_not_a_gap():
    times_s = np.arange(30 * 250) / 250 % 1.3
    waves = ((0.2, 0.025, 0.1), (0.36, 0.012, 1), (0.62, 0.05, 0.25))
    signal = sum(height * np.exp(-0.5 * ((times_s - at) / width) ** 2) for at, width, height in waves)
    result = ecgedge.analyze(signal.round(3), 250)
    assert result.gaps == []
    assert result.heart_rate_bpm == pytest.approx(60 / 1.3, abs=0.2)


def silenced(noise_mv):
    """Four beats are missing, over a baseline with this much noise."""
    signal, true_s = ecg(40)
    hole = between(np.arange(len(signal)) / 512, true_s[15] + 0.5, true_s[20] - 0.3)
    signal[hole] = np.linspace(*signal[hole][[0, -1]], hole.sum()) + np.random.default_rng(0).normal(
        0, noise_mv, hole.sum()
    )
    return ecgedge.analyze(signal, 512), true_s


def test_a_true_pause_is_a_pause():
    result, true_s = silenced(0.008)
    (pause,) = result.episodes
    assert pause.label == "pause"
    assert result.gaps == []
    assert (pause.start, pause.end) == pytest.approx((true_s[15], true_s[20]), abs=0.02)


def test_beats_lost_in_noise_are_not_a_pause():
    assert not silenced(1.0)[0].episodes


NOTHING = {
    "flat": lambda t, rng: 0 * t,
    "flat_offset": lambda t, rng: 0 * t + 2.5,
    "faint_noise": lambda t, rng: rng.normal(0, 0.002, len(t)),
    "white_noise": lambda t, rng: rng.normal(0, 0.3, len(t)),
    "huge_noise": lambda t, rng: rng.normal(0, 300, len(t)),
    "brown_noise": lambda t, rng: rng.normal(0, 0.02, len(t)).cumsum(),
    "swaying": lambda t, rng: sosfilt(
        butter(2, (0.3, 1.2), "band", fs=1 / t[1], output="sos"), rng.normal(0, 3, len(t))
    ),
    "hum": lambda t, rng: np.sin(2 * np.pi * 50 * t),
    "sway": lambda t, rng: np.sin(2 * np.pi * 1.2 * t),
    "all_nan": lambda t, rng: np.nan * t,
}


@pytest.mark.parametrize("duration_s", [30, 300])
@pytest.mark.parametrize("rate_hz", [130, 512])
@pytest.mark.parametrize("kind", NOTHING)
def test_no_heart_is_unreadable(kind, rate_hz, duration_s):
    result = ecgedge.analyze(
        NOTHING[kind](np.arange(duration_s * rate_hz) / rate_hz, np.random.default_rng(1)), rate_hz
    )
    assert result.rhythm == "unreadable"
    assert result.heart_rate_bpm is None
    assert result.episodes == []
    assert {(window.rhythm, window.heart_rate_bpm) for window in result.windows} == {("unreadable", None)}


@pytest.mark.parametrize("samples", [0, 1, 2, 512])
def test_a_very_short_recording_is_unreadable(samples):
    result = ecgedge.analyze(ecg()[0][:samples], 512)
    assert result.rhythm == "unreadable"
    assert result.heart_rate_bpm is None
    assert result.windows == []


@pytest.mark.parametrize(("factor", "flag"), [(1000, "--unit uV"), (200, "--gain"), (0.001, "--unit V")])
def test_a_beat_that_no_heart_makes_is_a_unit_mistake(clean, factor, flag):
    signal, rate_hz, *_ = clean
    with pytest.raises(ecgedge.InputError, match=flag):
        ecgedge.analyze(signal * factor, rate_hz)


@pytest.mark.parametrize("size_mv", [0, 0.001, 40, 900])
@pytest.mark.parametrize("span_s", [(0, 12), (16, 30)])
def test_a_dead_or_wild_stretch_is_not_a_unit_mistake(clean, size_mv, span_s):
    signal, rate_hz, times_s, _ = clean
    noise = np.random.default_rng(0).normal(0, size_mv, len(signal))
    result = ecgedge.analyze(np.where(between(times_s, *span_s), noise, signal), rate_hz)
    assert result.rhythm != "af"
    assert result.episodes == []
