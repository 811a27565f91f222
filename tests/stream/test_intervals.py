import json
import subprocess
import sys

import numpy as np
import pytest
from helpers import EXAMPLE, ROOT, ecg, streamed, troubled

import ecgedge


def intervals(signal, rate_hz=512, **options):
    return ecgedge.analyze(signal, rate_hz, intervals=True, **options).summary.intervals


@pytest.mark.parametrize(("rate_hz", "gain"), [(130, 1), (300, -1), (511.4, 2), (2000, 1)])
def test_intervals_are_those_of_the_synthetic_waves(rate_hz, gain):
    """Two widths from their centres, P begins 204 ms before the R peak, the QRS spans 90 ms, and T ends at 350 ms."""
    found = intervals(gain * ecg(30, rate_hz)[0], rate_hz)
    expected = {"rr_ms": 833, "pr_ms": 160, "qrs_ms": 95, "qt_ms": 394, "qtc_ms": 432}
    assert found == pytest.approx(expected, abs=20)


def test_intervals_come_only_on_request_and_only_where_there_are_waves(cli):
    assert ecgedge.analyze(ecg()[0], 512).summary.intervals == {}
    assert intervals(ecg(af=True)[0])["pr_ms"] is None
    assert set(intervals(np.random.default_rng(0).normal(0, 0.3, 15000)).values()) == {None}
    assert "QTc" not in cli("stream", EXAMPLE).out
    assert "QTc" in cli("stream", EXAMPLE, "--intervals").out


def test_chunking_and_the_backend_change_no_interval():
    signal = np.concatenate((troubled(250), ecg(200, 250)[0]))
    whole = intervals(signal, 250)
    assert streamed(signal, 250, [7, 900, 40], intervals=True)[-1].intervals == whole
    assert intervals(signal, 250, backend="c") == pytest.approx(whole, abs=8)


def test_intervals_agree_with_ludb(real):
    command = [sys.executable, ROOT / "benchmarks" / "intervals.py", real / "data" / "ludb", "--no-peer"]
    scores = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    for name in ("pr_ms", "qrs_ms", "qt_ms"):
        assert scores[name]["mean_absolute_ms"] < 20
        assert scores[name]["measured"] > 0.75 * scores[name]["marked"]
