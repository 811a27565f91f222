"""`train`, `prune` and `quantize`: the three models in order, from a recipe or a checkpoint to a folder."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec
from rich.progress import Progress

from ecgedge.data.corpora import CORPORA, corpus_folder
from ecgedge.errors import InputError
from ecgedge.files import new_folder, require_unused, write_bytes
from ecgedge.runtime.backends import Runner
from ecgedge.runtime.bundle import FORMAT, MODEL_GRAPHS, Bundle, Manifest, ModelEntry, arrays_name
from ecgedge.stream.spec import pipeline_spec
from ecgedge.train.measure import named_graphs, runners_of
from ecgedge.train.package import package
from ecgedge.train.recipe import SHAPES, ModelRecipe, read_recipe
from ecgedge.train.stages import FLOAT_STAGES, Stages
from ecgedge.train.task import Tasks

_JOB = "job.json"


@dataclass(frozen=True)
class Job:
    recipes: dict[str, tuple[ModelRecipe, int]]  # with its seed, for each model to work on
    source: Path | None  # has the other models, and the `inherited` stages of these; None is the shipped bundle
    inherited: tuple[str, ...]
    prunes: bool
    quantizes: bool


def train_job(recipe_path: Path, base: Path | None, until: str) -> Job:
    recipe = read_recipe(recipe_path)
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
    changes = read_recipe(recipe_path).models if recipe_path else {}
    recipes = {}
    for name, entry in Bundle.open(checkpoint).manifest.models.items():
        if name not in changes and (checkpoint / arrays_name(MODEL_GRAPHS[name][0], "int8")).exists():
            continue
        try:
            model = msgspec.convert(entry.recipe, ModelRecipe)
        except msgspec.ValidationError as error:
            raise InputError(f"The recipe of the {name} in {checkpoint} is damaged: {error}") from error
        if change := changes.get(name):
            if (change.convolutions, change.dense) != (model.convolutions, model.dense):
                raise InputError(f"The layers of [{name}] in {recipe_path} are not those of {checkpoint}.")
            model = msgspec.structs.replace(model, **{step: getattr(change, step)})
        if not (checkpoint / arrays_name(name, "float")).exists():
            raise InputError(f"{checkpoint} has no float weights for the {name}. Train it again.")
        recipes[name] = (model, entry.seed)
    if not recipes:
        raise InputError(f"{checkpoint} is already quantized. To {step} it anew, pass --recipe.")
    return recipes


def run(job: Job, data: Path, out: Path, progress: Progress) -> Bundle:
    """Do the job in `<out>.checkpoint`, which a second call picks up, and then write `out`."""
    require_unused(out)
    for corpus in sorted({corpus for model, _ in job.recipes.values() for corpus in model.data}):
        corpus_folder(data, corpus)
    kept = [name for name in SHAPES if name not in job.recipes]
    source = Bundle.open(job.source) if kept or job.inherited else None
    upstream: dict[str, Runner] = {}
    entries: dict[str, ModelEntry] = {}
    if source:
        upstream = runners_of({graph: source.graph(graph) for name in kept for graph in MODEL_GRAPHS[name]})
        entries = dict(source.manifest.models)
    work = _work_folder(job, data, out)
    if source:
        _copy(source.folder, work, (arrays_name(name, stage) for name in job.recipes for stage in job.inherited))

    tasks, networks = Tasks(data, progress), {}
    for name in (name for name in SHAPES if name in job.recipes):
        recipe, seed = job.recipes[name]
        task = tasks.build(name, recipe, seed, upstream)
        networks[name], rows = Stages(task, recipe, seed, work, progress).run(job.prunes, job.quantizes)
        upstream |= runners_of(named_graphs(name, networks[name]))
        credits = [CORPORA[corpus].credit for corpus in recipe.data]
        entries[name] = ModelEntry(
            SHAPES[name].labels, seed, msgspec.to_builtins(recipe), credits, task.score_name, rows
        )

    require_unused(out)
    with new_folder(out) as folder:
        bundle = Bundle(folder, Manifest(FORMAT, pipeline_spec(), entries))
        bundle.save_manifest()
        stages = ("float", "pruned") if job.quantizes else FLOAT_STAGES
        _copy(work, folder, (arrays_name(name, stage) for name in job.recipes for stage in stages))
        if source:
            stems = {stem for name in kept for stem in (name, *MODEL_GRAPHS[name])}
            _copy(source.folder, folder, (path.name for stem in stems for path in source.folder.glob(f"{stem}.*")))
        if job.quantizes:
            package(bundle, networks)
    shutil.rmtree(work)
    return Bundle.open(out)


def _work_folder(job: Job, data: Path, out: Path) -> Path:
    work = out.resolve().with_name(f"{out.resolve().name}.checkpoint")
    source = job.source and str(job.source.resolve())
    identity = msgspec.json.encode([job.recipes, job.inherited, source, str(data.resolve())])
    if not (work / _JOB).exists():
        require_unused(work)
        work.mkdir(parents=True, exist_ok=True)
        write_bytes(work / _JOB, identity)
    elif (work / _JOB).read_bytes() != identity:
        raise InputError(f"{work} holds an unfinished run of another recipe or data. Delete it, or name another --out.")
    return work


def _copy(source: Path, target: Path, names: Iterable[str]) -> None:
    for name in names:
        if (source / name).exists():
            write_bytes(target / name, (source / name).read_bytes())
