"""tsfresh's efficient set of features, for each lead."""

import logging

import numpy as np
import pandas as pd
from tsfresh.feature_extraction import EfficientFCParameters, extract_features

from ecgedge.study.cohort import Case, Form
from ecgedge.study.features import waveform

logging.getLogger("tsfresh").setLevel(logging.ERROR)  # it reports an optional package that this set does not use
_CALCULATORS = EfficientFCParameters()


def represent(case: Case, form: Form) -> dict[str, float]:
    leads = pd.DataFrame(waveform.represent(case, form).T.astype(float), columns=list(form.leads)).assign(case=0)
    with np.errstate(all="ignore"):
        found = extract_features(leads, _CALCULATORS, column_id="case", n_jobs=0, disable_progressbar=True)
    return found.iloc[0].to_dict()
