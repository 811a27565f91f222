"""Search a model's settings on validation data with Optuna, and score only the winner on test data."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import optuna

from ecgedge.errors import InputError
from ecgedge.evaluate.bootstrap import Scores
from ecgedge.study.compare import compare
from ecgedge.study.names import Namer
from ecgedge.study.scores import accuracy_lower_bound, macro_auroc
from ecgedge.study.study import Study

Range = tuple[float, float]
Space = Mapping[str, Range | list[Any]]
_USUAL: Space = {
    "momentum": (0.5, 0.98),
    "batch_size": [16, 32, 64, 128],
    "max_depth": (2, 12),
    "min_samples_leaf": (1, 30),
    "n_neighbors": (3, 100),
    "C": (0.001, 100.0),
    "var_smoothing": (1e-10, 0.1),
}


def tune(study: Study, name: str, fixed: Mapping[str, Any], space: Space, trials: int, repeats: int) -> Scores:
    """The search is seeded and its models are cached, so a second call replays it and goes on."""
    (model,) = Namer(study.cohort, fixed).models([name])
    space = space or _usual_space(model.settings, fixed)
    if not space:
        raise InputError(f"{model.name} has nothing to search by default. Pass --search KEY=LOW:HIGH.")
    search = Study(study.cohort.only(~study.cohort.within("test")), study.data, study.folder, study.progress)
    validation = search.cohort.within("validation")
    first_seed = fixed.get("seed", 0)

    def objective(trial: optuna.Trial) -> float:
        changes = {**fixed, **{key: _suggested(trial, key, values) for key, values in space.items()}}
        seeds = ({"seed": first_seed + repeat} for repeat in range(repeats))
        models = (Namer(search.cohort, changes | seed).models([name])[0] for seed in seeds)
        found = (search.finished(each).chances["scored"][validation] for each in models)
        aurocs = [macro_auroc(search.cohort.truth[validation], chances) for chances in found]
        if math.isnan(aurocs[0]):
            raise InputError("No label has validation cases on both sides, so there is nothing to choose by.")
        trial.set_user_attr("aurocs", aurocs)
        study.progress.console.print(f"Trial {trial.number + 1} of {trials}: validation AUROC {np.mean(aurocs):.4f}")
        return float(np.mean(aurocs))

    trials_done = _search(objective, trials)
    best = max(trials_done, key=lambda trial: trial.value or 0)
    (line,) = compare(study, Namer(study.cohort, {**fixed, **best.params}).models([name]))
    return line | {
        "best": best.params,
        "validation_auroc": round(best.value or 0, 6),
        "accuracy_lower_bound": accuracy_lower_bound(line["accuracy"], line["patients"]),
        "trials": [{"settings": each.params, "validation_aurocs": each.user_attrs["aurocs"]} for each in trials_done],
    }


def _search(objective: Callable[[optuna.Trial], float], count: int) -> Sequence[optuna.trial.FrozenTrial]:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=6)
    search = optuna.create_study(direction="maximize", sampler=sampler)
    search.optimize(objective, count)
    return search.trials


def _usual_space(settings: Mapping[str, Any], fixed: Mapping[str, Any]) -> Space:
    rate = settings.get("learning_rate")
    space = {"learning_rate": (rate / 10, min(10.0 * rate, 1.0))} if isinstance(rate, float) else {}
    return {key: values for key, values in {**space, **_USUAL}.items() if key in settings and key not in fixed}


def _suggested(trial: optuna.Trial, key: str, values: Range | list[Any]) -> Any:
    if isinstance(values, list):
        return trial.suggest_categorical(key, values)
    low, high = values
    log = 0 < 10 * low <= high
    if isinstance(low, int) and isinstance(high, int):
        return trial.suggest_int(key, low, high, log=log)
    return trial.suggest_float(key, low, high, log=log)
