"""No patient is on both sides of a split."""

import csv
from collections import defaultdict

import pytest

from ecgedge.data import splits
from ecgedge.data.corpora import read_corpus

SPLITS = ("train", "validation", "test")
DS2 = [100, 103, 105, 111, 113, 117, 121, 123, 200, 202, 210, 212, 213, 214, 219, 221, 222, 228, 231, 232, 233, 234]


@pytest.mark.parametrize("corpus", ["mitdb", "cinc2017"])
def test_each_record_is_read_for_exactly_one_split(corpora, corpus):
    names = {split: [record.name for record in read_corpus(corpora, corpus, split)] for split in SPLITS}
    assert [split for split in SPLITS if not names[split]] == []
    assert sorted(name for found in names.values() for name in found) == sorted(
        path.stem for path in (corpora / corpus).rglob("*.hea")
    )


def test_the_test_records_of_mit_bih_are_ds2():
    assert [number for number in range(100, 240) if splits.mitdb_split(str(number)) == "test"] == DS2


def test_the_other_record_of_a_test_patient_is_never_trained_on():
    assert splits.mitdb_split("202") == "test"
    assert splits.mitdb_split("201") is None


def test_the_paced_records_are_in_no_other_split():
    assert [name for name in splits.PACED if splits.mitdb_split(name)] == []
    assert [name for name, split in splits.PACED.items() if split == "test"] == ["102", "107"]


def test_a_ptbxl_patient_with_several_records_is_in_one_split(real):
    found = defaultdict(list)
    with (real / "data" / "ptbxl" / "ptbxl_database.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            patient = int(float(row["patient_id"]))
            found[patient].append(splits.ptbxl_split(int(row["strat_fold"]), patient))
    assert sum(len(each) > 1 for each in found.values()) > 50
    assert {split for each in found.values() for split in each} == set(SPLITS)
    assert [patient for patient, each in found.items() if len(set(each)) > 1] == []
