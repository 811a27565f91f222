"""Episodes and the summary: the rules on given beats and windows, and then the whole stream."""

import numpy as np
import pytest
from helpers import ecg

import ecgedge
from ecgedge import Beat, Episode, Window
from ecgedge.bundles.bundle import Bundle
from ecgedge.runtime.models import Finding, ModelEntry
from ecgedge.stream.rhythm.head import Decider, Pool
from ecgedge.stream.summary.verdict import Verdict

SPELLS = ".arb"  # none, AF, run and block
RHYTHMS = {"n": "normal", "a": "af", "o": "other", "u": "unreadable"}


def judged(labels, intervals_s=1.0, rhythms="n", spells=""):
    """The episodes and the summary. `rhythms` has a letter for each window; the last goes on to the end.

    `spells` has one of SPELLS for each beat.
    """
    intervals_s = np.broadcast_to(intervals_s, len(labels))
    times_s, verdict, events = intervals_s.cumsum().round(3).tolist(), Verdict(Bundle.open().manifest.models), []
    rows = zip(times_s, labels, [None, *(1000 * intervals_s[1:])], strict=True)
    verdict.add_beats([Beat(time_s, label, 1.0, interval_ms) for time_s, label, interval_ms in rows])
    decided = [SPELLS.index(each) for each in spells.ljust(len(labels), ".")]
    for index, end_s in enumerate(range(10, int(times_s[-1]) + 1, 5)):
        rhythm = RHYTHMS[rhythms[min(index, len(rhythms) - 1)]]
        rate_bpm = None if rhythm == "unreadable" else 60 / intervals_s.mean()
        chances = {name: float(name == rhythm) for name in RHYTHMS.values()}
        events += verdict.add(Window(max(end_s - 30, 0), end_s, rhythm, chances, rate_bpm), 5 + 5 * (not index))
        verdict.add_spells([] if index else decided)
    *episodes, summary = events + verdict.finish(times_s[-1], None)
    return episodes, summary


@pytest.mark.parametrize(
    ("middle", "expected"),
    [
        ("VV", []),
        ("VVV", [("ventricular_run", 51, 53)]),
        ("VVVVVNVVV", [("ventricular_run", 51, 55), ("ventricular_run", 57, 59)]),
        ("VNV", []),
        ("VNVNVNV", [("bigeminy", 51, 57)]),
        ("VNNVNNVNNV", [("trigeminy", 51, 60)]),
        ("VNNNVNNNVNNNV", []),
        ("SNSNSNS", []),
        ("SSSS", []),
    ],
)
def test_patterns_of_labels(middle, expected):
    episodes, summary = judged("N" * 50 + middle + "N" * 50)
    assert episodes == [Episode(*each) for each in expected]
    assert summary.rhythm == ("other" if expected else "normal")


def test_a_run_that_began_suddenly_lasts_while_its_rate_does():
    episodes, summary = judged("N" * 50 + "SSS" + "N" * 57, [1] * 50 + [0.4] * 10 + [1] * 50, spells="." * 50 + "rrr")
    assert episodes == [Episode("svt", 50.4, 54)]
    assert summary.reason == "1 atrial run"
    assert summary.min_heart_rate_bpm == 60
    assert summary.max_heart_rate_bpm == 150


@pytest.mark.parametrize(
    ("middle", "expected"),
    [
        ("a" * 31, [("af", 51, 81)]),
        ("a" * 30, [("svt", 51, 80)]),
        ("a" * 20 + "." * 7 + "a" * 20, [("af", 51, 97)]),
        ("a" * 20 + "." * 8 + "a" * 20, [("svt", 51, 70), ("svt", 79, 98)]),
        ("a" * 31 + "rrr", [("af", 51, 81), ("svt", 82, 84)]),
        ("rr", []),
        ("rar", [("svt", 51, 53)]),
        ("b", []),
        ("bb", [("av_block", 51, 52)]),
        ("bb.......bb........bb", [("av_block", 51, 61), ("av_block", 70, 71)]),
    ],
)
def test_spells_become_episodes_with_their_edges_at_beats(middle, expected):
    episodes, summary = judged("N" * 50 + "SS" * 75, rhythms="on", spells="." * 50 + middle)
    assert sorted(episodes, key=lambda each: each.start) == [Episode(*each) for each in expected]
    labels = {each[0] for each in expected}
    assert summary.rhythm == ("af" if "af" in labels else "other" if labels else "normal")
    assert summary.attention == ("major" if labels - {"svt"} else "minor" if labels else "none")


@pytest.mark.parametrize(
    ("interval_s", "count", "expected"),
    [
        (1.5, 20, "bradycardia"),
        (0.5, 60, "tachycardia"),
        (1.5, 9, None),
        (0.5, 28, None),
        (1.15, 30, None),
        (6, 1, None),
    ],
)
def test_a_rate_must_last(interval_s, count, expected):
    episodes, _ = judged("N" * (100 + count), [1] * 50 + [interval_s] * count + [1] * 50)
    assert episodes == [Episode(expected, 50, 80)] * bool(expected)


def test_a_ventricular_run_is_never_an_atrial_one():
    episodes, _ = judged(
        "N" * 50 + "VVVVVV" + "N" * 20 + "SVS" + "N" * 50, spells="." * 50 + "rrraaa" + "." * 20 + "rrr"
    )
    assert sorted(episodes, key=lambda each: each.start) == [Episode("ventricular_run", 51, 56), Episode("svt", 77, 79)]


def test_af_with_wide_beats_is_still_af():
    episodes, _ = judged("N" * 50 + "V" * 15 + "N" * 100, spells="." * 50 + "a" * 40)
    assert Episode("af", 51, 90) in episodes


def test_block_needs_a_window_that_is_not_normal():
    assert judged("N" * 200, spells="b" * 200)[0] == []


@pytest.mark.parametrize(("labels", "count"), [("NNNNN", 0), ("SNNNN", 0), ("SNNNS", 1)])
def test_a_fast_pulse_without_early_beats_is_no_run(labels, count):
    assert len(judged("N" * 50 + labels + "N" * 50, spells="." * 50 + "rrrrr")[0]) == count


def test_beats_are_not_early_when_conduction_has_just_returned():
    _, summary = judged("N" * 60 + "S" * 32 + "N" * 50, rhythms="o", spells="." * 40 + "b" * 20)
    assert summary.beats["S"] == 2


@pytest.mark.parametrize("spell", "arb")
def test_beats_in_noise_make_no_spell(spell):
    assert judged("N" * 50 + "Q" * 50 + "N" * 50, rhythms="o", spells="." * 50 + spell * 50)[0] == []


def test_noise_does_not_end_an_episode_of_af():
    assert judged("N" * 90 + "Q" * 20 + "N" * 90, spells="." * 50 + "a" * 70)[0] == [Episode("af", 51, 120)]


def test_af_hides_its_s_beats_and_its_intervals():
    labels, intervals_s = "N" * 20 + "S" + "N" * 79 + "SSVN" * 15 + "N" * 160, [1] * 100 + [0.5, 0.5, 0.55, 1.45] * 15
    episodes, summary = judged(labels, intervals_s + [1] * 160, spells="." * 100 + "a" * 60)
    assert episodes == [Episode("af", 100.5, 145)]
    assert summary.rhythm == "af"
    assert summary.beats == {"N": 274, "S": 1, "V": 15, "Q": 0}
    assert summary.rmssd_ms == 0
    assert summary.af_burden == pytest.approx(45 / summary.duration_s, abs=0.001)


def test_brief_af_is_an_atrial_run_whose_beats_are_not_early_beats():
    episodes, summary = judged("N" * 90 + "SNS" + "N" * 100, spells="." * 88 + "a" * 10)
    assert episodes == [Episode("svt", 89, 98)]
    assert summary.beats["S"] == 0
    assert summary.af_burden == 0


def test_unreadable_beats_make_no_episode_and_no_burden():
    episodes, summary = judged("N" * 100 + "V" * 10 + "N" * 100, rhythms="n" * 18 + "u" * 10 + "n")
    assert episodes == []
    assert summary.rhythm == "normal"
    assert summary.ectopic_burden == {"S": 0, "V": 0}


def test_variability_is_over_normal_beats_only():
    intervals_s = np.random.default_rng(0).normal(0.9, 0.04, 200)
    intervals_s[[80, 81, 150]] = 0.7, 1.2, 1.8  # a V beat, its pause, and a missed beat
    _, summary = judged("N" * 80 + "V" + "N" * 119, intervals_s)
    intervals_s[[0, 80, 81, 150]] = np.nan
    assert summary.sdnn_ms == pytest.approx(1000 * np.nanstd(intervals_s, ddof=1), abs=0.06)
    assert summary.rmssd_ms == pytest.approx(1000 * np.sqrt(np.nanmean(np.diff(intervals_s) ** 2)), abs=0.06)
    assert summary.ectopic_burden == {"S": 0, "V": 0.005}


@pytest.mark.parametrize(
    ("logits", "regular", "rate_bpm", "rhythm"),
    [
        ((0, -30, 20, -30, -9, 99, 40), True, 70, "normal"),
        ((0, -30, 20, -30, -9, 99, 0), True, 70, "other"),
        ((0, -30, 20, -30, -9, 99, 40), False, 70, "other"),
        ((0, -30, 20, -30, -9, 99, 40), True, 104, "other"),
        ((0, -30, 20, -30, 30, 99, 40), True, 70, "other"),
        ((0, 10, 20, -30, -9, 99, 40), True, 70, "other"),
        ((0, 20, -30, -30, -9, 99, 40), True, 70, "af"),
        ((20, -30, 20, -30, -9, 99, 0), True, 70, "other"),
        ((0, 20, 20, -30, -9, 99, 40), True, 70, "other"),
    ],
)
def test_a_regular_rhythm_is_normal_only_with_evidence_of_sinus_rhythm(logits, regular, rate_bpm, rhythm):
    findings = [Finding("lbbb", threshold=0.6), Finding("lvh", threshold=0.6), Finding("sinus_rhythm")]
    decider = Decider(ModelEntry(tuple(RHYTHMS.values()), 0, {}, findings=findings))
    interval = round(60 / rate_bpm * 2048)
    pool = Pool(
        0,
        30,
        28,
        beats=30,
        normals=30 - (not regular),
        sure=30,
        intervals=30,
        interval_sum=30 * interval,
        largest_change=0,
    )
    (window,) = decider.windows([pool], np.array([logits]), 30.0, af_lead=0)
    assert window.rhythm == rhythm


def test_other_has_a_reason():
    assert judged("N" * 100, rhythms="o")[1].reason == "no clear sinus rhythm"
    assert judged("N" * 100, [0.85, 1.1] * 50, "o")[1].reason == "irregular intervals"
    assert judged("N" * 200, 60 / 118, "o")[1].reason == "rate 118"
    assert judged("NNNNNNNNNNNNSN" * 7, rhythms="o")[1].reason == "7 early atrial beats"


@pytest.mark.parametrize("duration_s", [40, 120])
@pytest.mark.parametrize(("label", "period"), [("bigeminy", 2), ("trigeminy", 3), ("ventricular_run", 1)])
def test_the_stream_times_ventricular_episodes(duration_s, label, period):
    beats = range(20, 20 + 5 * period, period)
    signal, true_s = ecg(duration_s, ectopics=dict.fromkeys(beats, "V"))
    result = ecgedge.analyze(signal, 512)
    (episode,) = result.episodes
    assert episode.label == label
    assert result.rhythm == "other"
    assert (episode.start, episode.end) == pytest.approx((true_s[beats[0]], true_s[beats[-1]]), abs=0.05)


@pytest.mark.parametrize("period", [2, 3, 5])
def test_frequent_early_atrial_beats_are_not_af(period):
    signal, true_s = ecg(ectopics=dict.fromkeys(range(5, 99, period), "S"))
    summary = ecgedge.analyze(signal, 512).summary
    assert summary.rhythm == "other"
    assert summary.reason == f"{len(true_s[5::period])} early atrial beats"


def test_findings_are_those_assessed_and_a_healthy_wearer_gets_none():
    result = ecgedge.analyze(ecg()[0], 512)
    assert {"sinus_tachycardia", "first_degree_av_block", "lvh"} <= result.findings.keys()
    assert not result.findings.keys() & {"stemi", "complete_heart_block"}
    assert result.summary.flagged == {}
    assert result.windows[0].findings.keys() == result.findings.keys()
    assert "sinus_tachycardia" in ecgedge.analyze(ecg(100, heart_rate_bpm=120)[0], 512).summary.flagged
    assert ecgedge.analyze(np.zeros(9999), 512).findings == {}
