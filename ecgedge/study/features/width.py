"""The QRS duration in all of a record's leads, so that subgroups are the same whichever leads a study has."""

from ecgedge.stream.summary.waves import delineate, intervals_ms
from ecgedge.study.cohort import Case, Ecg, Form
from ecgedge.study.features import case_by_case


@case_by_case
def represent(case: Case, form: Form) -> dict[str, float | None]:
    whole = Ecg(case.ecg.record, range(len(case.ecg.record.leads_mv)))
    beat_mv, rr_s = Case(whole).representative(as_recorded=True), whole.found_s[1]
    return {"qrs_ms": intervals_ms(delineate(beat_mv, rr_s), rr_s)["qrs_ms"] if beat_mv.any() else None}
