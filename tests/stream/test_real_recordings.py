"""The shipped bundle on real recordings. These need ECGEDGE_TEST_DATA."""

from itertools import pairwise

import numpy as np
import pytest
from helpers import streamed

import ecgedge
from ecgedge.data.annotations import annotated
from ecgedge.data.record import Record


@pytest.mark.parametrize("name", ["sinus_1", "sinus_2", "sinus_3", "symptoms"])
@pytest.mark.parametrize("backend", ["litert", "onnx"])
def test_a_watchs_sinus_rhythm_is_normal(real, cli, name, backend):
    lines = cli(
        "stream", real / "wearables" / "real" / f"apple_en_comma_{name}.csv", "--json", "--backend", backend
    ).lines
    assert lines[0]["device_verdict"] == "Sinus Rhythm"
    assert lines[-1]["rhythm"] == "normal"
    assert lines[-1]["flagged"] == {}


def test_the_heart_rate_is_the_watchs(real):
    (recording,) = ecgedge.read(real / "wearables" / "real" / "apple_fhir_1.json")
    assert ecgedge.analyze(recording.signal, recording.rate_hz).heart_rate_bpm == pytest.approx(108, abs=1)


def test_chunking_changes_nothing_on_a_noisy_holter_record(real):
    (recording,) = ecgedge.read(real / "data" / "mitdb" / "203")
    assert streamed(recording.signal, 360, [360, 77]) == ecgedge.analyze(recording.signal, 360).events


@pytest.fixture(scope="module")
def record_201(real):
    """Its reference annotations, and what the stream finds. No model was trained on it."""
    (recording,) = ecgedge.read(real / "data" / "mitdb" / "201")
    record = annotated(Record("201", recording.signal[None], 360), real / "data" / "mitdb" / "201.atr")
    return record, ecgedge.analyze(recording.signal, 360).episodes


def test_paroxysmal_af_is_timed(record_201):
    """The manual says that an episode under 45 s can be missed. One that is reported must be real."""
    record, episodes = record_201
    reference_s = record.episodes_s["af"]
    found_s = np.array([(each.start, each.end) for each in episodes if each.label == "af"]).reshape(-1, 2)
    matches = np.abs(found_s[:, None] - reference_s).max(axis=2) <= 12
    long = np.diff(reference_s)[:, 0] >= 45
    assert long.sum() == 2
    assert found_s[~matches.any(axis=1)].tolist() == [], "false or mistimed"
    assert reference_s[long & ~matches.any(axis=0)].tolist() == [], "missed"


def test_pauses_are_timed(record_201):
    record, episodes = record_201
    reference_s = [pair for pair in pairwise(record.beat_times_s) if pair[1] - pair[0] >= 3]
    assert len(reference_s) == 2
    np.testing.assert_allclose(
        [(each.start, each.end) for each in episodes if each.label == "pause"], reference_s, atol=0.15
    )
