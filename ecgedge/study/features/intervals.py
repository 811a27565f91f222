"""What an ECG machine prints: intervals, axes, amplitudes and voltage-time integrals, with sex and age."""

import numpy as np

from ecgedge.data.leads import INDEPENDENT, by_name, orthogonal
from ecgedge.stream.summary.median_beat import BEAT_RATE_HZ
from ecgedge.stream.summary.waves import delineate, intervals_ms
from ecgedge.study.cohort import Case, Form
from ecgedge.study.features import case_by_case

_STEP_MS = 1000 / BEAT_RATE_HZ
_P_LENGTH = 27


def measured(case: Case, form: Form, as_recorded: bool = False) -> dict[str, float | None]:
    beat_mv, rr_s, record = case.representative(as_recorded), case.rr_s, case.ecg.record
    marks = delineate(beat_mv, rr_s)
    beat_mv = beat_mv - beat_mv[:, marks.qrs_onset, None]
    qrs, leads = slice(marks.qrs_onset, marks.qrs_end + 1), by_name(beat_mv, form.leads)
    qrst = marks.t_end and slice(marks.qrs_onset, marks.t_end)
    found = intervals_ms(marks, rr_s)
    if "aVF" in leads:
        waves = {
            "p": marks.p_onset and slice(marks.p_onset, min(marks.p_onset + _P_LENGTH, marks.qrs_onset)),
            "qrs": qrs,
            "t": marks.t_end and slice(marks.qrs_end, marks.t_end),
        }
        for name, span in waves.items():
            # An augmented lead is shorter than a bipolar one.
            down, left = (2 / np.sqrt(3) * leads["aVF"][span].sum(), leads["I"][span].sum()) if span else (np.nan, 0)
            found[f"{name}_axis_deg"] = np.degrees(np.arctan2(down, left))
    if len(form.leads) == len(INDEPENDENT):
        leads["3d"] = np.linalg.norm(orthogonal(beat_mv), axis=0)
    for name, lead_mv in leads.items():
        found[f"{name} r_mv"] = max(lead_mv[qrs].max(), 0)
        found[f"{name} s_mv"] = max(-lead_mv[qrs].min(), 0)
        found[f"{name} qrs_vti_mv_ms"] = np.abs(lead_mv[qrs]).sum() * _STEP_MS
        found[f"{name} qrst_vti_mv_ms"] = np.abs(lead_mv[qrst]).sum() * _STEP_MS if qrst else None
    found.pop("3d s_mv", None)
    if not beat_mv.any():
        found = dict.fromkeys(found)
    # PTB-XL writes every age over 89 as 300.
    age_years = record.age_years and min(record.age_years, 90)
    return found | {"female": float(record.sex == "female") if record.sex else None, "age_years": age_years}


represent = case_by_case(measured)
