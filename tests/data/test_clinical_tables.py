"""Echoes and measurements, as people save them."""

from datetime import date

import numpy as np
import pytest

from ecgedge import InputError
from ecgedge.data.echo import Echoes
from ecgedge.data.measurements import read_measurements

ECG_DAY = date(2026, 3, 20)


def paired(tmp_path, rows, sex="female", header="patient,date,lvef,lv_mass_index"):
    (tmp_path / "echo.csv").write_text(f"{header}\n{rows}", encoding="utf-8")
    return Echoes(tmp_path / "echo.csv").findings("p1", ECG_DAY, sex)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("p1,2026-03-06,50,", {"lvef_50_or_more"}),
        ("p1,2026-04-03,49.5,", {"lvef_40_to_49"}),
        ("p1,2026-03-05,20,", set()),
        ("p2,2026-03-20,20,", set()),
        ("p1,2026-03-10,60,\nP1,2026-03-22,30,\np1,2026-03-20,,", {"lvef_30_to_39"}),
        ("p1,03/10/2026,35,\np2,03/25/2026,60,", {"lvef_30_to_39"}),
        ("p1,10/03/2026,35,\np2,25/03/2026,60,", {"lvef_30_to_39"}),
        ("p1,10 Mar 2026,35,", {"lvef_30_to_39"}),
        ("p1,20.3.2026,29%,", {"lvef_under_30"}),
        ("p1,2026/03/20 10:15,0.4,", {"lvef_40_to_49"}),
        ("p1,2026-05-04,20,96", {"lvh_by_echo"}),
        ("p1,2026-05-05,20,96", set()),
    ],
)
def test_an_ecg_takes_the_nearest_echo_in_time(tmp_path, rows, expected):
    assert {name for name, present in paired(tmp_path, rows).items() if present} == expected


@pytest.mark.parametrize(
    ("mass", "verdicts"),
    [(95, (False, False, False)), (96, (True, False, None)), (115, (True, False, None)), (116, (True, True, True))],
)
def test_the_limit_of_mass_depends_on_sex(tmp_path, mass, verdicts):
    found = [paired(tmp_path, f"p1,2026-03-20,,{mass}", sex) for sex in ("female", "male", None)]
    assert tuple(each.get("lvh_by_echo") for each in found) == verdicts


def test_a_spreadsheets_echo_table_reads_the_same(tmp_path):
    saved = paired(tmp_path, ";;;\nP1;20.03.2026;35,5;120", header="\ufeffEchoes\nPatient ID;Date;LVEF (%);LVMI (g/m²)")
    assert saved == paired(tmp_path, "p1,2026-03-20,35.5,120")


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("p1,03/04/2026,50,", "either way round"),
        ("p1,,50,", "date is empty"),
        ("p1,2026-03-20,normal,", "lvef is not a number"),
        ("p1,2026-03-20,0,", "not from 5 to 95"),
        ("p1,2026-03-20,,", "needs a column lvef"),
    ],
)
def test_a_doubtful_echo_is_refused(tmp_path, rows, words):
    with pytest.raises(InputError, match=words):
        paired(tmp_path, rows)


def test_measurements_leave_out_ids_and_come_in_milliseconds(tmp_path):
    def read(text):
        (tmp_path / "m.csv").write_text(text)
        return read_measurements(tmp_path / "m.csv", "angina", ())

    clean = read("patient,qt_ms,sex,angina\n1,400,F,1\n2,,M,0\n3,380,M,\n")
    saved = read(
        "Name;PersonID;Birth date;QT interval (s);Gender;Angina\nA;1;1960;0,4;female;Yes\nB;2;1970;NA;male;no\n"
    )
    assert clean.columns == saved.columns == ["qt_ms", "sex"]
    np.testing.assert_array_equal(saved.values, [[400, 1], [np.nan, 0]])
    np.testing.assert_array_equal(saved.values, clean.values)
    assert read("patient,qt,remarks,angina\n1,400,seen twice,1\n").columns == ["qt_ms"]
    with pytest.raises(InputError, match="line 3: its rr_ms looks like seconds"):
        read("patient,rr,angina\n1,850,1\n2,1.050,0\n")
    with pytest.raises(InputError, match="line 2: its angina must be 1 or 0"):
        read("patient,qt,angina\n1,400,maybe\n")
