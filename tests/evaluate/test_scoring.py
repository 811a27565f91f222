from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score, roc_curve
from wfdb.processing import compare_annotations

from ecgedge import Beat, Episode, Result, Summary
from ecgedge.data.record import Record
from ecgedge.data.synthetic import synthetic_ecg
from ecgedge.evaluate.beats import beat_scores, match
from ecgedge.evaluate.bootstrap import patient_weights
from ecgedge.evaluate.episodes import atrial_scores, episode_scores
from ecgedge.evaluate.findings import finding_scores
from ecgedge.evaluate.noise import with_noise
from ecgedge.evaluate.outcome import Outcome
from ecgedge.evaluate.rhythm import rhythm_scores
from ecgedge.evaluate.scores import calibration_error, ranking_scores
from ecgedge.runtime.models import Finding
from ecgedge.train.assess import thresholds


def outcome(events=(), rhythm="normal", found=None, name="a", **labels):
    summary = Summary(1000, rhythm, None, {}, 0, 1, found or {}, probabilities={rhythm: 1.0})
    return Outcome(Record(name, np.zeros((1, 1)), 1, **labels), Result([*events, summary]))


def test_two_detections_of_one_beat_are_one_hit():
    assert match(np.array([1.0, 2.0]), np.array([0.9, 1.02, 2.2])) == [(0, 1)]


@given(st.integers(0, 10_000))
def test_the_matcher_agrees_with_wfdb(seed):
    rng = np.random.default_rng(seed)
    reference = rng.integers(170, 600, 100).cumsum() * 2
    found = np.unique(np.append(reference[rng.random(100) < 0.9] + 1, rng.integers(0, reference[-1], 10) | 1))
    assert len(match(reference / 1000, found / 1000)) == compare_annotations(reference, found, 150).tp


def test_ec57_counts():
    found = {2: "N", 3: "V", 5: "V", 6: "N", 6.5: "V", 7: "S", 8.5: "V"}
    one = outcome(
        [Beat(time_s, label, 1, None) for time_s, label in found.items()],
        beat_times_s=np.arange(1.0, 9),
        beat_labels=np.array(list("VNVVQSNN")),
        unscored_s=np.array([[7.5, 9]]),
        episodes_s={"af": np.array([[6.8, 9]])},
    )
    scores = beat_scores([one], skip_s=1.5)
    assert scores["beats"] == 6
    assert scores["missed"] == 1
    assert scores["false"] == 1
    assert [scores["classes"]["V"][key] for key in ("count", "sensitivity", "precision", "f1")] == [2, 0.5, 0.5, 0.5]
    assert scores["classes"]["S"]["precision"] == 0
    assert scores["classes"]["S_outside_af"]["precision"] is None
    assert scores["records"]["a"]["sensitivity"] == scores["sensitivity"]


def test_ec57_episodes():
    labels = list("N" * 500 + "VVVV" + "N" * 495)
    one = outcome(
        [Episode("af", *span) for span in ((0, 90), (150, 250), (600, 650), (800, 850))],
        beat_times_s=np.arange(1.0, 1000),
        beat_labels=np.array(labels),
        episodes_s={"af": np.array([[120, 200], [300, 340], [400, 410]]), "flutter": np.array([[790, np.inf]])},
    )
    scores = episode_scores([one], skip_s=100)
    af, run = scores["af"]["annotated"], scores["ventricular_run"]["rule"]
    assert af["count"] == 2
    assert af["sensitivity"] == 0.5
    assert af["found"] == 2
    assert af["precision"] == 0.5
    assert (af["duration_sensitivity"], af["duration_precision"]) == pytest.approx((50 / 130, 50 / 150), abs=1e-5)
    assert list(scores) == ["af", "ventricular_run"]
    assert run["count"] == 1
    assert run["sensitivity"] == 0


def test_flutter_counts_as_af_and_a_run_is_right_on_s_beats_or_brief_af():
    times_s = np.append(np.arange(1.0, 900), np.arange(900, 999, 0.5))
    labels = np.where(np.isin(times_s, (500, 501, 502, 910, 910.5, 911, 950, 950.5, 951)), "S", "N")
    runs = [Episode("svt", *span) for span in ((110, 115), (402, 405), (500, 502), (700, 702), (910, 911))]
    one = outcome(
        [Episode("af", 120, 320), *runs],
        beat_times_s=times_s,
        beat_labels=labels,
        episodes_s={"af": np.array([[100, 200], [400, 410]]), "flutter": np.array([[200, 290]])},
    )
    af, runs = atrial_scores([one], skip_s=0).values()
    assert [af[key] for key in ("sensitivity", "with_runs", "precision", "false_share")] == pytest.approx(
        [170 / 200, 178 / 200, 170 / 200, 30 / 800], abs=1e-4
    )
    assert [runs[key] for key in ("count", "sensitivity", "found", "precision")] == [2, 0.5, 5, 0.6]


def test_s_f1_by_patient_is_the_mean_over_those_with_ten_or_more():
    def patient(name, count, label):
        beats = [Beat(time_s, label, 1, None) for time_s in range(1, count + 1)]
        return outcome(beats, name=name, beat_times_s=np.arange(1.0, count + 1), beat_labels=np.full(count, "S"))

    scores = beat_scores([patient("a", 900, "S"), patient("b", 10, "N"), patient("c", 9, "N")], 0)["s_by_patient"]
    assert (scores["patients"], scores["f1"]) == (2, 0.5)


@given(st.integers(0, 10_000))
def test_ranking_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth, weights = np.arange(200) % 3 == 0, rng.integers(1, 4, (1, 200))
    chances = (truth + rng.normal(0, 0.7, 200)).round(1)
    scores = ranking_scores(weights, truth, chances)
    assert scores["auroc"][0] == pytest.approx(roc_auc_score(truth, chances, sample_weight=weights[0]))
    false, true, _ = roc_curve(truth, chances, sample_weight=weights[0], drop_intermediate=False)
    assert scores["sensitivity_at_98_specificity"][0] == pytest.approx(true[false <= 0.02 + 1e-12].max())


def test_calibration_error():
    truth, chances = np.array([1, 0, 0, 0, 1, 1]), np.array([0.25, 0.25, 0.25, 0.25, 0.7, 0.7])
    assert calibration_error(np.ones((1, 6)), truth, chances) == pytest.approx(0.3 * 2 / 6)


def test_the_bootstrap_draws_patients_and_not_records():
    weights = patient_weights([outcome(name=str(number), patient=f"p{number % 4}") for number in range(12)])
    assert (weights[:, :4] == weights[:, 4:8]).all()
    assert set(weights[:, :4].sum(axis=1)) == {4}
    assert weights[1:].std() > 0.5


def test_a_declined_recording_is_a_miss_and_the_interval_is_the_binomial_one():
    calls = ["af"] * 300 + ["unreadable"] * 100
    outcomes = [
        outcome(rhythm=call, name=str(number), rhythms={"af"}, sex="female" if number < 350 else None)
        for number, call in enumerate(calls)
    ]
    scores = rhythm_scores(outcomes)
    assert scores["af"]["sensitivity"] == 0.75
    assert scores["declined"] == 0.25
    assert len(scores["records"]) == 400
    assert scores["af"]["sensitivity_ci"] == pytest.approx([0.708, 0.792], abs=0.01)
    assert list(scores["subgroups"]) == ["female"]
    assert scores["subgroups"]["female"]["af"]["sensitivity"] == pytest.approx(300 / 350)


def test_a_declined_finding_is_not_found_and_an_unknown_one_is_not_scored():
    cases = [({"lvh": True}, {"lvh": 0.9}), ({"lvh": True}, {}), ({"lvh": False}, {"lvh": 0.1}), ({}, {"lvh": 0.95})]
    outcomes = [outcome(name=str(index), findings=truth, found=found) for index, (truth, found) in enumerate(cases)]
    (scores,) = finding_scores(outcomes, [Finding("lvh"), Finding("rbbb")])["labels"].values()
    assert scores["recordings"] == 3
    assert scores["positive_patients"] == 2
    assert scores["auroc"] == 0.5


def test_thresholds_limit_the_normal_recordings_with_any_finding():
    chances = np.random.default_rng(0).random((1000, 4)) * (1, 1, 1, 0.1)
    limits = thresholds(chances, 0.03)
    assert 25 <= (chances > limits).any(axis=1).sum() <= 30
    assert limits[3] == 0.5
    assert thresholds(np.empty((0, 2)), 0.03) == [0.5, 0.5]


def test_noise_is_added_at_six_decibels():
    clean = synthetic_ecg(60, 360)
    noise = replace(clean, leads_mv=np.random.default_rng(0).normal(0, 7, (1, 9000)))
    added_mv = with_noise(clean, noise).leads_mv - clean.leads_mv
    assert 10 * np.log10(0.92**2 / 8 / added_mv.var()) == pytest.approx(6, abs=0.5)
