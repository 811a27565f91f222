"""The representative beat: 0.75 s at 125 Hz. Twelve leads become X, Y, Z and their RMS."""

import numpy as np

from ecgedge.data.leads import INDEPENDENT, orthogonal
from ecgedge.stream.summary.median_beat import BEAT_RATE_HZ, PEAK
from ecgedge.study.cohort import Case, Form
from ecgedge.study.features import case_by_case

RATE_HZ = BEAT_RATE_HZ // 2
BEFORE, LENGTH = 34, 94


@case_by_case
def represent(case: Case, form: Form) -> np.ndarray:
    beat_mv = case.representative()[:, PEAK - 2 * BEFORE :: 2][:, :LENGTH]
    if len(form.leads) == len(INDEPENDENT):
        xyz_mv = orthogonal(beat_mv)
        beat_mv = np.vstack((xyz_mv, np.sqrt((xyz_mv**2).mean(axis=0))))
    return beat_mv.astype(np.float32)
