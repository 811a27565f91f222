"""Every cluster here is started by the test itself, on loopback."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
import zipfile

import dask
import numpy as np
import pandas as pd
import psutil
import pytest
import wfdb
from distributed import Client
from helpers import EXAMPLE, ecg

import ecgedge
from ecgedge.batch import cluster
from ecgedge.batch.work import Finished, Input
from ecgedge.bundles.layout import SHIPPED

COUNT = 640


def watch_files(folder, count):
    """Each is cut a little shorter than the one before, so that no two have the same rows."""
    folder.mkdir(parents=True)
    lines = EXAMPLE.read_text(encoding="utf-8").splitlines(keepends=True)
    for number in range(count):
        (folder / f"ecg_{number}.csv").write_text("".join(lines[: len(lines) - 3 * number]), encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return watch_files(tmp_path_factory.mktemp("cohort") / "in", COUNT)


@pytest.fixture
def start():
    processes = []

    def run(*arguments):
        command = [sys.executable, "-m", *map(str, arguments)]
        processes.append(psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
        return processes[-1]

    yield run
    for process in processes:
        process.poll() is None and process.kill()
        process.wait()


def until(condition):
    deadline_s = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.01)


def results(out):
    """Every beat that the summary counts is there once."""
    summary, beats = pd.read_csv(out / "summary.csv"), pd.read_parquet(out / "beats")
    counted = summary.dropna(subset="beats").set_index(["file", "recording"])["beats"]
    assert beats.groupby(["file", "recording"]).size().to_dict() == counted.to_dict()
    assert (
        not beats.duplicated(["file", "recording", "t"]).any() and not summary.duplicated(["file", "recording"]).any()
    )
    return summary, beats


def test_a_mixed_cohort_and_its_reruns(cli, tmp_path):
    folder, out = watch_files(tmp_path / "Roe" / "apple", 3).parent, tmp_path / "Roe" / "results"
    (folder / "=1+1.csv").write_text(
        "ecg_mV,time_s\n" + "".join(f"{v:.3f},{n / 250}\n" for n, v in enumerate(ecg(20, 250)[0]))
    )
    (folder / "broken_Roe_19610203_20260301093000.csv").write_text("no samples here")
    with zipfile.ZipFile(folder / "export.zip", "w") as archive:
        archive.write(EXAMPLE, "apple_health_export/electrocardiograms/ecg_1.csv")
        archive.writestr("apple_health_export/electrocardiograms/ecg_2.csv", "cut off")

    def holter(**options):
        wfdb.wrsamp("h", 250, ["mV"], ["I"], ecg(40, 250, **options)[0][:, None], fmt=["16"], write_dir=str(folder))

    def run(*options):
        outcome = cli("batch", folder, "--out", out, "--workers", 1, "--json", *options)
        assert outcome.status == 2, outcome.err
        assert outcome.lines[0]["failed"] == 2
        assert "_20260301093000.csv" in outcome.err
        return outcome.lines[0]["skipped"]

    holter()
    assert run() == 0
    summary = pd.read_csv(out / "summary.csv")
    assert summary["file"].tolist()[:2] == ["'=1+1.csv", "apple/ecg_0.csv"]
    failed = summary.dropna(subset="error")
    assert failed["file"].str[:6].tolist() == ["wearer", "export"]
    assert failed["recording"].tolist() == [0, 1]
    assert not re.search("Roe|1961", (out / "summary.csv").read_text())
    (recording,) = ecgedge.read(EXAMPLE)
    result, beats = ecgedge.analyze(recording.signal, recording.rate_hz), pd.read_parquet(out / "beats")
    assert beats[beats["file"] == "export.zip"]["t"].tolist() == result.beat_times.tolist()
    assert summary.loc[1, ["rhythm", "heart_rate_bpm", "beats_V"]].tolist() == ["other", result.heart_rate_bpm, 1]

    (folder / "=1+1.csv").unlink()
    holter(af=True)
    assert run() == 4
    summary, _ = results(out)
    assert len(summary) == 7
    assert summary["rhythm"].iloc[-1] == "af"

    other = shutil.copytree(SHIPPED, tmp_path / "bundle")
    assert run("--model", other) == 5
    (other / "manifest.json").write_text((other / "manifest.json").read_text().replace('"seed": 0', '"seed": 1'))
    assert run("--model", other) == 0
    assert len(results(out)[0]) == 7


def test_nothing_of_the_users_is_replaced(cli, cohort, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    assert "already holds summary.csv" in cli("batch", cohort, "--out", tmp_path).err
    assert cli("batch", EXAMPLE, "--out", tmp_path / "out").status == 0
    before = (tmp_path / "out" / "summary.csv").read_text()
    assert "other files" in cli("batch", cohort, "--out", tmp_path / "out").err
    assert "No Dask scheduler" in cli("batch", EXAMPLE, "--out", tmp_path / "new", "--scheduler", "nonsense://").err
    assert "no unit" in cli("batch", EXAMPLE, "--out", tmp_path / "out", "--unit", "cm").err
    assert (tmp_path / "summary.csv").read_text() == "mine"
    assert (tmp_path / "out" / "summary.csv").read_text() == before


def parts(out):
    return len(list(out.glob("beats/part-*")))


def test_a_local_cluster_listens_on_loopback_and_dies_with_its_client(cli, cohort, start, tmp_path):
    client = start("ecgedge", "batch", cohort, "--out", tmp_path, "--workers", 2)
    until(lambda: parts(tmp_path))
    client.suspend()
    family = [client, *client.children(recursive=True)]
    listening = [each.laddr.ip for one in family for each in one.net_connections() if each.status == psutil.CONN_LISTEN]
    assert len(listening) >= 3
    assert set(listening) == {"127.0.0.1"}
    assert "Another batch" in cli("batch", cohort, "--out", tmp_path).err
    client.kill()
    until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in family))


def test_killing_a_worker_and_then_the_client_loses_and_repeats_nothing(cohort, start, tmp_path):
    local, about = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"), tmp_path / "s.json"
    start("distributed.cli.dask_scheduler", *local, "--port", 0, "--scheduler-file", about)
    until(lambda: about.exists() and about.read_text().rstrip().endswith("}"))
    address, out = json.loads(about.read_text())["address"], tmp_path / "out"
    workers = [start("distributed.cli.dask_worker", address, *local, "--nthreads", 1, "--no-nanny") for _ in range(2)]
    with Client(address) as watcher:
        watcher.wait_for_workers(2, timeout=120)
    command = "ecgedge", "batch", cohort, "--out", out, "--scheduler", address, "--json"

    client = start(*command)
    until(lambda: parts(out) >= 2)
    workers[0].kill()
    seen = parts(out)
    until(lambda: parts(out) >= seen + 8)
    client.kill()
    client.wait()
    kept = {path: path.stat().st_mtime_ns for path in out.glob("beats/part-*")}
    assert not (out / "summary.csv").exists()

    again = start(*command)
    counts = json.loads(again.communicate()[0])
    assert again.returncode == 0
    assert counts["recordings"] == COUNT
    assert 0 < counts["skipped"] < COUNT
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    summary, _ = results(out)
    assert summary["file"].tolist() == [f"ecg_{number}.csv" for number in range(COUNT)]
    assert (np.diff(summary["duration_s"]) < 0).all()


def deadly(files, options):
    if any(file.name == "deadly" for file in files):
        os._exit(1)
    return Finished(b"part", [])


def test_a_file_that_kills_workers_gets_an_error_and_spares_its_chunk(monkeypatch):
    monkeypatch.setattr(cluster, "analyse", deadly)
    files = [Input(None, name, "", 0) for name in ("deadly", "harmless")]
    with dask.config.set({"distributed.scheduler.allowed-failures": 0}), cluster.connected(None, 1) as client:
        found = {chunk[0].name: finished for chunk, finished in cluster.finished(client, [files], None)}
    assert found["harmless"].part == b"part"
    assert "worker died" in found["deadly"].failed[0].rows[0]["error"]
