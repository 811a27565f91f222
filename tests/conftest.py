import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import wfdb
from hypothesis import settings

from ecgedge.cli import main
from ecgedge.data.synthetic import synthetic_ecg

# The tests already run on all cores.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"skipped under --no-skips: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def real():
    """A folder with `data/` (the PhysioNet sets) and `wearables/` (device exports and expected.csv)."""
    folder = os.environ.get("ECGEDGE_TEST_DATA")
    if not folder:
        pytest.skip("ECGEDGE_TEST_DATA is not set")
    return Path(folder)


def write_record(folder, name, record):
    signal = record.leads_mv.T.astype(float)
    wfdb.wrsamp(name, record.rate_hz, ["mV"], ["I"], signal, fmt=["16"], write_dir=str(folder))


@pytest.fixture(scope="session")
def corpora(tmp_path_factory):
    """Small synthetic data sets in the official layouts."""
    folder = tmp_path_factory.mktemp("data")
    (mitdb := folder / "mitdb").mkdir()
    for name in (100, 101, 106, 108, 114):
        ectopics = dict.fromkeys(range(5, 999, 10), "V") | dict.fromkeys(range(10, 999, 10), "S")
        record = synthetic_ecg(360, 360, heart_rate_bpm=name - 40, ectopics=ectopics, seed=name)
        write_record(mitdb, str(name), record)
        samples = np.rint(record.beat_times_s * 360).astype(int)
        wfdb.wrann(str(name), "atr", samples, record.beat_labels.tolist(), write_dir=str(mitdb))
    (cinc := folder / "cinc2017" / "A00").mkdir(parents=True)
    codes = {f"A{number:05}": "NAO"[number % 3] for number in range(1, 121)}
    for seed, (name, code) in enumerate(codes.items()):
        write_record(
            cinc, name, synthetic_ecg(12, 300, heart_rate_bpm=140 if code == "O" else 75, af=code == "A", seed=seed)
        )
    (cinc.parent / "REFERENCE-v3.csv").write_text("".join(f"A00/{name},{code}\n" for name, code in codes.items()))
    return folder


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(monkeypatch, capfd):
    def run(*arguments):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["ecgedge", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code or 0, *capfd.readouterr())

    return run
