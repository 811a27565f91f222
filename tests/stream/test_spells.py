"""AF, atrial runs, block and sinus rhythms in the whole stream, on a synthetic ECG that no model was trained on."""

import numpy as np
import pytest
from helpers import ecg, streamed

import ecgedge
from ecgedge.data import conduction
from ecgedge.data.playing import played
from ecgedge.data.synthetic import synthetic_ecg

RATE_HZ = 256
SEEDS = range(4)


def made(make, seed, *arguments):
    rng = np.random.default_rng(seed)
    record = make(synthetic_ecg(30, RATE_HZ, heart_rate_bpm=66, seed=seed), *arguments, rng)
    return record, ecgedge.analyze(record.leads_mv[0], RATE_HZ)


def amid_sinus(af_s, seed):
    parts = ecg(50, RATE_HZ, seed=seed), ecg(af_s, RATE_HZ, af=True, heart_rate_bpm=105, seed=seed), ecg(50, RATE_HZ)
    return np.concatenate([signal for signal, _ in parts])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("af_s", "label", "rhythm"), [(40, "af", "af"), (15, "svt", "other")])
def test_a_spell_of_af_is_timed_and_its_beats_are_not_early_beats(af_s, label, rhythm, seed):
    result = ecgedge.analyze(amid_sinus(af_s, seed), RATE_HZ)
    (episode,) = (each for each in result.episodes if each.label != "tachycardia")
    assert (episode.label, result.rhythm) == (label, rhythm)
    assert (episode.start, episode.end) == pytest.approx((50, 50 + af_s), abs=3)
    assert {episode.start, episode.end} <= set(result.beat_times)
    assert result.summary.beats["S"] <= 1


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("count", [4, 12, 100])
def test_a_regular_run_is_one_episode(count, seed):
    labels = np.array(list("N" * 40 + "S" * count + "N" * 40))
    intervals_s = np.where(labels == "S", 0.39, 0.9) + 0.2 * (np.arange(len(labels)) == 40 + count)
    record, result = made(played, seed, labels, intervals_s)
    (episode,) = (each for each in result.episodes if each.label != "tachycardia")
    assert episode.label == "svt"
    assert (episode.start, episode.end) == pytest.approx(record.beat_times_s[[40, 39 + count]], abs=0.5)
    assert result.summary.beats["S"] <= 1


@pytest.mark.parametrize("duration_s", [30, 120])
@pytest.mark.parametrize("kind", ["wenckebach", "2:1", "complete"])
def test_block_is_never_normal_and_nearly_always_named(kind, duration_s):
    results = [made(conduction.with_block, seed, kind, duration_s)[1] for seed in range(8)]
    named = [result for result in results if "av_block" in [each.label for each in result.episodes]]
    assert {result.rhythm for result in results} == {"other"}
    assert len(named) >= 7
    assert {result.summary.attention for result in named} <= {"major", "urgent"}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("ratio", [2, 3, 4, None])
def test_flutter_is_never_normal(ratio, seed):
    assert made(conduction.with_flutter, seed, ratio, 30)[1].rhythm in ("af", "other")


@pytest.mark.parametrize(("rate_bpm", "swing", "most"), [(120, 0.15, 2), (44, 0.1, 0), (70, 0.12, 0), (155, 0.01, 0)])
def test_a_young_a_fit_or_a_fast_heart_has_no_spells_and_seldom_early_beats(rate_bpm, swing, most):
    results = [made(conduction.sinus, seed, rate_bpm, swing, 30)[1] for seed in range(8)]
    assert {each.label for result in results for each in result.episodes} <= {"bradycardia", "tachycardia"}
    assert {result.rhythm for result in results} <= {"normal", "other"}
    assert sum(result.summary.beats["S"] > 0 for result in results) <= most


@pytest.mark.parametrize("duration_s", [10, 30, 100])
@pytest.mark.parametrize("rate_bpm", [*range(32, 45, 3), *range(53, 99, 3), *range(110, 190, 15)])
def test_a_plain_sinus_rhythm_has_nothing_but_its_rate(rate_bpm, duration_s):
    result = ecgedge.analyze(ecg(duration_s, heart_rate_bpm=rate_bpm)[0], 512)
    assert {each.label for each in result.episodes} <= {"bradycardia", "tachycardia"}
    assert result.rhythm == ("normal" if 50 < rate_bpm < 100 else "other")
    assert result.summary.beats["S"] == 0


def test_an_episode_of_af_comes_though_no_beat_follows_it():
    signal_mv = np.concatenate((amid_sinus(45, 0)[: 95 * RATE_HZ], np.full(20 * RATE_HZ, np.nan)))
    episodes = [each for each in ecgedge.Stream(RATE_HZ).push(signal_mv) if isinstance(each, ecgedge.Episode)]
    assert [each.end for each in episodes if each.label == "af"] == [pytest.approx(95, abs=1.5)]
    assert streamed(signal_mv, RATE_HZ, [77, 3000]) == ecgedge.analyze(signal_mv, RATE_HZ).events
