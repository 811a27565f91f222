"""Real exports of watches and straps."""

import csv

import numpy as np
import pytest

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
    paths = list((real / "wearables" / "made" / "no_recording").iterdir())
    assert paths
    for path in paths:
        outcome = cli("stream", path)
        assert outcome.status == 2, path.name
        assert "no ECG recordings" in outcome.err, path.name
