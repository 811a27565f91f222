"""The table of labels, and what is made from it."""

import re
import shutil
import subprocess
import sys

import numpy as np
import wfdb
from helpers import ROOT, ecg

from ecgedge import labels
from ecgedge.data import diagnoses

COUPLET = 'EpisodeLabel("couplet", "Couplet", _MINOR, "#123456", heading="Couplets", counted="couplet{s}", '
COUPLET += 'annotation="(COUP"),'


def test_a_new_episode_needs_only_its_entry_and_its_rule(tmp_path):
    package = shutil.copytree(ROOT / "ecgedge", tmp_path / "ecgedge")
    for file, old, new in (
        ("labels.py", "_EPISODES = (\n", f"_EPISODES = (\n    {COUPLET}\n"),
        ("stream/summary/episodes.py", "_VENTRICULAR = {", '_VENTRICULAR = {"couplet": _Pattern("NVV", 1), '),
    ):
        assert old in (package / file).read_text()
        (package / file).write_text((package / file).read_text().replace(old, new))
    np.save(tmp_path / "ecg.npy", ecg(ectopics={12: "V", 13: "V"})[0])

    def run(*arguments):
        command = [sys.executable, "-m", "ecgedge", *arguments, "ecg.npy", "--rate", "512", "--unit", "mV"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    printed = run("stream", "--out", "ecg.ann")
    assert "Other rhythm: 1 couplet, 2 ventricular beats" in printed
    assert re.search(r"Couplets +1: ", printed)
    assert "(COUP" in wfdb.read_annotations(tmp_path / "ecg.ann").aux_note
    run("report", "--out", "ecg.html")
    assert re.search(r"#123456[^>]*>couplet<", (tmp_path / "ecg.html").read_text())


def test_only_an_early_atrial_beat_stops_counting_in_a_spell():
    assert [labels.counted_as(code, in_spell=True) for code in "NSV"] == ["N", "N", "V"]
    assert [labels.counted_as(code, in_spell=False) for code in "NSV"] == ["N", "S", "V"]


def test_every_finding_that_the_data_can_teach_has_an_entry():
    assert {*diagnoses.FINDINGS, *diagnoses.LVEF_CLASSES, diagnoses.ECHO_LVH} == labels.FINDINGS.keys()


def test_the_manual_explains_every_beat_rhythm_and_episode():
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs" / "streaming.md").read_text("utf-8"), re.MULTILINE)
    assert {*labels.BEATS, *labels.RHYTHMS, *labels.EPISODES} <= set(re.findall(r"`(\w+)`", "".join(rows)))
