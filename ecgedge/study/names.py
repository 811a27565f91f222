"""From a name such as `wavelet+intervals+xgboost`, and the user's settings, to a model."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import partial
from typing import Any

import msgspec
import numpy as np

from ecgedge.errors import InputError
from ecgedge.study.cohort import Cohort
from ecgedge.study.families import classical, edge
from ecgedge.study.families.criteria import CRITERIA, Baseline
from ecgedge.study.families.ensemble import Ensemble
from ecgedge.study.features import FEATURE_SETS
from ecgedge.study.networks import NETS, Neural
from ecgedge.study.settings import Settings
from ecgedge.study.study import Contender, Inputs, Study

_FEATURES = (*FEATURE_SETS, "vae")
_ON_SIGNALS = [name for name, net in NETS.items() if net.representation]
_ON_FEATURES = [*classical.ESTIMATORS, *(name for name in NETS if name not in _ON_SIGNALS)]
_NAMES = ["edge", "shipped", *_ON_SIGNALS, *FEATURE_SETS, *_ON_FEATURES, *CRITERIA]
_EITHER, _TAUGHT = "-or-", "edge-from-"


class Namer:
    """`changes` maps `KEY`, or `FAMILY.KEY`, to a value. A dotted key reaches into a table of the edge recipe."""

    def __init__(self, cohort: Cohort | None, changes: Mapping[str, Any]) -> None:
        self._cohort, self._changes, self._used = cohort, changes, set[str]()

    def models(self, names: Sequence[str]) -> list[Contender]:
        """Without a cohort, this only checks the names, which needs no data."""
        models = [self._model(name) for name in dict.fromkeys(each.lower().replace("_", "-") for each in names)]
        if not models:
            raise InputError("Name at least one model, as in --models edge,resnet,wavelet+random-forest.")
        if self._cohort is None:
            return models
        for model in (each for whole in models for each in _with_parts(whole)):
            if problem := model.problem(self._cohort):
                raise InputError(f"{model.name} cannot be in this study: {problem}.")
        if unused := self._changes.keys() - self._used:
            keys = sorted({key for whole in models for model in _with_parts(whole) for key in model.settings})
            raise InputError(
                f"None of these models has a setting {min(unused)}. They have: {', '.join(keys) or 'none'}."
            )
        return models

    def _model(self, name: str) -> Contender:
        if _EITHER in name:
            return Ensemble(name, {}, [self._model(part) for part in name.split(_EITHER)])
        if name == "edge" or name.startswith(_TAUGHT):
            teachers = [self._model(name.removeprefix(_TAUGHT))] if name != "edge" else []
            if not all(isinstance(teacher, Neural) for teacher in teachers):
                raise InputError(f"The teacher in {name} must be a network, such as resnet or wavelet+mlp.")
            defaults = edge.defaults_of(self._cohort) if self._cohort and not self._cohort.columns else {}
            return edge.Edge(name, self._settings("edge", defaults), teachers)
        if name == "shipped":
            return edge.Shipped(name, {})
        if name in CRITERIA:
            return Baseline(name, {})
        return Neural(name, self._net_settings(name), (), name) if name in _ON_SIGNALS else self._on_features(name)

    def _on_features(self, name: str) -> Contender:
        words = [word.strip() for word in name.split("+")]
        if strange := [word for word in words if word not in (*_FEATURES, *_ON_FEATURES)]:
            guess = "".join(f" Did you mean {each}?" for each in get_close_matches(strange[0], {*_NAMES} - {*words}, 1))
            raise InputError(
                f"There is no model or feature set {strange[0]!r} here.{guess} docs/studies.md lists them."
            )
        sets = [word for word in dict.fromkeys(words) if word in _FEATURES]
        family, *others = [word for word in words if word in _ON_FEATURES] or ["random-forest"]
        if others:
            raise InputError(f"{name} has two classifiers. Separate models with a comma.")
        if self._cohort and self._cohort.columns and set(sets) - {"intervals"}:
            raise InputError(f"A table of measurements has no signal for {name}. Name the classifier alone.")
        parts = [self._model("vae")] if "vae" in sets else []
        features = partial(_joined, sets or ["intervals"], parts)
        if family in NETS:
            return Neural(name, self._net_settings(family), parts, family, features)
        return classical.Classical(name, self._settings(family, classical.defaults_of(family)), parts, family, features)

    def _net_settings(self, family: str) -> dict[str, Any]:
        defaults = msgspec.to_builtins(Settings(**NETS[family].defaults))
        if not defaults["pretrain_epochs"]:
            del defaults["pretrain_epochs"]
        settings = self._settings(family, defaults)
        try:
            msgspec.convert(settings, Settings)
        except msgspec.ValidationError as error:
            raise InputError(f"A setting of {family} is wrong: {error}.") from error
        return settings

    def _settings(self, family: str, defaults: Mapping[str, Any]) -> dict[str, Any]:
        settings = dict(defaults)
        # A change that names the family comes last, and so wins.
        for given in sorted(self._changes, key=lambda given: given.startswith(f"{family}.")):
            key, _, inner = given.removeprefix(f"{family}.").removeprefix("train.").partition(".")
            if key in settings and (not inner or isinstance(settings[key] or {}, dict)):
                settings[key] = (settings[key] or {}) | {inner: self._changes[given]} if inner else self._changes[given]
                self._used.add(given)
        return settings


def _with_parts(model: Contender) -> Iterator[Contender]:
    yield model
    for part in model.parts:
        yield from _with_parts(part)


def _joined(sets: Sequence[str], parts: Sequence[Contender], study: Study) -> Inputs:
    found = [_latents(study, parts[0]) if name == "vae" else study.inputs(name) for name in sets]
    names = [name for each in found for name in each.names]
    return Inputs(np.hstack([each.values for each in found]), names, sum(each.latency_ms for each in found))


def _latents(study: Study, vae: Contender) -> Inputs:
    finished = study.finished(vae)
    latents = finished.chances["latents"]
    return Inputs(latents, [f"vae {number}" for number in range(latents.shape[1])], finished.about.latency_ms)
