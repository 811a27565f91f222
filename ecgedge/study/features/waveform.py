"""The signal at 100 Hz: around a beat, or from the start of a recording, which repeats if it is short."""

import numpy as np

from ecgedge.study.cohort import RATE_HZ, Case, Form
from ecgedge.study.features import case_by_case

_BEFORE = 0.6  # of the length, so that the beat before is usually in sight


def start_s(case: Case, form: Form) -> float:
    return 0.0 if case.beat is None else case.time_s - _BEFORE * form.length_s


@case_by_case
def represent(case: Case, form: Form) -> np.ndarray:
    samples = round(start_s(case, form) * RATE_HZ) + np.arange(round(form.length_s * RATE_HZ))
    return case.ecg.filtered_mv.take(samples, axis=1, mode="wrap" if case.beat is None else "clip")
