"""tsfresh's efficient set of features, for each lead."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd
from tsfresh.feature_extraction import EfficientFCParameters, extract_features

from ecgedge.study.cohort import Case, Form
from ecgedge.study.features import waveform

logging.getLogger("tsfresh").setLevel(logging.ERROR)  # it reports an optional package that this set does not use
_CALCULATORS = EfficientFCParameters()


def represent(cases: Sequence[Case], form: Form) -> dict[str, np.ndarray]:
    leads_mv = waveform.represent(cases, form).astype(float)
    table = pd.DataFrame(np.vstack(leads_mv.mT), columns=list(form.leads))
    table["case"] = np.arange(len(cases)).repeat(leads_mv.shape[2])
    with np.errstate(all="ignore"):
        found = extract_features(table, _CALCULATORS, column_id="case", n_jobs=0, disable_progressbar=True)
    return {name: column.to_numpy() for name, column in found.items()}
