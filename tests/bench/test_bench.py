"""`bench` on this computer, and the torch backend. The GPU's bench runs here on the CPU."""

import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT

import ecgedge
from ecgedge.bench import gpu
from ecgedge.bench.variants import runners_on, variants
from ecgedge.bundles.bundle import Bundle
from ecgedge.cli.costs import print_gpu
from ecgedge.runtime.timing import model_calls
from ecgedge.stream.spec import SHAPES
from ecgedge.train.loss import Teachers, label_loss
from ecgedge.train.network import Batch, Network
from ecgedge.train.recipe import read_recipe


def test_bench_reports_each_backend_and_variant(cli):
    (result,) = cli("bench", "--target", "cpu", "--seconds", 0, "--rate", 128, "--json").lines
    assert list(result["backends"]) == ["litert", "onnx", "torch"]
    assert [row["variant"] for row in result["models"][::3]] == ["float", "pruned", "int8"]
    assert [row["weight_bytes"] for row in result["models"][::3]] == sorted(
        {row["weight_bytes"] for row in result["models"]}
    )[::-1]
    for row in result["backends"].values():
        assert [row[f"{name}_ms"]["count"] for name in ("push", "window")] == [60, 10]
        assert 0 < row["beat_ms"]["p50"] <= row["beat_ms"]["p95"] <= row["beat_ms"]["p99"] <= row["beat_ms"]["worst"]
        assert row["beat_delay_ms"]["p50"] > 2600
        assert {"conditioning", "NeuroKit2 candidates", "detector", "trunk"} <= row["stages_ms_per_hour"].keys()
    printed = cli("bench", "--backend", "litert", "--seconds", 0, "--rate", 128).out
    for words in (result["hardware"]["processor"], "synthetic", "p99", "heartbeat to event"):
        assert words in printed


def test_the_float_graphs_agree_on_every_backend():
    graphs = variants(Bundle.open())["float"]
    litert, *others = (model_calls(graphs, runners_on(name, graphs), 5)() for name in ("litert", "onnx", "torch"))
    for other in others:
        for expected, found in zip(litert, other, strict=True):
            np.testing.assert_allclose(found[0], expected[0], atol=2e-3, rtol=1e-3)


def test_torch_gives_the_labels_of_litert(real):
    signal = ecgedge.read(real / "data" / "mitdb" / "223")[0].signal
    litert, found = (ecgedge.analyze(signal, 360, backend=name) for name in ("litert", "torch"))
    assert found.beat_times == pytest.approx(litert.beat_times)
    assert (found.beat_labels == litert.beat_labels).mean() >= 0.999
    assert (
        np.mean([one.rhythm == other.rhythm for one, other in zip(found.windows, litert.windows, strict=True)]) >= 0.999
    )


def test_the_gpu_bench_runs_with_only_torch_numpy_and_typer():
    script = """
import sys
from functools import partial
sys.modules.update(dict.fromkeys("ai_edge_litert msgspec neurokit2 onnx onnxruntime pandas scipy sklearn wfdb".split()))
from ecgedge.bench import gpu
from ecgedge.cli import main
gpu.bench = partial(gpu.bench, batches=(1, 4))
main()
"""
    command = [sys.executable, "-c", script, "bench", "--target", "cuda", "--device", "cpu", "--seconds", "0"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0
    assert done.stderr == ""
    assert "the CPU (torch)" in done.stdout


def test_the_gpu_bench_names_the_batch_from_which_it_always_wins(monkeypatch, capsys):
    times_s = iter([[1], [9], [2], [5], [9], [4], [6], [9], [7], [8], [9], [30]])  # fused, eager and CPU, by batch
    monkeypatch.setattr(gpu, "repeated", lambda *_: next(times_s))
    result = gpu.bench(None, "cpu", 0, (1, 2, 4, 8))
    assert result["beats_cpu_from_batch"] == 4
    assert result["batches"][-1]["signal_seconds_per_second"] == 5
    assert result["label_agreement"] >= 0.999
    print_gpu(result)
    assert "beats the CPU (litert) from a batch of 4" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["bench", "--target", "cuda", "--device", "cuda:99"], "Cannot use cuda:99"),
        (["bench", "--target", "cpu", "--max-ram", "1K"], "for a Cortex-M"),
        (["bench", "--backend", "tpu"], "no backend 'tpu'"),
        (["stream", "--backend", "torch", "--device", "cuda:99"], "Cannot use cuda:99"),
        (["stream", "--backend", "torch", "--device", "tpu"], "no device 'tpu'"),
        (["stream", "--device", "cuda"], "--backend torch"),
    ],
)
def test_a_missing_gpu_or_a_wrong_option_is_named(cli, arguments, words):
    file = [ROOT / "examples" / "synthetic_apple_watch.csv"] * (arguments[0] == "stream")
    outcome = cli(*arguments, *file)
    assert outcome.status == 2, outcome.err
    assert words in outcome.err
    assert outcome.out == ""


@pytest.mark.parametrize("name", ["classifier", "window"])
def test_a_training_step_keeps_to_the_networks_device(name):
    """torch's meta device refuses to mix with the CPU, as a GPU does."""
    shape, recipe = SHAPES[name], read_recipe(ROOT / "export" / "ecgedge.toml").models[name]
    network, teacher = (Network(shape, recipe, recipe.prune.keep).to("meta") for _ in range(2))
    signal = np.zeros((1, 1, 20 * 128, 1) if shape.pooled else (2, 1, shape.length, shape.channels), np.int8)
    batch = Batch(signal, np.zeros((2, 1, 1, shape.feature_count), np.int8), np.eye(len(shape.labels), dtype=bool)[:2])
    if shape.pooled:
        batch = batch._replace(owners=np.repeat([0, 1], 10), findings=np.zeros((2, len(recipe.findings)), np.float32))
    logits = network(batch)
    (label_loss(network, logits, batch) + Teachers([teacher], True).loss(network, logits, batch)).backward()
    assert {each.grad.device.type for each in network.parameters()} == {"meta"}
