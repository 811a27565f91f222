"""Silence, VT and noise in real recordings. These need ECGEDGE_TEST_DATA."""

import numpy as np
import pytest
from helpers import alerts_with_times

import ecgedge
from ecgedge.data.corpora import read_corpus
from ecgedge.data.strips import joined
from ecgedge.wording import verdict


@pytest.fixture(scope="module")
def vfdb(real):
    return {record.name: record for record in read_corpus(real / "data", "vfdb", "test")}


@pytest.fixture(scope="module")
def clean_mv(real):
    """Two minutes of MIT-BIH 101, from a T wave's end to another's."""
    signal_mv = ecgedge.read(real / "data" / "mitdb" / "101")[0].signal[400 * 360 : 530 * 360]
    ends = ecgedge.analyze(signal_mv, 360).r_peaks + 180
    return signal_mv[ends[0] : ends[ends < ends[0] + 120 * 360][-1]]


@pytest.fixture(scope="module")
def motion_mv(real):
    return ecgedge.read(real / "data" / "nstdb" / "em", lead=1)[0].signal[1000 * 360 : 1600 * 360]


def test_a_heart_that_stops_is_urgent(clean_mv):
    quiet_mv = np.linspace(clean_mv[-1], clean_mv[0], 12 * 360) + np.random.default_rng(0).normal(0, 0.008, 12 * 360)
    result = ecgedge.analyze(np.concatenate((clean_mv, quiet_mv, clean_mv)), 360)
    assert [(each.label, round(each.end - each.start)) for each in result.episodes] == [("pause", 13)]
    assert (result.rhythm, result.summary.attention) == ("other", "urgent")


def test_vt_at_238_bpm_is_no_atrial_run(vfdb):
    result = ecgedge.analyze(vfdb["421"].cut(1335, 1365).leads_mv[0], 250)
    assert result.summary.reason == "a fast ventricular rhythm (VT or VF)"
    assert (result.summary.attention, result.alerts[0].t) == ("urgent", 0)
    assert "svt" not in {each.label for each in result.episodes}


def test_an_alert_comes_within_12_s_of_the_onset_of_vt_or_vf(vfdb):
    delays_s = []
    for record in vfdb.values():
        spans_s = joined(record.episodes_s["vt_vf"])
        for (start_s, end_s), before_s in zip(spans_s, [0, *spans_s[:-1, 1]], strict=True):
            if end_s - start_s >= 15 and start_s - before_s >= 20:
                alerts = alerts_with_times(record.cut(start_s - 20, start_s + 15).leads_mv[0], 250)
                delays_s.append(
                    min((given_s - 20 for each, given_s in alerts if each.label == "vt_vf"), default=np.inf)
                )
    assert len(delays_s) == 5
    assert sorted(delays_s)[3] <= 12, "the other onset is lost in an artefact from its sixth second on"


@pytest.mark.parametrize(("name", "start_s"), [("424", 1370), ("423", 1360), ("430", 524), ("430", 775), ("430", 1242)])
def test_an_annotated_asystole_is_a_pause_and_no_vt(real, name, start_s):
    """These are the flat ones of 9 s or more. The one of 424 at 1,537 s still has waves of up to 1 mV at 4 to 5 Hz."""
    signal_mv = ecgedge.read(real / "data" / "vfdb" / name)[0].signal[(start_s - 30) * 250 : (start_s + 9) * 250]
    result = ecgedge.analyze(signal_mv, 250)
    assert {each.label for each in result.episodes if each.end > 33} == {"pause"}
    assert not (result.beat_times > 33).any()


def test_long_noise_is_no_ectopy_and_the_verdict_says_how_much_it_speaks_for(clean_mv, motion_mv):
    result = ecgedge.analyze(np.concatenate((clean_mv, motion_mv)), 360)
    assert verdict(result.summary) == "Normal in the 17% that could be read"
    assert np.isin(result.beat_labels[result.beat_times > 122], ["S", "V"]).sum() <= 3
    assert sum(each.end - each.start for each in (*result.noise, *result.gaps)) > 570


def test_beats_in_a_burst_of_motion_are_q_and_nothing_is_measured_on_them(clean_mv, motion_mv):
    noisy_mv = clean_mv.copy()
    noisy_mv[50 * 360 : 58 * 360] += 2 * motion_mv[: 8 * 360]
    clean, result = (ecgedge.analyze(each, 360, intervals=True) for each in (clean_mv, noisy_mv))
    assert [(each.start, each.end) for each in result.noise] == [pytest.approx((50, 58), abs=1)]
    inside = (result.beat_times > result.noise[0].start) & (result.beat_times < result.noise[0].end - 0.05)
    assert {(each.label, each.confidence, each.rr_ms) for each in np.array(result.beats)[inside]} == {("Q", 0, None)}
    assert set(result.beat_labels[(result.beat_times < 49) | (result.beat_times > 60)]) == {"N"}
    assert result.rhythm == "normal"
    assert result.summary.max_heart_rate_bpm <= clean.summary.max_heart_rate_bpm + 0.5
    assert result.summary.rmssd_ms == pytest.approx(clean.summary.rmssd_ms, rel=0.1)
    assert result.summary.intervals == pytest.approx(clean.summary.intervals, abs=8)


def test_clean_ecg_after_a_long_flat_line_is_read(clean_mv):
    result = ecgedge.analyze(np.concatenate((np.zeros(45 * 360), clean_mv[: 30 * 360])), 360)
    assert (result.rhythm, result.episodes) == ("normal", [])
    assert verdict(result.summary).startswith("Normal in the ")


def test_no_real_watch_recording_is_an_emergency(real):
    for path in sorted((real / "wearables" / "real").glob("[ak]*")):
        if path.suffix != ".pdf":
            (recording, *_) = ecgedge.read(path)
            result = ecgedge.analyze(recording.signal, recording.rate_hz)
            assert not {each.label for each in result.episodes} & {"pause", "vt_vf", "ventricular_run"}, path.name
