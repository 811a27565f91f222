"""What earlier releases stored. format1.zip was written by 0.1.0, from the synthetic corpora of these tests."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest
from helpers import ecg

import ecgedge
from ecgedge.runtime.bundle import Bundle


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "released" / "format1.zip", tmp_path)
    return tmp_path


def test_a_bundle_gives_the_beats_and_windows_that_it_gave(old):
    result = ecgedge.analyze(ecg(40, ectopics={11: "V", 24: "S"})[0], 512, model=old / "bundle")
    then = json.loads((old / "events.json").read_text())
    now = msgspec.to_builtins({"beats": result.beats, "windows": result.windows})
    assert [(beat["t"], beat["label"]) for beat in now["beats"]] == [
        (beat["t"], beat["label"]) for beat in then["beats"]
    ]
    for window, before in zip(now["windows"], then["windows"], strict=True):
        assert window == before | {"probabilities": pytest.approx(before["probabilities"], abs=0.03)}
    assert result.findings == {}


def test_a_bundle_exports_and_evaluates(old, corpora, cli):
    (manifest,) = cli("export", old / "bundle", "--format", "tflite", "--out", old / "out", "--json").lines
    assert list(manifest["models"]) == ["detector", "classifier", "trunk", "head"]
    assert (old / "out" / "head.tflite").read_bytes() == (old / "bundle" / "head.tflite").read_bytes()
    assert cli("evaluate", old / "bundle", "--data", corpora, "--json").lines[0]["beats"]["mitdb"]["f1"] > 0.95


def test_float_weights_quantize_to_the_scores_that_they_had(old, corpora, cli):
    outcome = cli("quantize", old / "bundle", "--recipe", old / "recipe.toml", "--data", corpora, "--out", old / "new")
    assert outcome.status == 0
    before, after = (Bundle.open(old / name).manifest.models for name in ("bundle", "new"))
    assert list(after) == list(before)
    for name in before:
        assert after[name].measurements[-1].score == pytest.approx(before[name].measurements[-1].score, abs=0.02)


def test_an_unfinished_run_resumes(old, corpora, cli):
    job = old / "unfinished.checkpoint" / "job.json"
    job.write_text(job.read_text().replace('"DATA"', json.dumps(str(corpora.resolve()))))
    outcome = cli("train", old / "recipe.toml", "--data", corpora, "--out", old / "unfinished")
    assert (outcome.status, "classifier float: resuming after epoch 3" in outcome.err) == (0, True)
    assert Bundle.open(old / "unfinished").manifest.models["classifier"].measurements[-1].score > 0.8
