"""The shipped bundle scores what its model cards say."""

import re
import runpy
from functools import partial

import numpy as np
import pytest
from helpers import ROOT, ecg
from rich.progress import Progress

import ecgedge
from ecgedge.bundles.bundle import Bundle
from ecgedge.bundles.load import load_models
from ecgedge.data.corpora import read_corpus
from ecgedge.data.diagnoses import FINDINGS
from ecgedge.evaluate.findings import finding_scores
from ecgedge.evaluate.outcome import outcomes_of
from ecgedge.evaluate.run import evaluate, showing_all
from ecgedge.evaluate.tables import tables


@pytest.fixture(scope="module")
def scores(real):
    return evaluate(real / "data", None, "litert", "test", Progress(disable=True))


def test_the_shipped_bundle_is_as_good_as_its_cards_say(scores):
    """Processors may round a beat or two differently: a score may slip by a tenth of its interval."""
    cards = runpy.run_path(str(ROOT / "scripts" / "cards.py"))
    measured, compared = {table.title: table for table in tables(scores, subgroups=True)}, 0
    for block in (block for card in cards["CARDS"] for block in cards["BLOCK"].finditer(card.read_text("utf-8"))):
        _, columns, rows = measured[block["title"]]
        for line in block["table"].splitlines()[2:]:
            name, *cells = (cell.strip() for cell in line.split("|")[1:-1])
            for column, stated, now in zip(columns, cells, rows[name], strict=True):
                if column.better and "(" in stated:
                    value, low, high = map(float, re.findall(r"[\d.]+", stated))
                    slip = column.better * (value - float(re.match(r"[\d.]+", now)[0]))
                    assert slip <= (high - low) / 10 + 1e-9, (block["title"], name, column.title, stated, now)
                    compared += 1
    assert compared > 200


def test_the_targets_for_emergencies_false_alarms_and_noise_are_met(scores):
    found, urgent, ds2 = scores["emergencies"], scores["urgent"], scores["beats"]["mitdb"]
    assert found["vfdb: strips of VT or VF"]["found"] >= 0.95
    called_normal = {name: round(each["called_normal"] * each["count"]) for name, each in found.items()}
    assert called_normal.pop("mitdb: P waves alone") <= 1, "the card's limits name that one"
    assert called_normal == dict.fromkeys(called_normal, 0)
    assert urgent["cinc2017"]["urgent"] <= 0.003
    assert urgent["cinc2017, normal"]["urgent"] <= 0.001
    assert urgent["nstdb"]["urgent"] == 0
    assert sum(each["false"] for each in scores["alerts"].values()) <= 1
    assert min(each["away_stay_normal"] for each in scores["motion"].values()) >= 0.98
    assert ds2["unclassified"] <= 0.005
    assert ds2["classes"]["V"]["f1"] >= 0.96


def test_af_block_and_pacing_are_told_apart(scores):
    scenes, ds2, cinc = scores["scenes"], scores["atrial"]["mitdb"]["af"], scores["rhythm"]["cinc2017"]
    brief = [each for name, each in scenes.items() if "amid" in name]
    assert np.average([each["called_af"] for each in brief], weights=[each["count"] for each in brief]) >= 0.9
    assert [each["called_normal"] for each in brief] == [0, 0, 0]
    assert min(ds2["sensitivity"], ds2["precision"]) >= 0.9
    assert scenes["synthetic: Wenckebach"]["av_block"] >= 0.85
    assert scenes["mitdb: strips of pacing"]["paced"] >= 0.95
    assert max(cinc["normal"]["av_block"], cinc["normal"]["called_af"]) <= 0.005


def test_the_findings_that_are_reported_are_those_that_meet_the_recipes_rule_on_validation_data(real):
    window, run = Bundle.open().manifest.models["window"], partial(ecgedge.analyze, model=showing_all(load_models()))
    records = (each for name in ("ptbxl", "cinc2021") for each in read_corpus(real / "data", name, "validation"))
    labels = finding_scores(outcomes_of((each for each in records if each.findings), run), window.findings)["labels"]
    rule, reported = window.recipe["report"], ecgedge.analyze(ecg()[0], 512).findings.keys()
    assert reported < labels.keys(), "some findings are withheld, and none is reported without a score"
    for name, label in labels.items():
        enough, margin = label["positive_patients"] >= rule["positive_patients"], label["auroc"] - rule["auroc"]
        # Another processor's rounding can move it by a thousandth.
        if name in reported:
            assert enough, f"{name} is reported on {label['positive_patients']} patients"
            assert margin > -0.001, f"{name} is reported with an AUROC of {label['auroc']}"
        else:
            assert name in rule["withheld"] or not (enough and margin > 0.001), (
                f"{name} meets the rule, and is withheld"
            )


def test_the_model_card_names_each_finding_that_is_not_reported():
    card = (ROOT / "export" / "window.md").read_text("utf-8").partition("**not assessed**")[2].partition("The mean")[0]
    named = set(re.findall(r"`(\w+)`", card)) | set(re.findall(r"^\| (\w+) \|", card, re.MULTILINE))
    assert named == set(FINDINGS) - ecgedge.analyze(ecg()[0], 512).findings.keys()


def test_few_normal_validation_recordings_get_a_finding(real):
    records = (
        each for name in ("cinc2017", "ptbxl", "cinc2021") for each in read_corpus(real / "data", name, "validation")
    )
    flagged = [
        bool(ecgedge.analyze(each.leads_mv[0], each.rate_hz).summary.flagged) for each in records if each.is_normal
    ]
    assert len(flagged) > 500
    assert np.mean(flagged) <= 0.03
