"""A heart that stops, VT and VF, and extreme rates, in synthetic signals; and what only looks like them."""

import numpy as np
import pytest
from helpers import alerts_with_times, ecg, standstill, ventricular

import ecgedge
from ecgedge.data.emergencies import fibrillation

RATE_HZ = 512


def sinus(duration_s, **options):
    """From before a P wave to after a T wave."""
    signal_mv, beats_s = ecg(duration_s + 2, **options)
    return signal_mv[: int((beats_s[beats_s < duration_s][-1] + 0.5) * RATE_HZ)]


def quiet(duration_s):
    return standstill(duration_s, p_mv=0)


def analysed(*parts):
    """The result, and when each part ends."""
    return ecgedge.analyze(np.concatenate(parts), RATE_HZ), np.cumsum([len(part) for part in parts]) / RATE_HZ


def episodes(result, label):
    return [(each.start, each.end) for each in result.episodes if each.label == label]


@pytest.mark.parametrize("silence", [quiet, standstill])
@pytest.mark.parametrize("length_s", [4, 12, 120])
@pytest.mark.parametrize(("before_s", "after_s"), [(20, 20), (20, 0), (0, 20), (100, 100)])
def test_a_silence_of_any_length_is_one_pause(silence, length_s, before_s, after_s):
    before, after = (sinus(each_s) if each_s else np.empty(0) for each_s in (before_s, after_s))
    result, (start_s, end_s, _) = analysed(before, silence(length_s), after)
    assert [each.label for each in result.episodes if each.label != "bradycardia"] == ["pause"]
    assert episodes(result, "pause")[0] == pytest.approx((start_s, end_s), abs=0.7)
    assert not ((result.beat_times > start_s) & (result.beat_times < end_s)).any()
    assert set(result.beat_labels) == {"N"}
    assert (result.rhythm, result.summary.attention) == ("other", "urgent" if length_s >= 6 else "major")
    assert [each.label for each in result.alerts] == ["pause"] * (length_s >= 6)
    assert result.gaps == []
    inside = [
        each for each in result.windows if start_s + 5 < each.end < end_s + 10 and (before_s or each.end > end_s + 3)
    ]
    assert {each.rhythm for each in inside} <= {"other"}


def test_the_reason_says_what_was_seen():
    result, _ = analysed(sinus(20), quiet(24), sinus(20))
    assert result.summary.reason == "no heartbeat seen for 25 s (a pause, or a lead that came off)"


def test_p_waves_alone_are_a_pause_but_a_quiet_line_alone_is_nothing():
    result, _ = analysed(standstill(30))
    assert (episodes(result, "pause"), result.beats, result.summary.attention) == ([(0, 30)], [], "urgent")
    result, _ = analysed(quiet(30))
    assert (result.rhythm, result.summary.attention, result.episodes) == ("unreadable", None, [])


@pytest.mark.parametrize("size_mv", [-2, 1.5, 3, 20])
@pytest.mark.parametrize("decay_s", [0.15, 1])
def test_a_lead_that_comes_off_with_a_transient_is_a_gap(size_mv, decay_s):
    off_mv = quiet(20) + size_mv * np.exp(-np.arange(20 * RATE_HZ) / RATE_HZ / decay_s)
    result, (start_s, end_s) = analysed(sinus(20), off_mv)
    assert result.episodes == result.alerts == []
    assert result.gaps[-1].start < start_s + 5
    assert result.gaps[-1].end == pytest.approx(end_s, abs=0.01)
    assert result.summary.readable_fraction == pytest.approx(0.5, abs=0.05)


def test_a_lead_that_sticks_is_a_gap():
    result, _ = analysed(sinus(20), np.zeros(20 * RATE_HZ), sinus(20))
    assert (result.rhythm, result.episodes, len(result.gaps)) == ("normal", [], 1)


@pytest.mark.parametrize("gain", [0.1, 0.25, 4])
def test_beats_that_change_size_are_no_emergency(gain):
    result, _ = analysed(sinus(20), gain * sinus(20), sinus(20))
    assert result.episodes == result.alerts == []


FAST = {
    "vt_130": lambda length_s: ventricular(length_s, heart_rate_bpm=130),
    "vt_180": lambda length_s: ventricular(length_s, heart_rate_bpm=180),
    "vt_250": lambda length_s: ventricular(length_s, heart_rate_bpm=250),
    "vf": lambda length_s: fibrillation(length_s * RATE_HZ, RATE_HZ, np.random.default_rng(0)),
    "fine_vf": lambda length_s: fibrillation(length_s * RATE_HZ, RATE_HZ, np.random.default_rng(0)) / 4,
}


@pytest.mark.parametrize("kind", FAST)
@pytest.mark.parametrize("length_s", [12, 200])
def test_vt_and_vf_are_timed_and_their_beats_stay_v(kind, length_s):
    result, (start_s, end_s, _) = analysed(sinus(40), FAST[kind](length_s), sinus(40))
    assert episodes(result, "vt_vf") == [pytest.approx((start_s, end_s), abs=1.5)]
    assert [each.label for each in result.alerts] == ["vt_vf"]
    assert (result.rhythm, result.summary.attention) == ("other", "urgent")
    allowed = {"V", "Q"} if kind == "fine_vf" else {"V"}
    assert set(result.beat_labels[(result.beat_times > start_s + 1) & (result.beat_times < end_s - 1)]) <= allowed
    assert "V" not in result.beat_labels[result.beat_times > end_s + 2]


@pytest.mark.parametrize("kind", ["vt_180", "vt_250", "vf", "fine_vf"])
def test_a_strip_that_is_all_vt_or_vf_is_urgent(kind):
    result, _ = analysed(FAST[kind](30))
    assert (result.rhythm, result.summary.attention) == ("other", "urgent")
    assert result.summary.reason == "a fast ventricular rhythm (VT or VF)"
    assert {each.rhythm for each in result.windows} == {"other"}


@pytest.mark.parametrize("kind", FAST)
def test_a_short_spell_is_a_ventricular_run(kind):
    result, _ = analysed(sinus(100), FAST[kind](6), sinus(100))
    assert {each.label for each in result.episodes} == {"ventricular_run"}
    assert (result.rhythm, result.summary.attention, result.alerts) == ("other", "major", [])


@pytest.mark.parametrize("heart_rate_bpm", [45, 95])
def test_a_long_slow_ventricular_rhythm_stays_v(heart_rate_bpm):
    result, (start_s, end_s, _) = analysed(sinus(60), ventricular(400, heart_rate_bpm=heart_rate_bpm), sinus(60))
    assert set(result.beat_labels[(result.beat_times > start_s + 2) & (result.beat_times < end_s)]) == {"V"}
    assert "V" not in result.beat_labels[result.beat_times > end_s + 2]
    assert (result.summary.attention, result.alerts) == ("major", [])


@pytest.mark.parametrize("lead_in_s", [3, 20.3, 100.6])
@pytest.mark.parametrize(
    ("label", "within_s", "emergency"),
    [
        ("vt_vf", 12, lambda: FAST["vt_180"](40)),
        ("vt_vf", 12, lambda: FAST["vf"](40)),
        ("pause", 6 + 4 - 0.5, lambda: quiet(40)),  # from the last beat
        ("pause", 6 + 4 - 0.5, lambda: standstill(40)),
        ("bradycardia", 15 + 4 + 0.6, lambda: ecg(40, heart_rate_bpm=25)[0]),  # from its first beat
        ("tachycardia", 15 + 4 + 0.6, lambda: ecg(40, heart_rate_bpm=215)[0]),
    ],
)
def test_one_alert_comes_while_it_is_happening(lead_in_s, label, within_s, emergency):
    before_mv = sinus(lead_in_s)
    start_s = len(before_mv) / RATE_HZ
    ((alert, given_s),) = alerts_with_times(np.concatenate((before_mv, emergency())), RATE_HZ)
    assert alert.label == label
    assert alert.t == pytest.approx(start_s, abs=1.5)
    assert given_s <= start_s + within_s


@pytest.mark.parametrize(
    ("options", "attention"),
    [
        ({}, "none"),
        ({"ectopics": dict.fromkeys(range(9, 199, 20), "V")}, "minor"),
        ({"heart_rate_bpm": 45}, "minor"),
        ({"heart_rate_bpm": 120}, "minor"),
        ({"ectopics": dict.fromkeys(range(4, 99, 5), "V")}, "major"),
        ({"af": True}, "major"),
        ({"heart_rate_bpm": 36}, "major"),
        ({"heart_rate_bpm": 169}, "major"),
        ({"heart_rate_bpm": 27}, "urgent"),
        ({"heart_rate_bpm": 16}, "urgent"),
        ({"heart_rate_bpm": 210}, "urgent"),
    ],
)
@pytest.mark.parametrize("duration_s", [30, 100])
def test_attention(options, attention, duration_s):
    assert ecgedge.analyze(ecg(duration_s, **options)[0], RATE_HZ).summary.attention == attention


@pytest.mark.parametrize("heart_rate_bpm", [25, 215])
def test_an_extreme_rate_that_does_not_last_is_not_urgent(heart_rate_bpm):
    result, _ = analysed(sinus(20), sinus(11, heart_rate_bpm=heart_rate_bpm), sinus(20))
    assert result.alerts == []
    assert result.summary.attention in ("none", "minor")
