"""scikit-learn, XGBoost and LightGBM on features. Findings get a classifier each."""

import pickle
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter

from ecgedge.errors import InputError
from ecgedge.study.study import Contender, Inputs, Predictions, Study, latency_ms

_BOOSTING = {"n_estimators": 200, "learning_rate": 0.05, "max_depth": 4, "subsample": 0.8}
ESTIMATORS: dict[str, tuple[str, dict[str, Any]]] = {
    "logistic": ("sklearn.linear_model.LogisticRegression", {"C": 0.1, "max_iter": 500}),
    "knn": ("sklearn.neighbors.KNeighborsClassifier", {"n_neighbors": 25, "weights": "distance"}),
    "linear-svc": ("sklearn.svm.LinearSVC", {"C": 0.01}),
    "rbf-svc": ("sklearn.svm.SVC", {}),
    "tree": ("sklearn.tree.DecisionTreeClassifier", {"max_depth": 8, "min_samples_leaf": 10}),
    "random-forest": (
        "sklearn.ensemble.RandomForestClassifier",
        {"n_estimators": 150, "min_samples_leaf": 3, "n_jobs": -1},
    ),
    "adaboost": ("sklearn.ensemble.AdaBoostClassifier", {"n_estimators": 100, "learning_rate": 0.5}),
    "naive-bayes": ("sklearn.naive_bayes.GaussianNB", {}),
    "gradient-boosting": ("sklearn.ensemble.GradientBoostingClassifier", _BOOSTING | {"max_features": "sqrt"}),
    "xgboost": ("xgboost.XGBClassifier", _BOOSTING | {"colsample_bytree": 0.5, "max_bin": 64}),
    "lightgbm": (
        "lightgbm.LGBMClassifier",
        _BOOSTING
        | {"subsample_freq": 1, "colsample_bytree": 0.5, "max_bin": 63, "importance_type": "gain", "verbose": -1},
    ),
}
_FARTHEST = 10.0  # standard deviations


def _estimator(family: str, **parameters: Any) -> Any:
    module, _, name = ESTIMATORS[family][0].rpartition(".")
    return getattr(import_module(module), name)(**parameters)


def defaults_of(family: str) -> dict[str, Any]:
    """Every parameter that the library's estimator has."""
    parameters = _estimator(family).get_params() | ESTIMATORS[family][1]
    if family == "logistic":
        del parameters["alpha"]  # it is set by C, as for the support vector machines
    plain = {name: value for name, value in parameters.items() if value == value and name != "random_state"}
    return plain | {"balanced": True, "seed": 0}


@dataclass(frozen=True)
class Classical(Contender):
    family: str = ""
    features: Callable[[Study], Inputs] | None = None

    def was_trained_with(self, settings: Mapping[str, Any]) -> bool:
        """A library's releases add and drop parameters."""
        then = defaults_of(self.family) | dict(settings)
        return not self.parts and all(then[name] == value for name, value in self.settings.items())

    def train(self, study: Study, folder: Path) -> Predictions:
        assert self.features
        cohort, inputs, train = study.cohort, self.features(study), study.cohort.within("train")
        scaler = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler())
        scaler.fit(inputs.values[train].astype(float))

        def scaled(values: np.ndarray) -> np.ndarray:
            return scaler.transform(values.astype(float)).clip(-_FARTHEST, _FARTHEST)

        values, truth = scaled(inputs.values[train]), cohort.truth[train]
        targets = [truth.argmax(axis=1)] if cohort.exclusive else truth.T
        fitted = [self._fitted(values[each >= 0], each[each >= 0].astype(int)) for each in targets]

        def chances_of(values: np.ndarray) -> np.ndarray:
            given = scaled(values)
            found = [_chances(estimator, given) for estimator in fitted]
            return found[0] if cohort.exclusive else np.column_stack([each[:, 1] for each in found])

        chances = np.full(cohort.truth.shape, np.nan)
        chances[~train] = chances_of(inputs.values[~train])
        for estimator in fitted:
            if "n_jobs" in self.settings and self.family != "logistic":
                estimator.set_params(n_jobs=1)
        about: dict[str, Any] = {
            "size_bytes": len(pickle.dumps(fitted)),  # only measured: nothing stores or loads it
            "latency_ms": round(inputs.latency_ms + latency_ms(lambda: chances_of(inputs.values[:1])), 3),
        }
        if hasattr(fitted[0], "feature_importances_"):
            each = np.array([estimator.feature_importances_ for estimator in fitted], float)
            shares = (each / np.maximum(each.sum(axis=1, keepdims=True), 1e-12)).mean(axis=0)
            about["importances"] = {inputs.names[at]: round(float(shares[at]), 6) for at in np.argsort(-shares)}
        return Predictions({"scored": chances}, about)

    def _fitted(self, values: np.ndarray, classes: np.ndarray) -> Any:
        parameters = {name: value for name, value in self.settings.items() if name not in ("balanced", "seed")}
        inverse_alpha = parameters.pop("C") if self.family == "logistic" else 1
        estimator = _estimator(self.family, **parameters)
        if "random_state" in estimator.get_params():
            estimator.set_params(random_state=self.settings["seed"])
        if isinstance(parameters.get("n_neighbors"), int):
            estimator.set_params(n_neighbors=min(parameters["n_neighbors"], len(values)))
        weighted = self.settings["balanced"] and has_fit_parameter(estimator, "sample_weight")
        weights = {"sample_weight": compute_sample_weight("balanced", classes)} if weighted else {}
        try:
            if self.family == "logistic":
                estimator.set_params(alpha=1 / inverse_alpha)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                return estimator.fit(values, classes, **weights)
        except Exception as error:  # each library has its own exception types
            raise InputError(f"{self.name} cannot be trained with those settings: {error}") from error


def _chances(estimator: Any, values: np.ndarray) -> np.ndarray:
    """A support vector machine has only margins, which rank cases but are not calibrated."""
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(values)
    margins = estimator.decision_function(values)
    return softmax(margins, axis=1) if margins.ndim > 1 else expit(np.column_stack((-margins, margins)))
