"""The shipped bundle on real recordings. These need ECGEDGE_TEST_DATA."""

import csv
import re

import numpy as np
import pytest
from helpers import ROOT, streamed

import ecgedge


def test_every_device_file_has_its_expected_values(real):
    with (real / "wearables" / "expected.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) > 40
    for row in rows:
        options = {"rate_hz": 130, "unit": "uV"} if not row["rate_hz"] else {} if row["first_uv"] else {"gain": 400}
        recording = ecgedge.read(real / "wearables" / row["file"], **options)[int(row["recording"])]
        signal_uv = 1000 * recording.signal
        assert recording.rate_hz == pytest.approx(float(row["rate_hz"] or 130), rel=1e-3), row
        assert int(row["samples"]) in (len(signal_uv), np.isfinite(signal_uv).sum()), row
        assert (recording.device_verdict or "") == row["device_verdict"], row
        if row["first_uv"]:
            expected_uv = [float(row[key]) for key in ("first_uv", "min_uv", "max_uv")]
            assert [signal_uv[0], np.nanmin(signal_uv), np.nanmax(signal_uv)] == pytest.approx(expected_uv, abs=0.01), (
                row
            )
        assert (
            ecgedge.analyze(recording.signal, recording.rate_hz).rhythm != "unreadable" or "artefact" in row["note"]
        ), row


def test_exports_without_a_recording_say_so(real, cli):
    outcomes = [cli("stream", path) for path in (real / "wearables" / "made" / "no_recording").iterdir()]
    assert {(outcome.status, "no ECG recordings" in outcome.err) for outcome in outcomes} == {(2, True)}


@pytest.mark.parametrize("name", ["sinus_1", "sinus_2", "sinus_3", "symptoms"])
@pytest.mark.parametrize("backend", ["litert", "onnx"])
def test_a_watchs_sinus_rhythm_is_normal(real, cli, name, backend):
    lines = cli(
        "stream", real / "wearables" / "real" / f"apple_en_comma_{name}.csv", "--json", "--backend", backend
    ).lines
    assert (lines[0]["device_verdict"], lines[-1]["rhythm"]) == ("Sinus Rhythm", "normal")


def test_the_heart_rate_is_the_watchs(real):
    (recording,) = ecgedge.read(real / "wearables" / "real" / "apple_fhir_1.json")
    assert ecgedge.analyze(recording.signal, recording.rate_hz).heart_rate_bpm == pytest.approx(108, abs=1)


def test_chunking_changes_nothing_on_a_noisy_holter_record(real):
    (recording,) = ecgedge.read(real / "data" / "mitdb" / "203")
    assert streamed(recording.signal, 360, [360, 77]) == ecgedge.analyze(recording.signal, 360).events


def test_paroxysmal_af_and_pauses_are_timed(real):
    """The times are the reference annotations of MIT-BIH 201, which no model was trained on."""
    (recording,) = ecgedge.read(real / "data" / "mitdb" / "201")
    episodes = ecgedge.analyze(recording.signal, 360).episodes
    af_s = [(episode.start, episode.end) for episode in episodes if episode.label == "af"]
    np.testing.assert_allclose(af_s, [(0, 378), (477, 514), (1597, 1787)], atol=10)
    assert [round(episode.start) for episode in episodes if episode.label == "pause"] == [378, 1787]


def test_the_shipped_bundle_meets_its_targets(real, cli):
    (scores,) = cli("evaluate", "--data", real / "data", "--json").lines
    ds2 = scores["beats"]["mitdb"]
    assert len(ds2["records"]) == 22
    assert min(ds2["sensitivity"], ds2["precision"]) >= 0.998
    assert ds2["classes"]["V"]["f1"] >= 0.90
    assert scores["rhythm"]["cinc2017"]["score"] >= 0.83


def test_the_shipped_recipe_learns_from_the_real_corpora(real, cli, tmp_path):
    brief = re.sub(r"(epochs|copies) = \d+", r"\1 = 2", (ROOT / "export" / "ecgedge.toml").read_text())
    (tmp_path / "brief.toml").write_text(brief)
    outcome = cli("train", tmp_path / "brief.toml", "--data", real / "data", "--out", tmp_path / "bundle", "--json")
    scores = {name: rows[-1]["score"] for name, rows in outcome.lines[0]["models"].items()}
    assert scores["detector"] > 0.99
    assert min(scores.values()) > 0.7
