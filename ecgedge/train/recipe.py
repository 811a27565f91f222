"""A recipe: validated TOML that says how each model is built, trained, pruned and quantized."""

import math
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta

from ecgedge.data.record import BEAT_LABELS, RHYTHM_LABELS
from ecgedge.errors import InputError
from ecgedge.runtime.graph import receptive_field
from ecgedge.stream import candidates, describe, segment, statistics
from ecgedge.stream.condition import RATE_HZ
from ecgedge.stream.windows import LONGEST_FIELD_S

Count = Annotated[int, Meta(ge=1, le=4096)]
Share = Annotated[float, Meta(ge=0, lt=1)]
CorpusName = Literal["mitdb", "svdb", "cinc2017", "ptbxl", "cinc2021", "nstdb"]


class Shape(NamedTuple):
    """What the stream gives a model, and what it wants back."""

    length: int
    channels: int
    feature_count: int
    labels: tuple[str, ...]
    pooled: bool = False


SHAPES = {
    "detector": Shape(candidates.BEFORE + candidates.AFTER, 1, 0, ("noise", "beat")),
    "classifier": Shape(segment.BEFORE + segment.AFTER, len(describe.CHANNELS), len(describe.FEATURES), BEAT_LABELS),
    "window": Shape(RATE_HZ, 1, statistics.FEATURE_COUNT, RHYTHM_LABELS, pooled=True),
}


class _Table(msgspec.Struct, forbid_unknown_fields=True, frozen=True, kw_only=True):
    pass


class Convolution(_Table, frozen=True):
    kernel: Count
    stride: Count
    channels: Count


class Schedule(_Table, frozen=True):
    epochs: Count
    learning_rate: Annotated[float, Meta(gt=0, le=1)]


class Pruning(Schedule, frozen=True):
    keep: tuple[Count, ...]  # channels, for each convolution and then each dense layer
    max_loss: Share = 0.01
    compare_with_scratch: bool = True


class Quantizing(Schedule, frozen=True):
    """Quantization-aware fine-tuning runs only if calibration alone costs more than `max_loss`."""

    max_loss: Share = 0.005


class ModelRecipe(_Table, frozen=True):
    data: Annotated[tuple[CorpusName, ...], Meta(min_length=1)]
    copies: Count  # augmented versions of each recording
    batch_size: Annotated[int, Meta(ge=2, le=65536)]
    convolutions: Annotated[tuple[Convolution, ...], Meta(min_length=1)]
    train: Schedule
    quantize: Quantizing
    prune: Pruning | None = None
    dense: tuple[Count, ...] = ()
    dropout: Share = 0.0
    weight_decay: Share = 0.05
    class_weights: dict[str, Annotated[float, Meta(gt=0, le=1000)]] = {}

    @property
    def geometry(self) -> list[tuple[int, int]]:
        return [(layer.kernel, layer.stride) for layer in self.convolutions]

    @property
    def widths(self) -> tuple[int, ...]:
        return (*(layer.channels for layer in self.convolutions), *self.dense)


class Recipe(_Table, frozen=True):
    seed: Annotated[int, Meta(ge=0)] = 0
    detector: ModelRecipe | None = None
    classifier: ModelRecipe | None = None
    window: ModelRecipe | None = None

    @property
    def models(self) -> dict[str, ModelRecipe]:
        return {name: model for name in SHAPES if (model := getattr(self, name)) is not None}


def read_recipe(path: Path) -> Recipe:
    try:
        recipe = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Recipe)
    except OSError as error:
        raise InputError(f"Cannot read the recipe {path}: {error.strerror}.") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {error}. docs/training.md lists the keys of a recipe.") from error
    if not recipe.models:
        raise InputError(f"{path} trains nothing. Add a [detector], [classifier] or [window] table.")
    for name, model in recipe.models.items():
        if problem := _problem(SHAPES[name], model):
            raise InputError(f"{path}: in [{name}], {problem}.")
    return recipe


def _problem(shape: Shape, model: ModelRecipe) -> str | None:
    if unknown := model.class_weights.keys() - set(shape.labels):
        return f"class_weights names {min(unknown)!r}, but the labels are {', '.join(shape.labels)}"
    if model.prune and len(model.prune.keep) != len(model.widths):
        return f"prune.keep needs {len(model.widths)} numbers, one for each convolution and dense layer"
    if model.prune and any(kept > width for kept, width in zip(model.prune.keep, model.widths, strict=True)):
        return "prune.keep asks for more channels than a layer has"
    if shape.pooled:
        return _trunk_problem(model.geometry)
    length = shape.length
    for layer in model.convolutions:
        length = max((length - layer.kernel) // layer.stride + 1, 0)
    if length != 1:
        return f"the convolutions must take {shape.length} samples down to 1, but leave {length}"
    return None


def _trunk_problem(geometry: list[tuple[int, int]]) -> str | None:
    if math.prod(stride for _, stride in geometry) != RATE_HZ:
        return f"the strides must multiply to {RATE_HZ}, which gives one column a second"
    if any(kernel <= stride for kernel, stride in geometry):
        return "each kernel must be longer than its stride"
    if receptive_field(geometry) > LONGEST_FIELD_S * RATE_HZ:
        return f"a column may see at most {LONGEST_FIELD_S} s of signal; shorten the last kernels"
    return None
