"""The whole way from a recipe to a bundle, on a small synthetic corpus in the official layouts."""

import msgspec
import numpy as np
import pytest
import torch
from helpers import EXAMPLE, ROOT, ecg, same_beats
from rich.progress import Progress

import ecgedge
from ecgedge.bundles.bundle import Bundle
from ecgedge.bundles.layout import SHIPPED
from ecgedge.files import read_arrays
from ecgedge.stream.spec import SHAPES
from ecgedge.train import run
from ecgedge.train.loop import Loop
from ecgedge.train.network import Batch, Network
from ecgedge.train.prune import keep_channels
from ecgedge.train.quantize import calibrate, fold
from ecgedge.train.recipe import ModelRecipe, read_recipe

MODEL = """
[{name}]
data = ["{corpus}"]
copies = 2
batch_size = {batch_size}
dropout = 0.1
convolutions = [
    {{ kernel = {first}, stride = 8, channels = 12 }},
    {{ kernel = {second}, stride = {stride}, channels = 16 }},
]
dense = [16]
train = {{ epochs = 6, learning_rate = 0.02 }}
prune = {{ keep = [6, 8, 8], epochs = 4, learning_rate = 0.01, teachers = 2 }}
quantize = {{ epochs = 2, learning_rate = 0.0001 }}
"""
DETECTOR = MODEL.format(name="detector", corpus="mitdb", batch_size=32, first=16, second=23, stride=1)
RECIPE = (
    DETECTOR
    + MODEL.format(name="classifier", corpus="mitdb", batch_size=32, first=16, second=11, stride=1)
    + MODEL.format(name="window", corpus="cinc2017", batch_size=8, first=16, second=24, stride=16)
)


@pytest.fixture(scope="module")
def data(corpora):
    (corpora / "recipe.toml").write_text(RECIPE)
    (corpora / "detector.toml").write_text(DETECTOR)
    return corpora


def train(data, out, recipe="recipe.toml"):
    return run.run(run.train_job(data / recipe, None, "int8"), data, out, Progress(disable=True))


@pytest.fixture(scope="module")
def bundle(data, tmp_path_factory):
    return train(data, tmp_path_factory.mktemp("trained") / "bundle")


def same_arrays(first, second):
    first, second = read_arrays(first), read_arrays(second)
    return first.keys() == second.keys() and all(np.array_equal(first[key], second[key]) for key in first)


def test_training_learns_and_pruning_shrinks(bundle):
    for entry in map(bundle.manifest.models.get, ("detector", "classifier", "window")):
        wide, pruned, _, int8 = entry.measurements
        assert [row.stage for row in entry.measurements] == ["float", "pruned", "scratch", "int8"]
        assert int8.score > 0.8
        assert pruned.macs_per_signal_second <= wide.macs_per_signal_second / 2
        assert int8.weight_bytes < pruned.weight_bytes / 3
    assert [path.name for path in bundle.folder.parent.iterdir()] == ["bundle"]


def test_a_users_bundle_streams_exports_and_evaluates(bundle, data, cli, tmp_path):
    signal, true_s = ecg()
    assert same_beats(ecgedge.analyze(signal, 512, model=bundle.folder).beat_times, true_s)
    assert cli("export", bundle.folder, "--format", "onnx", "--out", tmp_path / "out").status == 0
    assert (tmp_path / "out" / "head.onnx").read_bytes() != (SHIPPED / "head.onnx").read_bytes()
    (scores,) = cli("evaluate", bundle.folder, "--data", data, "--json").lines
    assert list(scores["beats"]["mitdb"]["records"]) == ["100"]
    assert scores["beats"]["mitdb"]["sensitivity"] > 0.95


def test_an_interrupted_run_resumes_to_the_same_weights(bundle, data, tmp_path, monkeypatch):
    epochs, original = [], Loop._epoch

    def interrupted_now_and_then(self, network, optimizer, losses, epoch):
        epochs.append((self.title, epoch))
        if epochs[-1] in (("detector pruned", 2), ("window float", 3)) and epochs.count(epochs[-1]) == 1:
            raise KeyboardInterrupt
        return original(self, network, optimizer, losses, epoch)

    monkeypatch.setattr(Loop, "_epoch", interrupted_now_and_then)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            train(data, tmp_path / "out")
        assert not (tmp_path / "out").exists()
    with pytest.raises(ecgedge.InputError, match="another recipe"):
        train(data, tmp_path / "out", "detector.toml")
    train(data, tmp_path / "out")
    assert len(epochs) == len(set(epochs)) + 2
    for name in bundle.graphs():
        assert same_arrays(tmp_path / "out" / f"{name}.int8.npz", bundle.folder / f"{name}.int8.npz")


def test_prune_and_quantize_alone_equal_train(bundle, data, cli, tmp_path):
    wide, narrow, out = tmp_path / "wide", tmp_path / "narrow", tmp_path / "out"
    assert cli("train", data / "detector.toml", "--data", data, "--out", wide, "--until", "float").status == 0
    assert "ecgedge quantize" in cli("stream", EXAMPLE, "--model", wide).err
    assert cli("prune", wide, "--data", data, "--out", narrow).status == 0
    outcome = cli("quantize", narrow, "--data", data, "--out", out)
    for word in ("float", "pruned", "scratch", "int8", "MACs", "Latency"):
        assert word in outcome.out
    assert same_arrays(out / "detector.int8.npz", bundle.folder / "detector.int8.npz")
    assert same_arrays(out / "trunk.int8.npz", SHIPPED / "trunk.int8.npz")
    assert cli("stream", EXAMPLE, "--model", out).status == 0
    assert "already quantized" in cli("quantize", out, "--data", data, "--out", tmp_path / "again").err


def test_fine_tuning_repairs_a_costly_quantization(bundle, data, tmp_path, monkeypatch):
    def ruinous(network, batches):
        quantized = calibrate(network, batches)
        quantized.blocks[-1].weight.data *= 0.01
        return quantized

    monkeypatch.setattr("ecgedge.train.stages.calibrate", ruinous)
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(RECIPE.replace("epochs = 2, learning_rate = 0.0001", "epochs = 25, learning_rate = 0.01"))
    redone = run.run(run.quantize_job(bundle.folder, recipe), data, tmp_path / "out", Progress(disable=True))
    assert min(redone.manifest.models[name].measurements[-1].score for name in read_recipe(recipe).models) > 0.8


@pytest.mark.parametrize("name", SHAPES)
def test_cutting_dead_channels_and_folding_change_nothing(name):
    torch.manual_seed(0)
    rng, shape = np.random.default_rng(0), SHAPES[name]
    recipe = read_recipe(ROOT / "export" / "ecgedge.toml").models[name]
    network = Network(shape, recipe, recipe.widths).eval()
    kept = [np.sort(rng.permutation(width)[: width // 2]) for width in recipe.widths]
    with torch.no_grad():
        for block, channels in zip(network.blocks, kept, strict=False):
            block.norm.weight.zero_()[channels] = 2
            block.norm.bias[channels] = torch.rand(len(channels))
        signal = rng.integers(-99, 99, (1, 1, 20 * 128, 1) if shape.pooled else (2, 1, shape.length, shape.channels))
        owners = np.repeat([-1, 0, -1, 1], [3, 7, 3, 7]) if shape.pooled else None
        batch = Batch(signal, rng.integers(0, 99, (2, 1, 1, shape.feature_count)), None, owners)
        torch.testing.assert_close(fold(keep_channels(network, kept))(batch), network(batch), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("epochs = 6", "epoch = 6", "unknown field `epoch`"),
        ("[window]", "[windows]", "unknown field `windows`"),
        ("copies = 2", "copies = 0", "copies"),
        ("copies = 2", "copies = ", "line"),
        ('"mitdb"', '"cpsc2021"', "cpsc2021"),
        ("[6, 8, 8]", "[6, 8]", "needs 3 numbers"),
        ("[6, 8, 8]", "[60, 8, 8]", "more channels"),
        ("kernel = 23", "kernel = 20", "down to 1"),
        ("stride = 16", "stride = 8", "multiply to 128"),
        ("dense = [16]", "class_weights = { X = 2 }\ndense = [16]", "'X'"),
        ("dense = [16]", "findings = ['lvh']\ndense = [16]", "only the window model"),
        ("dense = [16]", "context = [{ kernel = 3, dilation = 1, channels = 8 }]", "only the sequence model"),
        ("dense = [16]", "fine_tune = true", "Remove convolutions"),
        ('"cinc2017"', '"mine.csv"', "Cannot read"),
        ('"cinc2017"', '"svdb"', "has no WFDB records"),
    ],
)
def test_a_mistake_in_a_recipe_is_named_before_any_work(cli, data, tmp_path, old, new, words):
    (tmp_path / "recipe.toml").write_text(RECIPE.replace(old, new))
    outcome = cli("train", tmp_path / "recipe.toml", "--data", data, "--out", tmp_path / "out")
    assert outcome.status == 2, outcome.err
    assert words in outcome.err
    assert [path.name for path in tmp_path.iterdir()] == ["recipe.toml"]


def test_train_does_not_overwrite_a_bundle(bundle, data, cli):
    outcome = cli("train", data / "recipe.toml", "--data", data, "--out", bundle.folder)
    assert outcome.status == 2, outcome.err
    assert "already holds" in outcome.err


def test_the_shipped_bundle_came_from_the_recipe_in_export():
    recipe = read_recipe(ROOT / "export" / "ecgedge.toml")
    for name, entry in Bundle.open().manifest.models.items():
        assert entry.seed == recipe.seed
        assert msgspec.convert(entry.recipe, ModelRecipe) == recipe.models[name]
