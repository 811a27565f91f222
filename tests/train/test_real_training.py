"""Training on the open data sets."""

import re

import numpy as np
from helpers import ROOT

import ecgedge
from ecgedge.data.corpora import read_corpus


def test_fine_tuning_without_af_does_not_unlearn_it(real, cli, tmp_path):
    headers = {path.stem: path for path in (real / "data" / "cinc2017").rglob("*.hea")}
    known = [each for each in read_corpus(real / "data", "cinc2017", "validation") if each.rhythms != {"unreadable"}]
    rows = [f"{headers[each.name]},{each.name},{min(each.rhythms)}\n" for each in known if each.rhythms != {"af"}]
    (tmp_path / "labels.csv").write_text("file,patient,labels\n" + "".join(rows[:100]))
    assert cli("train", ROOT / "examples" / "fine_tune.toml", "--data", tmp_path, "--out", tmp_path / "out").status == 0
    af = [each for each in known if each.rhythms == {"af"}]
    assert np.mean([ecgedge.analyze(each.leads_mv[0], 300, model=tmp_path / "out").rhythm == "af" for each in af]) > 0.7


def test_the_shipped_recipe_learns_from_the_real_corpora(real, cli, tmp_path):
    brief = re.sub(r"(epochs|copies) = \d+", r"\1 = 2", (ROOT / "export" / "ecgedge.toml").read_text())
    brief = re.sub(r"teachers = \d+", "teachers = 1", brief.replace(", compare_with_scratch = false", "")).replace(
        "prune = {", "prune = { compare_with_scratch = false,"
    )
    # Only the window model needs the large sets, whose examples are slow to make. Few clips need small batches.
    brief = re.sub(r'"svdb", .*"cinc2021",.* "nstdb"', '"svdb", "cinc2021", "nstdb"', brief)
    brief = brief.replace("batch_size = 128", "batch_size = 32")
    (tmp_path / "brief.toml").write_text(brief)
    outcome = cli("train", tmp_path / "brief.toml", "--data", real / "data", "--out", tmp_path / "bundle", "--json")
    scores = {name: rows[-1]["score"] for name, rows in outcome.lines[0]["models"].items()}
    assert scores["detector"] > 0.99
    assert scores.pop("sentinel") > 0.6
    assert min(scores.values()) > 0.7
