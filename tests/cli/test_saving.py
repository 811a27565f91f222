"""`stream --out`, read back by other tools."""

import numpy as np
import pandas as pd
import pytest
import wfdb
from helpers import EXAMPLE, troubled

import ecgedge

PLAIN = "--rate", 250, "--unit", "mV"


@pytest.fixture
def file(tmp_path):
    np.save(tmp_path / "ecg.npy", troubled(250))
    return tmp_path / "ecg.npy"


def test_each_format_holds_the_streams_events(cli, file, tmp_path):
    result = ecgedge.analyze(np.load(file), 250)
    outcomes = [
        cli("stream", file, *PLAIN, "--json", "--out", tmp_path / f"x.{kind}") for kind in ("csv", "jsonl", "ann")
    ]
    assert (tmp_path / "x.jsonl").read_text() == outcomes[0].out == outcomes[2].out

    table = dict(list(pd.read_csv(tmp_path / "x.csv").groupby("type")))
    assert table["beat"]["t"].tolist() == result.beat_times.tolist()
    assert table["episode"][["label", "t", "end"]].values.tolist() == result.to_pandas("episodes").values.tolist()
    assert len(table["gap"]) == len(result.gaps) > 0

    notes = wfdb.read_annotations(tmp_path / "x.ann")
    beats = np.isin(notes.symbol, list("NSVQ"))
    assert notes.fs == 250
    assert notes.sample[beats].tolist() == result.r_peaks.tolist()
    assert np.array(notes.symbol)[beats].tolist() == result.beat_labels.tolist()
    af = next(each for each in result.episodes if each.label == "af")
    assert notes.sample[notes.aux_note.index("(AFIB")] == round(af.start * 250)
    assert notes.symbol.count("~") == 2 * len(result.gaps + result.noise)


def test_a_recording_with_no_beats_is_saved_too(cli, tmp_path):
    np.save(tmp_path / "short.npy", np.random.default_rng(0).normal(0, 0.001, 50))
    assert cli("stream", tmp_path / "short.npy", *PLAIN, "--out", tmp_path / "x.ann").status == 0
    assert len(wfdb.read_annotations(tmp_path / "x.ann").sample) == 0


def test_a_recording_that_fails_late_leaves_nothing_of_itself(cli, tmp_path):
    (folder := tmp_path / "in").mkdir()
    lines = [f"{value:.3f}" for value in np.nan_to_num(np.tile(troubled(250), 30))]
    (folder / "a.txt").write_text("\n".join([*lines, "oops", *lines[:99]]))
    (folder / "b.txt").write_text("\n".join(lines[:2500]))
    (out := tmp_path / "x.csv").write_text("mine")
    assert cli("stream", folder / "a.txt", *PLAIN, "--out", out).status == 2
    assert out.read_text() == "mine"
    assert cli("stream", folder, *PLAIN, "--out", out).status == 2
    assert set(pd.read_csv(out)["recording"]) == {1}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "x.csv"]


def test_no_input_or_reference_is_overwritten(cli, corpora, tmp_path):
    (copy := tmp_path / "ecg_1.csv").write_bytes(EXAMPLE.read_bytes())
    for arguments, words in {
        (copy, "--out", copy): "itself an input",
        (tmp_path, "--out", copy): "itself an input",
        (corpora / "mitdb" / "100", "--out", corpora / "mitdb" / "100.atr"): "reference annotations",
        (corpora / "mitdb", "--out", tmp_path / "x.ann"): "holds one recording",
        (copy, "--out", tmp_path / "x.xlsx"): "must end in",
    }.items():
        outcome = cli("stream", *arguments)
        assert outcome.status == 2, outcome.err
        assert outcome.out == ""
        assert words in outcome.err
    assert copy.read_bytes() == EXAMPLE.read_bytes()
