"""What earlier releases stored, from the synthetic corpora of these tests.

format1.zip was written by 0.1.0, and format2.tar.xz by 0.3.0. In the latter, `on_format1` is a window model trained
on the former's bundle, and events.json has what 0.3.0 gave for each of the three bundles.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
from helpers import EXAMPLE, ecg, standstill, troubled, ventricular

import ecgedge
from ecgedge.bundles.bundle import Bundle
from ecgedge.bundles.layout import GRAPHS
from ecgedge.bundles.load import load_models
from ecgedge.files import read_arrays
from ecgedge.stream.beats.detector import scores_of

RELEASED = Path(__file__).parent.parent / "released"
BUNDLES = {"format1": "1/bundle", "bundle": "2/bundle", "on_format1": "2/on_format1"}


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(RELEASED / "format1.zip", tmp_path / "1")
    shutil.unpack_archive(RELEASED / "format2.tar.xz", tmp_path / "2")
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def close_to(value):
    """Processors round a network's output differently, by a step or two."""
    if isinstance(value, dict):
        return {key: close_to(each) for key, each in value.items()}
    return pytest.approx(value, abs=0.03) if isinstance(value, float) and 0 < value < 1 else value


def test_a_bundle_gives_the_beats_and_windows_that_the_first_release_gave(old):
    result = ecgedge.analyze(ecg(40, ectopics={11: "V", 24: "S"})[0], 512, model=old / "1" / "bundle")
    then = json.loads((old / "1" / "events.json").read_text())
    assert [(beat.t, beat.label) for beat in result.beats] == [(beat["t"], beat["label"]) for beat in then["beats"]]
    assert msgspec.to_builtins(result.windows) == [close_to(window) for window in then["windows"]]


@pytest.mark.parametrize("name", BUNDLES)
def test_a_bundle_gives_the_beats_and_probabilities_that_it_gave_and_is_left_as_it_was(old, name):
    """Where the sentinel sees only ECG, which is what those releases assumed."""

    def sees_ecg(signal, *carried):
        return [np.tile(np.array([99, 0, 0, 0, 0], np.int8), (1, 1, signal.shape[2] // 128, 1)), *carried]

    folder = old / BUNDLES[name]
    before, then = contents(folder), json.loads((old / "2" / "events.json").read_text())[name]
    models = load_models(folder)
    models = replace(models, graphs={**models.graphs, "sentinel": replace(models.graphs["sentinel"], run=sees_ecg)})
    result = ecgedge.analyze(troubled(128)[: 70 * 128], 128, model=models)
    for kind, events in ("beat", result.beats), ("gap", result.gaps), ("window", result.windows):
        # A window that holds a pause is now `other`.
        now = [{"type": kind, **msgspec.to_builtins(event), "rhythm": None} for event in events]
        assert now == [close_to(event | {"rhythm": None}) for event in then if event["type"] == kind]
    assert contents(folder) == before


@pytest.mark.parametrize("name", BUNDLES)
@pytest.mark.parametrize("backend", ["litert", "onnx", "c"])
def test_a_bundle_gets_the_shipped_sentinel(old, name, backend):
    signal_mv = np.concatenate((ecg(20)[0], ventricular(15), standstill(10)))
    result = ecgedge.analyze(signal_mv, 512, model=old / BUNDLES[name], backend=backend)
    assert [alert.label for alert in result.alerts] == ["vt_vf", "pause"]


@pytest.mark.parametrize("name", BUNDLES)
@pytest.mark.parametrize("backend", ["litert", "c"])
def test_a_bundle_gets_the_shipped_sequence_network(old, name, backend):
    signal_mv = np.concatenate((ecg(40)[0], ecg(40, af=True, heart_rate_bpm=110)[0], ecg(40)[0]))
    result = ecgedge.analyze(signal_mv, 512, model=old / BUNDLES[name], backend=backend)
    assert [(each.start, each.end) for each in result.episodes if each.label == "af"] == [
        pytest.approx((40, 80), abs=4)
    ]


@pytest.mark.parametrize("backend", ["litert", "onnx", "torch"])
def test_the_referee_of_format_1_changes_no_score(old, backend):
    referee, rng = load_models(old / "1" / "bundle", backend).graphs["referee"], np.random.default_rng(0)
    scores = np.arange(-63, 64)
    signal, features = (rng.integers(-127, 128, port.shape(len(scores)), np.int8) for port in referee.graph.inputs())
    features[:, 0, 0, 0] = 2 * scores
    np.testing.assert_array_equal(scores_of(referee, signal, features), scores)


@pytest.mark.parametrize("name", BUNDLES)
def test_a_bundle_exports_evaluates_and_runs_as_firmware(old, corpora, cli, name):
    folder = old / BUNDLES[name]
    for file_format in ("tflite", "onnx", "c"):
        outcome = cli("export", folder, "--format", file_format, "--out", old / file_format, "--json")
        assert outcome.status == 0, outcome.err
        assert tuple(outcome.lines[0]["models"]) == GRAPHS
    assert (old / "tflite" / "trunk.tflite").read_bytes() == (folder / "trunk.tflite").read_bytes()
    assert cli("evaluate", folder, "--data", corpora, "--json").lines[0]["beats"]["mitdb"]["f1"] > 0.95
    python, c = (ecgedge.analyze(ecg()[0], 512, model=folder, backend=backend) for backend in ("litert", "c"))
    assert c.beat_labels.tolist() == python.beat_labels.tolist()
    assert c.rhythm == python.rhythm


def test_the_float_weights_of_format_1_are_timed_and_explained(old, cli):
    folder = old / "1" / "bundle"
    (result,) = cli("bench", folder, "--backend", "litert", "--seconds", 0, "--rate", 128, "--json").lines
    assert [row["variant"] for row in result["models"]] == ["float", "pruned", "int8"]
    outcome = cli("explain", EXAMPLE, "--model", folder, "--out", old / "why.png")
    assert outcome.status == 0, outcome.err


@pytest.mark.parametrize("release", "12")
def test_float_weights_quantize_to_the_scores_that_they_had(old, corpora, cli, release):
    folder = old / release
    outcome = cli(
        "quantize", folder / "bundle", "--recipe", folder / "recipe.toml", "--data", corpora, "--out", old / "new"
    )
    assert outcome.status == 0, outcome.err
    before, after = (Bundle.open(each).manifest.models for each in (folder / "bundle", old / "new"))
    for name in ("detector", "classifier", "window"):
        assert after[name].measurements[-1].score == pytest.approx(before[name].measurements[-1].score, abs=0.02), name
    assert len(ecgedge.analyze(ecg()[0], 512, model=old / "new").beats) == len(ecg()[1])


def test_a_checkpoint_is_pruned_and_quantized(old, corpora, cli):
    for step, given, out in ("prune", old / "2" / "checkpoint", "narrow"), ("quantize", old / "narrow", "new"):
        outcome = cli(step, given, "--data", corpora, "--out", old / out)
        assert outcome.status == 0, outcome.err
    assert Bundle.open(old / "new").manifest.models["window"].measurements[-1].score > 0.8


@pytest.mark.parametrize(("release", "recipe", "model"), [("1", "recipe", "classifier"), ("2", "window", "window")])
def test_an_unfinished_run_resumes(old, corpora, cli, release, recipe, model):
    folder = old / release
    job = folder / "unfinished.checkpoint" / "job.json"
    job.write_text(job.read_text().replace('"DATA"', json.dumps(str(corpora.resolve()))))
    outcome = cli("train", folder / f"{recipe}.toml", "--data", corpora, "--out", folder / "unfinished")
    assert outcome.status == 0, outcome.err
    assert f"{model} float: resuming after epoch 3" in outcome.err
    assert Bundle.open(folder / "unfinished").manifest.models[model].measurements[-1].score > 0.8


def test_an_unfinished_study_ends_where_an_unbroken_one_did(old, cli):
    folder = old / "2"
    options = "--models", "tree,sigmoid-net", "--set", "sigmoid-net.epochs=5", "--columns", "RR,QRS", "--json"
    outcome = cli("compare", "angina", "--data", folder / "measurements.csv", "--out", folder / "studies", *options)
    assert "Training tree" not in outcome.err
    assert "sigmoid-net: resuming after epoch 3" in outcome.err
    resumed, unbroken = (Path(each, "weights.npz") for each in (outcome.lines[1]["folder"], folder / "study_model"))
    for name, array in read_arrays(unbroken).items():
        np.testing.assert_allclose(read_arrays(resumed)[name], array, atol=1e-5, err_msg=name)
    assert "angina" in ecgedge.analyze(ecg()[0], 512, model=folder / "study_model").findings


@pytest.mark.parametrize("name", BUNDLES)
def test_a_migration_does_not_hide_another_pipeline(old, name):
    path = old / BUNDLES[name] / "manifest.json"
    path.write_text(path.read_text().replace('"rate_hz": 128', '"rate_hz": 250'))
    with pytest.raises(ecgedge.InputError, match=r"pipeline\.rate_hz is 250"):
        ecgedge.Stream(512, model=path.parent)
