"""The shipped bundle on real recordings. These need ECGEDGE_TEST_DATA."""

import csv
import re
import runpy

import numpy as np
import pytest
from helpers import ROOT, ecg, streamed
from rich.progress import Progress

import ecgedge
from ecgedge.data.corpora import read_corpus
from ecgedge.data.diagnoses import FINDINGS, SUPERCLASSES, kinds_of
from ecgedge.evaluate.run import evaluate
from ecgedge.evaluate.tables import tables


def test_every_device_file_has_its_expected_values(real):
    with (real / "wearables" / "expected.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) > 40
    for row in rows:
        options = {"rate_hz": 130, "unit": "uV"} if not row["rate_hz"] else {} if row["first_uv"] else {"gain": 400}
        recording = ecgedge.read(real / "wearables" / row["file"], **options)[int(row["recording"])]
        signal_uv = 1000 * recording.signal
        assert recording.rate_hz == pytest.approx(float(row["rate_hz"] or 130), rel=1e-3), row
        assert int(row["samples"]) in (len(signal_uv), np.isfinite(signal_uv).sum()), row
        assert (recording.device_verdict or "") == row["device_verdict"], row
        if row["first_uv"]:
            expected_uv = [float(row[key]) for key in ("first_uv", "min_uv", "max_uv")]
            assert [signal_uv[0], np.nanmin(signal_uv), np.nanmax(signal_uv)] == pytest.approx(expected_uv, abs=0.01), (
                row
            )
        assert (
            ecgedge.analyze(recording.signal, recording.rate_hz).rhythm != "unreadable" or "artefact" in row["note"]
        ), row


def test_exports_without_a_recording_say_so(real, cli):
    outcomes = [cli("stream", path) for path in (real / "wearables" / "made" / "no_recording").iterdir()]
    assert {(outcome.status, "no ECG recordings" in outcome.err) for outcome in outcomes} == {(2, True)}


@pytest.mark.parametrize("name", ["sinus_1", "sinus_2", "sinus_3", "symptoms"])
@pytest.mark.parametrize("backend", ["litert", "onnx"])
def test_a_watchs_sinus_rhythm_is_normal(real, cli, name, backend):
    lines = cli(
        "stream", real / "wearables" / "real" / f"apple_en_comma_{name}.csv", "--json", "--backend", backend
    ).lines
    assert (lines[0]["device_verdict"], lines[-1]["rhythm"]) == ("Sinus Rhythm", "normal")
    assert lines[-1]["flagged"] == {}


def test_the_heart_rate_is_the_watchs(real):
    (recording,) = ecgedge.read(real / "wearables" / "real" / "apple_fhir_1.json")
    assert ecgedge.analyze(recording.signal, recording.rate_hz).heart_rate_bpm == pytest.approx(108, abs=1)


def test_chunking_changes_nothing_on_a_noisy_holter_record(real):
    (recording,) = ecgedge.read(real / "data" / "mitdb" / "203")
    assert streamed(recording.signal, 360, [360, 77]) == ecgedge.analyze(recording.signal, 360).events


def test_paroxysmal_af_and_pauses_are_timed(real):
    """The times are the reference annotations of MIT-BIH 201, which no model was trained on.

    A third episode, of 37 s from 477 s, is too short to be sure of.
    """
    (recording,) = ecgedge.read(real / "data" / "mitdb" / "201")
    episodes = ecgedge.analyze(recording.signal, 360).episodes
    af_s = [(episode.start, episode.end) for episode in episodes if episode.label == "af"]
    af_s = [span for span in af_s if not 460 < span[0] < 514]
    np.testing.assert_allclose(af_s, [(0, 378), (1597, 1787)], atol=12)
    assert [round(episode.start) for episode in episodes if episode.label == "pause"] == [378, 1787]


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


def test_only_findings_that_were_proven_are_reported(scores):
    reported = {name: label for name, label in scores["findings"]["pooled"]["labels"].items() if label["assessed"]}
    card = (ROOT / "export" / "window.md").read_text("utf-8").partition("**not assessed**")[2].partition("## ")[0]
    assert [name for name in FINDINGS if not re.search(rf"[ `]{name}[ `]", card)] == list(reported)
    assert reported.keys() == ecgedge.analyze(ecg()[0], 512).findings.keys()
    assert min(label["positive_patients"] for label in reported.values()) >= 20
    assert min(label["auroc_ci"][0] for label in reported.values()) > 0.749  # CD passes by a hair


def test_few_normal_validation_recordings_get_a_finding(real):
    records = (
        each for name in ("cinc2017", "ptbxl", "cinc2021") for each in read_corpus(real / "data", name, "validation")
    )
    flagged = [
        bool(ecgedge.analyze(each.leads_mv[0], each.rate_hz).summary.flagged) for each in records if each.is_normal
    ]
    assert len(flagged) > 500
    assert np.mean(flagged) <= 0.03


def test_fine_tuning_without_af_does_not_unlearn_it(real, cli, tmp_path):
    headers = {path.stem: path for path in (real / "data" / "cinc2017").rglob("*.hea")}
    known = [each for each in read_corpus(real / "data", "cinc2017", "validation") if each.rhythms != {"unreadable"}]
    rows = [f"{headers[each.name]},{each.name},{min(each.rhythms)}\n" for each in known if each.rhythms != {"af"}]
    (tmp_path / "labels.csv").write_text("file,patient,labels\n" + "".join(rows[:100]))
    assert cli("train", ROOT / "examples" / "fine_tune.toml", "--data", tmp_path, "--out", tmp_path / "out").status == 0
    af = [each for each in known if each.rhythms == {"af"}]
    assert np.mean([ecgedge.analyze(each.leads_mv[0], 300, model=tmp_path / "out").rhythm == "af" for each in af]) > 0.7


def test_the_superclasses_are_ptbxls_own(real):
    with (real / "data" / "ptbxl" / "scp_statements.csv").open(encoding="utf-8") as file:
        classes = {row[""]: row["diagnostic_class"] for row in csv.DictReader(file)}
    assert {code: "".join(kinds_of([code]) & set(SUPERCLASSES)) for code in classes} == classes


def test_the_shipped_recipe_learns_from_the_real_corpora(real, cli, tmp_path):
    brief = re.sub(r"(epochs|copies) = \d+", r"\1 = 2", (ROOT / "export" / "ecgedge.toml").read_text())
    brief = re.sub(r"teachers = \d+", "teachers = 1", brief).replace(
        "prune = {", "prune = { compare_with_scratch = false,"
    )
    (tmp_path / "brief.toml").write_text(brief)
    outcome = cli("train", tmp_path / "brief.toml", "--data", real / "data", "--out", tmp_path / "bundle", "--json")
    scores = {name: rows[-1]["score"] for name, rows in outcome.lines[0]["models"].items()}
    assert scores["detector"] > 0.99
    assert min(scores.values()) > 0.7
