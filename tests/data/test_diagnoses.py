"""The data sets' codes."""

import csv

from ecgedge.data.diagnoses import SUPERCLASSES, kinds_of


def test_the_superclasses_are_ptbxls_own(real):
    with (real / "data" / "ptbxl" / "scp_statements.csv").open(encoding="utf-8") as file:
        classes = {row[""]: row["diagnostic_class"] for row in csv.DictReader(file)}
    assert {code: "".join(kinds_of([code]) & set(SUPERCLASSES)) for code in classes} == classes
