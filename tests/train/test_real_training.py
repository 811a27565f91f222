"""Training on the open data sets."""

import re

import numpy as np
from helpers import ROOT
from rich.progress import Progress

import ecgedge
from ecgedge.data.corpora import list_corpus, read_corpus
from ecgedge.train import run


def test_fine_tuning_without_af_does_not_unlearn_it(real, cli, tmp_path):
    headers = {path.stem: path for path in (real / "data" / "cinc2017").rglob("*.hea")}
    known = [each for each in read_corpus(real / "data", "cinc2017", "validation") if each.rhythms != {"unreadable"}]
    rows = [f"{headers[each.name]},{each.name},{min(each.rhythms)}\n" for each in known if each.rhythms != {"af"}]
    (tmp_path / "labels.csv").write_text("file,patient,labels\n" + "".join(rows[:100]))
    assert cli("train", ROOT / "examples" / "fine_tune.toml", "--data", tmp_path, "--out", tmp_path / "out").status == 0
    af = [each for each in known if each.rhythms == {"af"}]
    assert np.mean([ecgedge.analyze(each.leads_mv[0], 300, model=tmp_path / "out").rhythm == "af" for each in af]) > 0.7


def test_the_shipped_recipe_learns_from_the_real_corpora(real, tmp_path):
    def some(name, split):
        listed = list_corpus(real / "data", name, split)
        return [read() for read in listed[:: 1 + len(listed) // (160 if name.startswith(("cinc", "ptb")) else 9)]]

    brief = re.sub(r"(epochs|copies) = \d+", r"\1 = 2", (ROOT / "export" / "ecgedge.toml").read_text())
    # So few examples need small batches.
    brief = re.sub(r"batch_size = (\d+)", lambda size: f"batch_size = {max(int(size[1]) // 8, 2)}", brief)
    brief = re.sub(r"(?s)(\[sequence\].*?epochs = )2", r"\g<1>16", brief)  # it sees few spells in an epoch
    (tmp_path / "brief.toml").write_text(brief)
    job = run.train_job(tmp_path / "brief.toml", None, "int8")
    bundle = run.run(job, real / "data", tmp_path / "bundle", Progress(disable=True), some)
    scores = {name: entry.measurements[-1].score for name, entry in bundle.manifest.models.items()}
    assert scores["detector"] > 0.99
    assert scores.pop("sentinel") > 0.6
    assert scores.pop("sequence") > 0.3, "one that finds no spell scores 0"
    assert min(scores.values()) > 0.7
