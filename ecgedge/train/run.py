"""`train`, `prune` and `quantize`: the models in order, from a recipe or a checkpoint to a folder."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import msgspec
from rich.progress import Progress

from ecgedge.bundles.bundle import Bundle, Manifest
from ecgedge.bundles.layout import FORMAT, MODEL_GRAPHS, Files, arrays_name
from ecgedge.data.corpora import CORPORA, corpus_folder
from ecgedge.data.diagnoses import LVEF_CLASSES
from ecgedge.data.table import Table, is_table, table_path
from ecgedge.errors import InputError
from ecgedge.files import new_folder, require_unused, write_bytes
from ecgedge.runtime.backends import Model
from ecgedge.runtime.models import Finding, Measurement, ModelEntry
from ecgedge.stream.spec import SHAPES, pipeline_spec
from ecgedge.train.assess import assess
from ecgedge.train.balance import balancing_weights
from ecgedge.train.measure import models_of, named_graphs
from ecgedge.train.network import stored_network
from ecgedge.train.package import package
from ecgedge.train.recipe import ModelRecipe, read_recipe
from ecgedge.train.stages import FLOAT_STAGES, Stages
from ecgedge.train.task import Reader, Task, Tasks

_JOB = "job.json"
_Identity = tuple[dict[str, tuple[ModelRecipe, int]], tuple[str, ...], str | None, str]


@dataclass(frozen=True)
class Job:
    recipes: dict[str, tuple[ModelRecipe, int]]  # with its seed, for each model to work on
    source: Path | None  # has the other models, and the `inherited` stages of these; None is the shipped bundle
    inherited: tuple[str, ...]
    prunes: bool
    quantizes: bool


def train_job(recipe_path: Path, base: Path | None, until: str) -> Job:
    recipe = read_recipe(recipe_path, base)
    recipes = {name: (model, recipe.seed) for name, model in recipe.models.items()}
    return Job(recipes, base, (), prunes=until != "float", quantizes=until == "int8")


def prune_job(checkpoint: Path, recipe_path: Path | None) -> Job:
    recipes = _continued(checkpoint, recipe_path, "prune")
    if not any(model.prune for model, _ in recipes.values()):
        raise InputError("The recipe has no prune table. Pass --recipe with one.")
    return Job(recipes, checkpoint, ("float",), prunes=True, quantizes=False)


def quantize_job(checkpoint: Path, recipe_path: Path | None) -> Job:
    return Job(_continued(checkpoint, recipe_path, "quantize"), checkpoint, FLOAT_STAGES, prunes=False, quantizes=True)


def _continued(checkpoint: Path, recipe_path: Path | None, step: str) -> dict[str, tuple[ModelRecipe, int]]:
    """The checkpoint's own recipes, with the table of `step` taken from `recipe_path` if there is one."""
    changes = read_recipe(recipe_path, checkpoint).models if recipe_path else {}
    recipes, bundle = {}, Bundle.open(checkpoint)
    for name, entry in bundle.manifest.models.items():
        trained, quantized = bool(entry.measurements), arrays_name(MODEL_GRAPHS[name][0], "int8") in bundle.files
        if quantized and not (trained and name in changes):
            continue
        try:
            model = msgspec.convert(entry.recipe, ModelRecipe)
        except msgspec.ValidationError as error:
            raise InputError(f"The recipe of the {name} in {checkpoint} is damaged: {error}") from error
        if change := changes.get(name):
            if (change.convolutions, change.dense, change.context) != (model.convolutions, model.dense, model.context):
                raise InputError(f"The layers of [{name}] in {recipe_path} are not those of {checkpoint}.")
            model = msgspec.structs.replace(model, **{step: getattr(change, step)})
        if arrays_name(name, "float") not in bundle.files:
            raise InputError(f"{checkpoint} has no float weights for the {name}. Train it again.")
        recipes[name] = (model, entry.seed)
    if not recipes:
        raise InputError(f"{checkpoint} is already quantized. To {step} it anew, pass --recipe.")
    return recipes


def run(job: Job, data: Path, out: Path, progress: Progress, reader: Reader | None = None) -> Bundle:
    """Do the job in `<out>.checkpoint`, which a second call picks up, and then write `out`.

    A `reader` gives records in place of those in `data`.
    """
    require_unused(out)
    job = replace(
        job, recipes={name: (_for_data(name, model, data), seed) for name, (model, seed) in job.recipes.items()}
    )
    builds_on = len(job.recipes) < len(SHAPES) or job.inherited or any(m.fine_tune for m, _ in job.recipes.values())
    source = Bundle.open(job.source) if builds_on else None
    entries: dict[str, ModelEntry] = dict(source.manifest.models) if source else {}
    kept = [name for name in entries if name not in job.recipes]
    upstream: dict[str, Model] = {}
    work = _work_folder(job, data, out)
    if source:
        upstream = models_of({graph: source.graph(graph) for name in kept for graph in MODEL_GRAPHS[name]})
        _copy(source.files, work, (arrays_name(name, stage) for name in job.recipes for stage in job.inherited))

    tasks, networks = Tasks(data, progress, reader), {}
    learnt: list[str] = []
    for name in (name for name in SHAPES if name in job.recipes):
        recipe, seed = job.recipes[name]
        base = stored_network(source, name, "pruned") if source and recipe.fine_tune and not job.inherited else None
        task = tasks.build(name, recipe, seed, upstream)
        recipe = _with_lvef_weights(recipe, task)
        networks[name], rows = Stages(task, recipe, seed, work, progress, base).run(job.prunes, job.quantizes)
        upstream |= models_of(named_graphs(name, networks[name]))
        learnt += compress(recipe.findings, task.learnt)
        entries[name] = _entry(task, recipe, seed, rows, entries[name] if recipe.fine_tune else None)

    manifest = Manifest(FORMAT, pipeline_spec(), {name: entries[name] for name in SHAPES})
    require_unused(out)
    with new_folder(out) as folder:
        bundle = Bundle(Files(folder), manifest)
        stages = ("float", "pruned") if job.quantizes else FLOAT_STAGES
        _copy(Files(work), folder, (arrays_name(name, stage) for name in job.recipes for stage in stages))
        if source:
            stems = {stem for name in kept for stem in (name, *MODEL_GRAPHS[name])}
            _copy(source.files, folder, (name for name in source.files.names() if name.partition(".")[0] in stems))
        bundle.save_manifest()
        if job.quantizes:
            package(bundle, networks)
        if job.quantizes and "window" in networks and entries["window"].findings:
            entries["window"].findings = assess(bundle, networks["window"].recipe, tasks.records, learnt)
            bundle.save_manifest()
    shutil.rmtree(work)
    return Bundle.open(out)


def _with_lvef_weights(recipe: ModelRecipe, task: Task) -> ModelRecipe:
    """About one patient in a hundred is in the lowest class."""
    balanced = zip(recipe.findings, balancing_weights(task.train.findings).tolist(), strict=True)
    weights = {name: round(weight, 4) for name, weight in balanced if name in LVEF_CLASSES}
    return msgspec.structs.replace(recipe, class_weights=weights | recipe.class_weights)


def _entry(task: Task, recipe: ModelRecipe, seed: int, rows: list[Measurement], base: ModelEntry | None) -> ModelEntry:
    credits = [*(base.credits if base else ()), *(CORPORA[each].credit for each in recipe.data if each in CORPORA)]
    table, findings = msgspec.to_builtins(recipe), [Finding(name) for name in recipe.findings]
    return ModelEntry(SHAPES[task.name].labels, seed, table, [*dict.fromkeys(credits)], task.score_name, rows, findings)


def _for_data(name: str, recipe: ModelRecipe, data: Path) -> ModelRecipe:
    """Check that the data is there, and give the window model an output for each label of its tables."""
    findings = dict.fromkeys(recipe.findings)
    for corpus in recipe.data:
        if not is_table(corpus):
            corpus_folder(data, corpus)
        elif (own := Table(table_path(data, corpus)).findings) and SHAPES[name].pooled:
            findings |= dict.fromkeys(own)
    return msgspec.structs.replace(recipe, findings=tuple(findings))


def _work_folder(job: Job, data: Path, out: Path) -> Path:
    work = out.resolve().with_name(f"{out.resolve().name}.checkpoint")
    source = job.source and str(job.source.resolve())
    identity = (job.recipes, job.inherited, source, str(data.resolve()))
    if not (work / _JOB).exists():
        require_unused(work)
        work.mkdir(parents=True, exist_ok=True)
        write_bytes(work / _JOB, msgspec.json.encode(identity))
    elif _identity_of(work) != identity:
        raise InputError(f"{work} holds an unfinished run of another recipe or data. Delete it, or name another --out.")
    return work


def _identity_of(work: Path) -> _Identity | None:
    try:
        return msgspec.json.decode((work / _JOB).read_bytes(), type=_Identity)
    except msgspec.DecodeError:
        return None


def _copy(source: Files, target: Path, names: Iterable[str]) -> None:
    for name in names:
        if name in source:
            write_bytes(target / name, source.read(name))
