"""A recipe: validated TOML that says how each model is built, trained, pruned and quantized."""

import math
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from ecgedge.bundles.bundle import Bundle
from ecgedge.bundles.layout import MODEL_GRAPHS
from ecgedge.data.table import is_table
from ecgedge.errors import InputError
from ecgedge.graph import receptive_field
from ecgedge.stream.arithmetic import RATE_HZ
from ecgedge.stream.rhythm.windows import LONGEST_FIELD_S
from ecgedge.stream.spec import SHAPES, Shape

Count = Annotated[int, Meta(ge=1, le=4096)]
Share = Annotated[float, Meta(ge=0, lt=1)]
_CORPORA = ("mitdb", "mitdb-paced", "svdb", "cinc2017", "ptbxl", "cinc2021", "vfdb", "ltafdb", "nstdb")

_INHERITED = ("copies", "dropout", "feature_dropout", "weight_decay", "class_weights", "quantize")
_FINE_TUNING: dict[str, Any] = {"batch_size": 16, "train": {"epochs": 30, "learning_rate": 0.0005}}


class _Table(msgspec.Struct, forbid_unknown_fields=True, frozen=True, kw_only=True):
    pass


class Convolution(_Table, frozen=True):
    kernel: Count
    stride: Count
    channels: Count


class Context(_Table, frozen=True):
    """A causal convolution over beats."""

    kernel: Count
    dilation: Count
    channels: Count


class Schedule(_Table, frozen=True):
    epochs: Count
    learning_rate: Annotated[float, Meta(gt=0, le=1)]


class Pruning(Schedule, frozen=True):
    keep: tuple[Count, ...]  # channels, for each convolution, dense layer and context layer
    max_loss: Share = 0.01
    compare_with_scratch: bool = True
    teachers: Annotated[int, Meta(ge=1, le=64)] = 1


class Quantizing(Schedule, frozen=True):
    """Quantization-aware fine-tuning runs only if calibration alone costs more than `max_loss`."""

    max_loss: Share = 0.005


class Reporting(_Table, frozen=True):
    """Which findings the bundle reports, by their validation scores, and how seldom it may flag a normal recording."""

    positive_patients: Annotated[int, Meta(ge=0)] = 0
    auroc: Share = 0.0
    false_alarms: Share = 0.03
    withheld: tuple[str, ...] = ()  # whatever they score


class ModelRecipe(_Table, frozen=True):
    data: Annotated[tuple[str, ...], Meta(min_length=1)]
    copies: Count  # augmented versions of each recording
    batch_size: Annotated[int, Meta(ge=2, le=65536)]
    convolutions: Annotated[tuple[Convolution, ...], Meta(min_length=1)]
    train: Schedule
    quantize: Quantizing
    prune: Pruning | None = None
    dense: tuple[Count, ...] = ()
    context: tuple[Context, ...] = ()
    dropout: Share = 0.0
    feature_dropout: Share = 0.0
    weight_decay: Share = 0.05
    momentum: Share = 0.9
    class_weights: dict[str, Annotated[float, Meta(gt=0, le=1000)]] = {}
    findings: tuple[str, ...] = ()
    report: Reporting = Reporting()
    fine_tune: bool = False

    @property
    def geometry(self) -> list[tuple[int, int]]:
        return [(layer.kernel, layer.stride) for layer in self.convolutions]

    @property
    def widths(self) -> tuple[int, ...]:
        return (
            *(layer.channels for layer in self.convolutions),
            *self.dense,
            *(layer.channels for layer in self.context),
        )


class Recipe(_Table, frozen=True):
    seed: Annotated[int, Meta(ge=0)] = 0
    detector: ModelRecipe | None = None
    referee: ModelRecipe | None = None
    classifier: ModelRecipe | None = None
    sentinel: ModelRecipe | None = None
    sequence: ModelRecipe | None = None
    window: ModelRecipe | None = None

    @property
    def models(self) -> dict[str, ModelRecipe]:
        return {name: model for name in SHAPES if (model := getattr(self, name)) is not None}


def read_recipe(path: Path, base: Path | None = None) -> Recipe:
    """A model with `fine_tune` takes the keys that it leaves out from the bundle `base`."""
    try:
        tables = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"))
        for name in SHAPES:
            if isinstance(table := tables.get(name), dict) and table.get("fine_tune") is True:
                tables[name] = over_base(table, name, base)
        recipe = msgspec.convert(tables, Recipe)
    except OSError as error:
        raise InputError(f"Cannot read the recipe {path}: {error.strerror}.") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {error}. docs/training.md lists the keys of a recipe.") from error
    if not recipe.models:
        raise InputError(f"{path} trains nothing. Add one of the tables {', '.join(f'[{name}]' for name in SHAPES)}.")
    for name, model in recipe.models.items():
        if problem := problem_of(SHAPES[name], model):
            raise InputError(f"{path}: in [{name}], {problem}.")
    return recipe


def over_base(table: dict[str, Any], name: str, base: Path | None) -> dict[str, Any]:
    if fixed := table.keys() & {"convolutions", "dense", "context"}:
        raise InputError(f"With fine_tune, [{name}] keeps the layers of the base bundle. Remove {min(fixed)}.")
    bundle = Bundle.open(base)
    old = msgspec.convert(bundle.manifest.models[name].recipe, ModelRecipe)
    widths = [len(layer.weight) for graph in MODEL_GRAPHS[name] for layer in bundle.graph(graph).convolutions][:-1]
    inherited = {key: msgspec.to_builtins(getattr(old, key)) for key in _INHERITED}
    inherited["convolutions"] = [
        {"kernel": kernel, "stride": stride, "channels": width}
        for (kernel, stride), width in zip(old.geometry, widths, strict=False)
    ]
    first_context = len(old.convolutions) + len(old.dense)
    inherited["context"] = [
        {"kernel": layer.kernel, "dilation": layer.dilation, "channels": width}
        for layer, width in zip(old.context, widths[first_context:], strict=True)
    ]
    merged = _FINE_TUNING | inherited | {"dense": widths[len(old.geometry) : first_context]} | table
    findings = msgspec.convert(table.get("findings", ()), tuple[str, ...])
    return merged | {"findings": tuple(dict.fromkeys(old.findings + findings))}


def problem_of(shape: Shape, model: ModelRecipe) -> str | None:
    if strange := [name for name in model.data if name not in _CORPORA and not is_table(name)]:
        return f"data names {strange[0]!r}, which is neither a .csv table nor one of {', '.join(_CORPORA)}"
    if model.findings and not shape.pooled:
        return "only the window model has findings"
    if len({*model.findings, *shape.labels}) < len(model.findings) + len(shape.labels):
        return "findings names a label twice, or a rhythm"
    if unknown := set(model.report.withheld) - set(model.findings):
        return f"report.withheld names {min(unknown)!r}, which is not in findings"
    if model.fine_tune and model.prune and model.prune.teachers > 1:
        return "a fine-tuned model has one teacher"
    if unknown := model.class_weights.keys() - {*shape.labels, *model.findings}:
        return f"class_weights names {min(unknown)!r}, but the labels are {', '.join(shape.labels + model.findings)}"
    if model.prune and len(model.prune.keep) != len(model.widths):
        return f"prune.keep needs {len(model.widths)} numbers, one for each layer"
    if model.prune and any(kept > width for kept, width in zip(model.prune.keep, model.widths, strict=True)):
        return "prune.keep asks for more channels than a layer has"
    if shape.lag:
        return _sequence_problem(shape, model)
    if model.context:
        return "only the sequence model has context layers"
    if shape.pooled or shape.streams:
        return _trunk_problem(model.geometry)
    length = shape.length
    for layer in model.convolutions:
        length = max((length - layer.kernel) // layer.stride + 1, 0)
    if length != 1:
        return f"the convolutions must take {shape.length} samples down to 1, but leave {length}"
    return None


def _sequence_problem(shape: Shape, model: ModelRecipe) -> str | None:
    if math.prod(stride for _, stride in model.geometry) != shape.length:
        return f"the strides must multiply to {shape.length}, which gives one step a beat"
    if any(kernel < stride for kernel, stride in model.geometry):
        return "no kernel may be shorter than its stride"
    if not model.dense:
        return "there must be a dense layer, which takes the features"
    if sum((layer.kernel - 1) * layer.dilation for layer in model.context) < shape.lag:
        return f"the context layers must reach back at least {shape.lag} beats, to the one that they judge"
    return None


def _trunk_problem(geometry: list[tuple[int, int]]) -> str | None:
    if math.prod(stride for _, stride in geometry) != RATE_HZ:
        return f"the strides must multiply to {RATE_HZ}, which gives one column a second"
    if any(kernel <= stride for kernel, stride in geometry):
        return "each kernel must be longer than its stride"
    if receptive_field(geometry) > LONGEST_FIELD_S * RATE_HZ:
        return f"a column may see at most {LONGEST_FIELD_S} s of signal; shorten the last kernels"
    return None
