import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from wfdb.processing import compare_annotations

from ecgedge.data.record import Record
from ecgedge.evaluate.beats import beat_scores, confusion, match


def test_two_detections_of_one_beat_are_one_hit():
    assert match(np.array([1.0, 2.0]), np.array([0.9, 1.02, 2.2])) == [(0, 1)]


@given(st.integers(0, 10_000))
def test_the_matcher_agrees_with_wfdb(seed):
    rng = np.random.default_rng(seed)
    reference = rng.integers(170, 600, 100).cumsum() * 2
    found = np.unique(np.append(reference[rng.random(100) < 0.9] + 1, rng.integers(0, reference[-1], 10) | 1))
    assert len(match(reference / 1000, found / 1000)) == compare_annotations(reference, found, 150).tp


def test_ec57_counts():
    times_s, labels = np.arange(1.0, 9), np.array(list("VNVVQSNN"))
    record = Record("", np.zeros((1, 1)), 1, frozenset(), times_s, labels, unscored_s=np.array([[7.5, 9]]))
    found = {2: "N", 3: "V", 5: "V", 6: "N", 6.5: "V", 7: "N", 8.5: "V"}
    scores = beat_scores(confusion(record, np.array(list(found), float), np.array(list(found.values())), skip_s=1.5))
    assert (scores["beats"], scores["missed"], scores["false"]) == (6, 1, 1)
    assert scores["classes"]["V"] == {"count": 2, "sensitivity": 0.5, "precision": 0.5, "f1": 0.5}
    assert scores["classes"]["S"]["f1"] == 0
