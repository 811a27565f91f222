"""A user's recordings and table of labels, from evaluating the shipped bundle to streaming a fine-tuned one."""

import json

import numpy as np
import pytest
from helpers import ROOT, ecg

import ecgedge
from ecgedge.bundles.bundle import Bundle
from ecgedge.data.table import Table

HEADER = "file,patient,labels,rate_hz,unit,sex,age\n"


def signal_of(seed, af=False, notch=False):
    """`notch` plants a wave after the QRS that no shipped label knows."""
    signal, beats_s = ecg(15, 200, af=af, heart_rate_bpm=60 + seed % 30, seed=seed)
    after_s = np.arange(len(signal))[:, None] / 200 - beats_s - 0.1
    return signal + notch * 0.15 * np.exp(-0.5 * (after_s / 0.015) ** 2).sum(axis=1)


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("mine"), []
    for number in range(120):
        af, notch = number % 5 == 0, number // 2 % 2 == 0
        np.save(folder / f"Smith {number}.npy", signal_of(number, af, notch))
        labels = ("af" if af else "normal") + ";Late Notch" * notch
        rows.append(f"Smith {number}.npy,Jones {number // 2},{labels},200,mV,{'FM'[number // 60]},{30 + number // 2}\n")
    (folder / "labels.csv").write_text(HEADER + "".join(rows))
    return folder


def test_the_shipped_bundle_is_scored_on_all_of_a_table(mine, cli):
    outcome = cli("evaluate", "--data", mine, "--json")
    scores = outcome.lines[0]
    assert scores["split"] == "all"
    assert scores["rhythm"]["table"]["recordings"] == 120
    assert scores["rhythm"]["table"]["af"]["auroc"] > 0.95
    assert scores["rhythm"]["table"]["subgroups"]["age under 40"]["recordings"] == 20
    assert scores["not_assessed"] == ["late_notch"]
    printed = cli("evaluate", "--data", mine / "labels.csv", "--subgroups").out
    for words in ("table, female", "does not assess: late_notch", "not a medical device"):
        assert words in printed
    assert not any(name in (outcome.out + printed).lower() for name in ("smith", "jones"))


def test_fine_tuning_learns_a_new_label_and_reports_only_what_it_was_taught(mine, cli, tmp_path):
    out = tmp_path / "bundle"
    assert cli("train", ROOT / "examples" / "fine_tune.toml", "--data", mine, "--out", out).status == 0
    (scores,) = cli("evaluate", out, "--data", mine, "--json").lines
    assert scores["split"] == "test"
    assert scores["not_assessed"] == []
    assert scores["findings"]["table"]["labels"]["late_notch"]["auroc"] > 0.95

    np.save(tmp_path / "new.npy", signal_of(999, notch=True))
    assert (
        "possible late notch" in cli("stream", tmp_path / "new.npy", "--rate", 200, "--unit", "mV", "--model", out).out
    )
    assert ecgedge.analyze(ecg()[0], 512, model=out).findings.keys() == {"atrial_fibrillation", "late_notch"}
    assert scores["rhythm"]["table"]["af"]["auroc"] > 0.95
    assert cli("export", out, "--format", "tflite", "--out", tmp_path / "models").status == 0
    assert Bundle.open(out).manifest.models["window"].credits == Bundle.open().manifest.models["window"].credits
    assert "smith" not in (out / "manifest.json").read_text().lower()


def test_a_table_with_annotation_files_trains_and_scores_beats(corpora, cli, tmp_path):
    splits = {100: "test", 101: "train", 106: "train", 114: "val"}
    rows = [f"{corpora / 'mitdb' / str(name)}.hea,{name},,{split}\n" for name, split in splits.items()]
    (tmp_path / "labels.csv").write_text("file,patient,labels,split\n" + "".join(rows))
    (tmp_path / "recipe.toml").write_text('[classifier]\nfine_tune = true\ndata = ["labels.csv"]\ncopies = 1\n')
    assert cli("train", tmp_path / "recipe.toml", "--data", tmp_path, "--out", tmp_path / "out").status == 0
    beats = cli("evaluate", tmp_path / "out", "--data", tmp_path, "--json").lines[0]["beats"]["table"]
    assert list(beats["records"]) == ["line 2"]
    assert beats["classes"]["S"]["f1"] > 0.9


def described(path):
    table = Table(path)
    records = [(split, read()) for split in ("train", "validation", "test") for read in table.listed(split)]
    return [(split, each.patient, each.rhythms, each.findings, each.sex, each.age_years) for split, each in records]


SAVED = {
    "upper_case": lambda text: text.upper().replace("SMITH", "Smith").replace(".NPY", ".npy"),
    "semicolons": lambda text: text.replace(";", "|").replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "title_and_empty_rows": lambda text: "My study, 2026\n\n" + text.replace("\n", "\n,,,\n\n"),
    "none": lambda text: text.replace(",normal,", ",Normal; none,"),
    "spaces": lambda text: text.replace(",", " , "),
    "quoted_list": lambda text: text.replace("af;Late Notch", '"Atrial fibrillation, late-notch"'),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_as_people_save_it(mine, how):
    text = "".join((mine / "labels.csv").read_text().splitlines(keepends=True)[:7])
    (mine / "clean.csv").write_text(text)
    (mine / "saved.csv").write_bytes(SAVED[how](text).encode())
    assert len(described(mine / "clean.csv")) == 6
    assert described(mine / "saved.csv") == described(mine / "clean.csv")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("file,labels\na.npy,af\n", "columns file, patient, labels"),
        (HEADER, "no rows"),
        (HEADER + "Smith 0.npy,,af,200,mV\n", "line 2: its patient is empty"),
        (HEADER + "Smith 0.npy,1,af;normal,200,mV\n", "both af and normal"),
        (HEADER + "Smith 0.npy,1,af,lvh,200,mV,F,30\n", "more cells than the header"),
        (HEADER + "Smith 0.npy,1,\x1b[2J,200,mV\n", "a label is up to 40"),
        (HEADER + "Smith 0.npy,1,af,200,mV\n./Smith 0.npy,2,af,200,mV\n", "already on line 2"),
        (HEADER + "none.npy,1,af,200,mV\n", "line 2: Cannot read"),
        (HEADER + "Smith 0.npy,1,af,,mV\n", "a column rate_hz"),
        (HEADER + "Smith 0.npy,1,af,fast,mV\n", "rate_hz is not a number"),
        (HEADER + 'Smith 0.npy,1,af,"1,000",mV\n', "a thousand or a fraction"),
        (HEADER + "Smith 1.npy,1,af,200,uV\n", "unit is likely wrong"),
        (HEADER + "Smith 1.npy,1,mine,200,mV\n", "how to train on a new label"),
        ("file,patient,labels,split\na.npy,1,af,train\nb.npy,1,af,test\n", "both train and test"),
        ("file,patient,labels,split\na.npy,1,af,train\nb.npy,2,af,\n", "line 3: its split must be"),
    ],
)
def test_a_mistake_in_a_table_is_named(mine, cli, text, words):
    (mine / "bad.csv").write_text(text)
    outcome = cli("evaluate", "--data", mine / "bad.csv")
    assert outcome.status == 2, outcome.err
    assert outcome.out == ""
    assert words in outcome.err


def test_results_are_strict_json(mine, cli):
    assert json.loads(cli("evaluate", "--data", mine, "--json").out, parse_constant=pytest.fail)["rhythm"]


def test_a_repeated_column_is_refused_only_if_it_is_read(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("file,notes,patient,Notes,labels\na.csv,x,p1,y,lvh\n")
    (tmp_path / "a.csv").touch()
    assert list(Table(path).findings) == ["lvh"]
    path.write_text("file,label,patient,labels\na.csv,af,p1,normal\n")
    with pytest.raises(ecgedge.InputError, match="two columns for labels"):
        Table(path)
