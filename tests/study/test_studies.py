"""Studies on synthetic recordings with planted effects. They prove the machinery, and nothing about hearts."""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import wfdb
from helpers import EXAMPLE, ROOT, ecg
from scipy.stats import beta
from sklearn.metrics import f1_score, roc_auc_score

import ecgedge
from ecgedge.bundles.bundle import Bundle
from ecgedge.data.diagnoses import LVEF_CLASSES
from ecgedge.data.leads import INDEPENDENT
from ecgedge.study.families.classical import ESTIMATORS
from ecgedge.study.families.criteria import CRITERIA
from ecgedge.train import loop

RATE_HZ = 200
GAINS = np.array([1, 0.8, -0.9, -1, -0.7, 1.2, 1.4, 1.1])[:, None]


def lead_of(seed, grade=0, large=False):
    """The lower the ejection fraction, the taller a wave 100 ms after the R peak. Hypertrophy is large, T down."""
    signal, beats_s = ecg(10, RATE_HZ, heart_rate_bpm=60 + seed % 30, seed=seed)
    after_s = np.arange(len(signal))[:, None] / RATE_HZ - beats_s - 0.1
    waves = grade * 0.12 * np.exp(-0.5 * (after_s / 0.015) ** 2) - large * 0.3 * np.exp(
        -0.5 * (after_s / 0.05 - 3) ** 2
    )
    return (signal + waves.sum(axis=1)) * (1 + large)


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    labels, echoes = ["file,patient,date,sex,split"], ["patient,date,lvef,lv_mass_index"]
    for number in range(140):
        grade, large, day = (0, 0, 0, 0, 1, 2, 3)[number % 7], number % 3 == 0, date(2026, 1, 1) + timedelta(number)
        leads = (GAINS * lead_of(number, grade, large)).T
        wfdb.wrsamp(f"Smith{number}", RATE_HZ, ["mV"] * 8, [*INDEPENDENT], leads, fmt=["16"] * 8, write_dir=str(folder))
        split = ("train", "train", "train", "validation", "test")[number // 28]
        labels.append(f"Smith{number}.hea,Jones {number},{day},{'FM'[number % 2]},{split}")
        echoes.append(f"Jones {number},{day + timedelta(number % 14)},{(60, 45, 35, 20)[grade]},{70 + 60 * large}")
    (folder / "labels.csv").write_text("\n".join(labels))
    (folder / "echo.csv").write_text("\n".join(echoes))
    return folder


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("studies")


@pytest.fixture
def compare(cli, out):
    def run(task, data, models, *options):
        outcome = cli("compare", task, "--data", data, "--models", models, "--out", out, "--json", *options)
        assert outcome.status == 0, outcome.err
        assert [line["model"] for line in outcome.lines] == models.split(",")
        return {line["model"]: line for line in outcome.lines}

    return run


QUICK = ("--set", "epochs=12", "--set", "learning_rate=0.003", "--set", "batch_size=8")


def test_every_classifier_finds_a_planted_effect(clinic, compare):
    lines = compare(
        "lvh", clinic, ",".join([*ESTIMATORS, "mlp", "tabular-resnet", "sigmoid-net", "wavelet+intervals+knn"])
    )
    assert {name for name, line in lines.items() if line["auroc"] < 0.95} == set()
    line = lines["mlp"]
    assert line["auroc_ci"][0] <= line["auroc"] <= line["auroc_ci"][1]
    assert line["int8_auroc"] > 0.95
    assert line["cases"] == 28
    assert "from echo" in line["notes"][0]
    assert line["subgroups"]["female"]["cases"] + line["subgroups"]["male"]["cases"] == 28
    assert Path(line["folder"]).with_name("roc.png").read_bytes().startswith(b"\x89PNG")
    stored = b"".join(path.read_bytes() for path in Path(line["folder"]).parent.rglob("*.*")).lower()
    assert not any(name in stored + json.dumps(lines).lower().encode() for name in (b"smith", b"jones"))


@pytest.mark.parametrize("family", ["resnet", "bilstm", "vae", "beat-cnn"])
def test_a_network_learns_and_exports_to_int8(clinic, compare, cli, tmp_path, family):
    line = compare("lvh", clinic, family, *QUICK, "--set", f"{family}.epochs={2 if family == 'bilstm' else 12}")[family]
    assert min(line["auroc"], line["int8_auroc"]) > 0.9
    assert cli("export", line["folder"], "--format", "onnx", "--out", tmp_path).status == 0
    about = json.loads((tmp_path / "manifest.json").read_text())["models"][family]
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert session.run(None, {"inputs": np.zeros((3, *about["input_shape"][1:]), np.float32)})[0].shape == (3, 1)
    for refused in (
        ("export", line["folder"], "--format", "c", "--out", tmp_path),
        ("stream", EXAMPLE, "--model", line["folder"]),
    ):
        outcome = cli(*refused)
        assert outcome.status == 2, outcome.err
        assert f"edge-from-{family}" in outcome.err


def test_the_transformer_fine_tunes_only_its_last_block(clinic, compare):
    def weights(epochs):
        options = "--max-records", 24, "--set", "pretrain_epochs=1", "--set", f"epochs={epochs}"
        line = compare("lvef", clinic, "transformer", *options, "--set", f"learning_rate={epochs / 100}")["transformer"]
        assert line["int8_auroc"] is not None
        return np.load(Path(line["folder"], "weights.npz"))

    first, second = weights(1), weights(2)
    assert {name.split(".")[0] for name in first if not np.array_equal(first[name], second[name])} == {"top"}


def test_tsfresh_features_combine_with_latents(clinic, compare, cli):
    folder = compare("lvh", clinic, "tsfresh+vae+tree", "--max-records", 30, "--set", "min_samples_leaf=1")[
        "tsfresh+vae+tree"
    ]["folder"]
    shares = cli("explain", folder, "--json").lines[0]["importances"]
    assert len(shares) > 700
    assert "vae 29" in shares
    assert sum(shares.values()) == pytest.approx(1)


def test_the_criteria_read_twelve_leads_and_five_are_fewer(clinic, compare, cli):
    lines = compare("lvh", clinic, ",".join(CRITERIA), "--leads", 12)
    assert {name for name, line in lines.items() if line["auroc"] < 0.9} <= {"qrs-duration"}
    # 1.8 mV, or twice that
    assert lines["sokolow-lyon"]["recall"] == 1
    assert lines["sokolow-lyon"]["precision"] == 1
    folder = compare("lvh", clinic, "xgboost", "--leads", 5)["xgboost"]["folder"]
    names = cli("explain", "--model", folder, "--json").lines[0]["importances"]
    assert {name.split()[0] for name in names if " " in name} == {"I", "V3", "V4", "V5", "V6"}


def test_lvef_goes_from_echoes_to_the_stream_and_to_firmware(clinic, compare, cli, tmp_path):
    lines = compare(
        "lvef", clinic, "edge-from-beat-cnn,beat-cnn,beat-cnn-or-edge-from-beat-cnn", "--set", "edge.copies=2"
    )
    for line in lines.values():
        assert line["auroc"] > 0.9
    edge = lines["edge-from-beat-cnn"]
    assert tuple(edge["labels"]) == LVEF_CLASSES
    assert abs(edge["float_auroc"] - edge["auroc"]) < 0.05
    weights = Bundle.open(edge["folder"]).manifest.models["window"].recipe["class_weights"]
    assert weights["lvef_under_30"] > 1 > weights["lvef_50_or_more"]
    for grade in (0, 3):
        np.save(tmp_path / "new.npy", lead_of(999, grade))
        printed = cli("stream", tmp_path / "new.npy", "--rate", RATE_HZ, "--unit", "mV", "--model", edge["folder"]).out
        assert ("possible ejection fraction under 30%" in printed) == bool(grade)
    for file_format in ("tflite", "onnx", "c"):
        assert cli("export", edge["folder"], "--format", file_format, "--out", tmp_path / file_format).status == 0


def test_train_learns_lvh_from_echoes(clinic, cli, tmp_path):
    (tmp_path / "recipe.toml").write_text((ROOT / "examples" / "fine_tune.toml").read_text() + "copies = 2\n")
    assert cli("train", tmp_path / "recipe.toml", "--data", clinic, "--out", tmp_path / "bundle").status == 0
    scores = cli("evaluate", tmp_path / "bundle", "--data", clinic, "--json").lines[0]
    assert scores["findings"]["table"]["labels"]["lvh_by_echo"]["auroc"] > 0.95
    assert (
        "lvh_by_echo" in ecgedge.analyze(lead_of(999, large=True), RATE_HZ, model=tmp_path / "bundle").summary.flagged
    )


@pytest.fixture(scope="module")
def measurements(tmp_path_factory):
    """Angina is planted in a fast pulse."""
    rng, rows = np.random.default_rng(0), ["personid,ecgdate,RR,QRS,QRS axis,sex,angina"]
    for number in range(600):
        ill = number % 3 == 0
        values = rng.normal((950 - 250 * ill, 90, 40), (90, 10, 30))
        rows.append(
            f"{number},2026-01-01,{values[0]:.0f},{values[1]:.0f},{values[2]:.0f},{'FM'[number % 2]},{int(ill)}"
        )
    path = tmp_path_factory.mktemp("table") / "measurements.csv"
    path.write_text("\n".join(rows))
    return path


def test_a_table_of_measurements_trains_exports_and_streams(measurements, compare, cli, tmp_path):
    line = compare("angina", measurements.parent, "sigmoid-net", "--columns", "RR,QRS")["sigmoid-net"]
    assert min(line["auroc"], line["int8_auroc"]) > 0.93
    assert cli("export", line["folder"], "--format", "onnx", "--out", tmp_path / "onnx").status == 0
    for rate_bpm in (58, 98):
        np.save(tmp_path / "new.npy", ecg(heart_rate_bpm=rate_bpm)[0])
        printed = cli("stream", tmp_path / "new.npy", "--rate", 512, "--unit", "mV", "--model", line["folder"]).out
        assert ("possible angina" in printed) == (rate_bpm == 98)
    with_axis = compare("angina", measurements, "mlp", "--set", "epochs=1")["mlp"]["folder"]
    assert "needs qrs_axis" in cli("stream", EXAMPLE, "--model", with_axis).err


def test_scores_are_scikit_learns(measurements, compare):
    from ecgedge.data.measurements import read_measurements

    line = compare("angina", measurements, "naive-bayes")["naive-bayes"]
    records = read_measurements(measurements, "angina", ()).records
    tested = np.array([split == "test" for _, split in records])
    truth = np.array([record.findings["angina"] for record, _ in records])[tested]
    chances = np.load(Path(line["folder"], "chances.npz"))["scored"][tested, 0]
    (threshold,) = json.loads(Path(line["folder"], "model.json").read_text())["thresholds"]
    expected = (
        roc_auc_score(truth, chances),
        f1_score(truth, chances > threshold),
        np.mean(truth == (chances > threshold)),
    )
    assert (line["auroc"], line["f1"], line["accuracy"]) == pytest.approx(expected, abs=1e-6)


def test_an_interrupted_study_ends_where_an_unbroken_one_does(measurements, cli, tmp_path, monkeypatch):
    def run(name):
        options = "--models", "tree,mlp", "--set", "mlp.epochs=5", "--json"
        return cli("compare", "angina", "--data", measurements, "--out", tmp_path / name, *options)

    def write(path, arrays):
        saved(path, arrays)
        epochs.append(len(arrays["scores"]))
        if len(epochs) == 2:
            raise KeyboardInterrupt

    unbroken, saved, epochs = run("a").lines[1], loop.write_arrays, []
    monkeypatch.setattr(loop, "write_arrays", write)
    assert "again to resume" in run("b").err
    resumed = run("b")
    assert epochs == [1, 2, 3, 4, 5]
    assert "Training tree" not in resumed.err
    first, second = (np.load(Path(line["folder"], "chances.npz"))["scored"] for line in (unbroken, resumed.lines[1]))
    assert np.array_equal(first, second)


def test_tune_chooses_on_validation_and_bounds_the_test_accuracy(measurements, cli, tmp_path):
    options = "--model", "sigmoid-net", "--trials", 3, "--set", "epochs=3", "--out", tmp_path
    (line,) = cli("tune", "angina", "--data", measurements, *options, "--json").lines
    assert line["best"].keys() == {"learning_rate", "momentum", "batch_size"}
    assert line["validation_auroc"] == pytest.approx(
        max(np.mean(each["validation_aurocs"]) for each in line["trials"]), abs=1e-6
    )
    right = round(line["accuracy"] * line["cases"])
    assert line["accuracy_lower_bound"] == pytest.approx(beta.ppf(0.05, right, line["cases"] - right + 1), abs=1e-5)
    searched = list(Path(line["folder"]).parent.glob("*/*/chances.npz"))
    assert len(searched) == 6
    assert len(np.load(searched[0])["scored"]) == 600 - line["cases"]
    again = cli("tune", "angina", "--data", measurements, *options)
    assert "Training" not in again.err
    assert "at least" in again.out


def test_beats_and_rhythm_come_from_the_open_layouts(corpora, compare):
    options = "--max-beats", 120, "--set", "epochs=4", "--set", "copies=1", "--set", "edge.batch_size=16"
    lines = compare("beats", corpora, "wavelet,shipped,edge-from-beat-cnn", *options)
    assert min(lines[name]["auroc"] for name in ("shipped", "wavelet")) > 0.85
    assert lines["wavelet"]["patients"] == 1
    assert lines["edge-from-beat-cnn"]["labels"]["V"]["auroc"] > 0.9
    leaky = compare("beats", corpora, "wavelet", "--max-beats", 120, "--split", "random")["wavelet"]
    assert leaky["patients"] == 5
    assert "overstates" in leaky["notes"][1]
    assert compare("rhythm", corpora, "shipped")["shipped"]["auroc"] > 0.95


def test_grad_cam_points_at_what_was_planted(clinic, compare, cli, tmp_path):
    signal, beats_s = ecg(30, ectopics={18: "V"})
    np.save(tmp_path / "v.npy", signal)
    options = "--rate", 512, "--unit", "mV", "--out", tmp_path / "why.png", "--json"
    (line,) = cli("explain", tmp_path / "v.npy", "--label", "ventricular_premature_beat", *options).lines
    on_it = (np.array(line["times_s"]) > beats_s[18] - 0.5) & (
        np.array(line["times_s"]) < beats_s[19]
    )  # with its pause
    assert on_it[np.argmax(line["weights"])]
    assert np.mean(line["weights"], where=on_it) > 10 * np.mean(line["weights"], where=~on_it)
    whole = ecgedge.analyze(signal, 512).findings["ventricular_premature_beat"]
    assert line["probability"] == pytest.approx(whole, abs=0.05)
    assert (tmp_path / "why.png").exists()
    for family in ("resnet", "beat-cnn"):
        folder = compare("lvh", clinic, family, *QUICK, "--set", f"{family}.epochs=12")[family]["folder"]
        np.save(tmp_path / "large.npy", lead_of(999, large=True))
        (line,) = cli("explain", tmp_path / "large.npy", "--model", folder, *options, "--rate", RATE_HZ).lines
        assert line["label"] == "lvh_by_echo"
        assert max(line["weights"]) > 0.8


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("lvh", "--models", "resnett"), "Did you mean resnet?"),
        (("lvh", "--models", "knn+tree"), "two classifiers"),
        (("lvh", "--models", "edge-from-knn"), "must be a network"),
        (("lvh", "--models", "cornell-voltage"), "needs --leads 12"),
        (("lvef", "--models", "shipped"), "does not know"),
        (("lvh", "--models", "mlp", "--set", "epoch=3"), "a setting epoch"),
        (("lvh", "--models", "mlp", "--set", "epochs=0"), "epochs"),
        (("lvh", "--models", "edge", "--set", "copies=many"), "copies"),
        (("lvh", "--models", "tree", "--set", "max_depth=-1"), "max_depth"),
        (("lvh", "--split", "random"), "for the task beats"),
        (("gout",), "no task 'gout'"),
        (("rhythm",), "has a label for rhythm"),
    ],
)
def test_a_mistake_is_named(clinic, cli, out, arguments, words):
    outcome = cli("compare", *arguments, "--data", clinic, "--max-records", 30, "--out", out)
    assert outcome.status == 2, outcome.err
    assert outcome.out == "", outcome.err
    assert words in outcome.err, outcome.err
