"""How the terminal, the saved files, the reports and `batch` show an emergency, and noise."""

import io
import re
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import wfdb
from helpers import EXAMPLE, ecg, standstill, ventricular
from rich.console import Console

import ecgedge
from ecgedge.cli import monitor
from ecgedge.cli.displays import EventLines
from ecgedge.wording import facts_of

PLAIN = "--rate", 250, "--unit", "mV"
HELP = "if you feel faint or unwell, get medical help now"


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "in").mkdir()
    sinus_mv, knots_s = ecg(20, 250)[0], np.arange(0, 41, 0.025)
    noise_mv = np.interp(np.arange(40 * 250) / 250, knots_s, np.random.default_rng(0).normal(0, 0.6, len(knots_s)))
    np.save(folder / "a_vt.npy", np.concatenate((sinus_mv, ventricular(20, 250))))
    np.save(folder / "b_noisy.npy", np.concatenate((sinus_mv, noise_mv + ecg(40, 250)[0])))
    np.save(folder / "c_running.npy", ecg(30, 250, heart_rate_bpm=169)[0])
    np.save(folder / "d_standstill.npy", standstill(30, 250))
    return folder


@pytest.mark.parametrize(
    ("name", "patterns"),
    [
        ("a_vt", [r"Other rhythm: a fast ventricular", f"Attention +Urgent: {HELP}", r"From 0:(19|20), a fast"]),
        ("b_noisy", [r"Normal in the 3\d% that could be read", r"Noise +1: ", "in noise and not classified"]),
        ("c_running", ["Attention +Major", "A fast sinus rate is expected in exercise"]),
        ("d_standstill", [r"no heartbeat seen for 30 s", "Attention +Urgent", r"Pauses +1: 30.0 s"]),
    ],
)
def test_the_terminal(cli, folder, name, patterns):
    printed = cli("stream", folder / f"{name}.npy", *PLAIN).out
    for pattern in patterns:
        assert re.search(pattern, printed), printed


def test_ectopic_beats_in_an_unreadable_stretch_are_not_listed():
    windows = [
        ecgedge.Window(end - 30, end, "unreadable" if 100 < end < 200 else "normal", {}, 60)
        for end in range(30, 300, 5)
    ]
    beats = [ecgedge.Beat(time_s, "V", 1, None) for time_s in (50, 140, 250)]
    summary = ecgedge.Summary(300, "normal", 60, {"V": 3, "Q": 0}, 0, 1, min_heart_rate_bpm=60, max_heart_rate_bpm=60)
    rows = facts_of(ecgedge.read(EXAMPLE)[0], [*windows, *beats], summary)
    assert rows["Ectopic beats"] == ["2 ventricular (V) at 0:50, 4:10"]


def test_the_live_views_show_an_alert_before_the_stream_ends(folder, monkeypatch, capsys):
    screen = io.StringIO()
    monkeypatch.setattr(monitor, "console", lambda: Console(file=screen, force_terminal=True, width=150))
    stream, signal_mv = ecgedge.Stream(250), np.load(folder / "a_vt.npy")[: 32 * 250]
    with monitor.Monitor(EventLines(Mock()), 250) as view:
        for block_mv in np.split(signal_mv, 32):
            view.show(stream.push(block_mv), block_mv)
        assert re.search(f"URGENT.*VT or VF.*{HELP}", screen.getvalue())
        assert re.search(f"ALERT vt_vf: .*{HELP}", capsys.readouterr().out + screen.getvalue())


def test_saved_files(cli, folder, tmp_path):
    for name, kind in ("a_vt", "csv"), ("a_vt", "ann"), ("b_noisy", "ann"):
        lines = cli("stream", folder / f"{name}.npy", *PLAIN, "--json", "--out", tmp_path / f"{name}.{kind}").lines
    assert (lines[0]["schema"], lines[-1]["attention"]) == (2, "none")
    assert [line.keys() for line in lines if line["type"] == "noise"] == [{"type", "start", "end"}]
    assert pd.read_csv(tmp_path / "a_vt.csv").query("type == 'alert'")["label"].tolist() == ["vt_vf"]
    assert "(VT" in wfdb.read_annotations(tmp_path / "a_vt.ann").aux_note
    notes = wfdb.read_annotations(tmp_path / "b_noisy.ann")
    assert "Q" in notes.symbol
    assert notes.subtype[np.array(notes.symbol) == "~"].tolist() == [1, 0]


def test_reports(cli, folder, tmp_path):
    assert cli("report", folder, *PLAIN, "--out", tmp_path / "all.html").status == 0
    page = (tmp_path / "all.html").read_text("utf-8")
    for words in (HELP, "Urgent <strong>2</strong>", ">VT or VF<", ">noise<", "that could be read"):
        assert words in page
    assert cli("report", folder / "d_standstill.npy", *PLAIN, "--out", tmp_path / "one.svg").status == 0
    assert HELP in (tmp_path / "one.svg").read_text("utf-8")


def test_batch(cli, folder, tmp_path):
    outcome = cli("batch", folder, *PLAIN, "--workers", 1, "--out", tmp_path / "out")
    assert "Attention: 2 urgent, 1 major, 1 none" in outcome.out
    assert pd.read_csv(tmp_path / "out" / "summary.csv")["attention"].tolist() == ["urgent", "none", "major", "urgent"]
