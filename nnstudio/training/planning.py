"""Turns a dataset, a preset and changes into runs. All runs of a plan are validated before any starts."""

from collections.abc import Callable, Mapping, Sequence
from copy import replace
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import prod
from typing import Any

from nnstudio.data.dataset import Dataset
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.readers.stroke_files import Drawing, convert_drawings_to_examples
from nnstudio.errors import InputError
from nnstudio.nn.cost_list import find_cost
from nnstudio.tasks.registry import find_task_type
from nnstudio.training.data_matching import check_training_data
from nnstudio.training.history import create_history
from nnstudio.training.presets import DEFAULT_PRESET, Preset, load_preset
from nnstudio.training.resource_estimates import check_training_memory
from nnstudio.training.run import Run, create_run_id
from nnstudio.training.run_names import describe_setting
from nnstudio.training.settings import IMAGE_SETTINGS, SETTING_SPECS, Settings, resolve_setting_name, to_flag_name
from nnstudio.training.split_sizes import SplitSizes
from nnstudio.training.task_settings import apply_changes, check_settings
from nnstudio.training.text_settings import configure_windows
from nnstudio.training.transfer.head import detach_head
from nnstudio.training.transfer.weights import get_pretrained_id

MAX_RUNS = 1000
COST_COMPARISON_FAMILY = "Compare the costs"
ARCHITECTURE_SETTINGS = ("hidden", "context", "batch_norm")  # these decide which parameters a model has
SIZE_SETTINGS = ("epochs", "train_size", "validation_size", "test_size")

SettingChanges = Mapping[str, Any]  # typed values, by setting name
DrawingLoader = Callable[[], Sequence[Drawing]]  # called only if a run trains on the user's drawings


@dataclass(frozen=True, eq=False)
class TrainingPlan:
    runs: list[Run]
    dataset: Dataset


def plan_training(
    dataset: Dataset,
    preset: Preset,
    changes: SettingChanges,
    vary: Mapping[str, Sequence[object]] | None = None,
    seeds: int = 1,
    load_drawings: DrawingLoader = tuple,
    family: str = "",
) -> TrainingPlan:
    """Plan one run or, with `vary`, a sweep: a run for every combination of its values and every seed."""
    if not vary:
        settings = preset.resolve_settings(dataset, changes)
        dataset = _attach_drawings(dataset, [settings], load_drawings)
        return TrainingPlan([plan_run(settings, dataset, family=preset.name)], dataset)

    names = [resolve_setting_name(key) for key in vary]
    _validate_sweep(names, list(vary.values()), seeds)
    variants = []
    for values in product(*vary.values()):
        settings = preset.resolve_settings(dataset, {**changes, **dict(zip(names, values, strict=True))})
        variants.append((", ".join(describe_setting(settings, name) for name in names), settings))
    family = family or f"{', '.join(SETTING_SPECS[name].label for name in names)} sweep"
    return plan_variants(dataset, variants, seeds, family, load_drawings)


def plan_variants(
    dataset: Dataset,
    variants: Sequence[tuple[str, Settings]],
    seeds: int,
    family: str,
    load_drawings: DrawingLoader = tuple,
) -> TrainingPlan:
    """Order the runs by seed, so that every variant starts early. Runs of one seed share their random streams."""
    dataset = _attach_drawings(dataset, [settings for _, settings in variants], load_drawings)
    groups = [create_run_id() for _ in variants]
    runs = []
    for offset in range(seeds):
        for group, (label, settings) in zip(groups, variants, strict=True):
            seeded = settings.with_changes({"seed": settings.seed + offset})
            runs.append(plan_run(seeded, dataset, family=family, group=group, variant=label))
    return TrainingPlan(runs, dataset)


def plan_cost_comparison(dataset: Dataset, changes: SettingChanges, costs: Sequence[str] = ()) -> TrainingPlan:
    """Apply only the `SIZE_SETTINGS` of `changes`. Adam, for example, rescales gradients and would hide σ′(z)."""
    sizes = {name: value for name, value in changes.items() if name in SIZE_SETTINGS}
    if dataset.classes:
        preset, changes = load_preset("classic"), {"init": "large", "epochs": 10, **sizes}
    else:
        preset, changes = load_preset("curve" if dataset.is_curve else DEFAULT_PRESET), sizes
    vary = {"cost": costs or find_task_type(dataset).compared_costs}
    return plan_training(dataset, preset, changes, vary, 3, family=COST_COMPARISON_FAMILY)


def plan_continuation(
    dataset: Dataset, run: Run, changes: SettingChanges, load_drawings: DrawingLoader = tuple
) -> TrainingPlan:
    """Plan a run that starts from the parameters and the history of `run`, with a new optimizer state."""
    run.custom.require_absent("Training further")
    check_training_data(run, dataset)
    settings = apply_changes(run.settings.resolve_at_step(run.step_count), changes, type(run.task))
    for name in ARCHITECTURE_SETTINGS:
        if getattr(settings, name) != getattr(run.settings, name):
            message = (
                f"a continued run keeps its layers, so this stays {run.settings.format_value(name)}. Train a new one."
            )
            raise InputError(message, to_flag_name(name), code="inapplicable-setting")
    if find_cost(settings.cost).predicts_sigma != find_cost(run.settings.cost).predicts_sigma:
        message = "the gaussian cost has a second output, for σ, so a run cannot change to or from it. Train a new one."
        raise InputError(message, "cost", code="inapplicable-setting")
    dataset = _attach_drawings(dataset, [settings], load_drawings)
    history = run.history[: run.restored_epoch]
    seconds = float(history["seconds"][-1]) if run.restored_epoch and len(history) else run.seconds
    planned = plan_run(settings, dataset, family=run.family, is_continuation=True)
    continued = replace(
        planned,
        task=planned.task.inherit_encoding(run.task),
        preprocessor=run.preprocessor,
        backbone=run.backbone,
        parameters=run.parameters,
        metrics=run.metrics,
        history=history,
        interim_history=run.interim_history[run.interim_history["epoch"] < len(history)],
        first_epoch=len(history),
        epoch=len(history),
        first_seconds=seconds,
        seconds=seconds,
    )
    if (epoch_size := run.split_sizes.epoch_size) == continued.split_sizes.epoch_size:  # or the axes would differ
        is_inherited = run.batch_history["examples"] < len(history) * epoch_size
        continued = replace(continued, batch_history=run.batch_history[is_inherited])
    return TrainingPlan([continued], dataset)


def plan_run(settings: Settings, dataset: Dataset, **fields: Any) -> Run:
    """Raises `InputError` if `settings` do not fit `dataset` or the memory limit."""
    split_sizes = SplitSizes.from_settings(settings, dataset)
    splits = split_sizes.select_examples(dataset)
    task_type = find_task_type(dataset)
    check_settings(settings, task_type)
    held_out = splits.get("validation", splits["test"])
    preprocessor = dataset.fit_preprocessor(split_sizes.train, settings.engineered_features)
    preprocessor = configure_windows(preprocessor, settings)
    task = dataset.compute_once(
        ("task", *map(len, splits.values()), settings.engineered_features, settings.cost),
        partial(task_type.from_examples, splits["train"], held_out, preprocessor, settings.cost),
    )
    if settings.distortion and dataset.is_mnist:  # other data may itself be drawings, which must render unchanged
        preprocessor = preprocessor.model_copy(update={"blurs_drawings": True})
    history = create_history(task, layer_count=1)
    run = Run(
        settings=settings,
        source=dataset.source,
        fingerprint=dataset.fingerprint,
        split_sizes=split_sizes,
        task=task,
        preprocessor=preprocessor,
        history=history,
        interim_history=history,
        **fields,
    )
    if settings.batch_norm and run.batch_size < 2:
        message = "batch normalisation computes a variance over the batch, so a batch needs at least 2 examples."
        raise InputError(message, "batch-size", code="batch-too-small")
    if run.architecture.has_backbone:
        _refuse_augmentation(settings)
        # The backbone standardises its input with the statistics that it was trained with.
        run = replace(run, backbone=get_pretrained_id(), preprocessor=dataset.preprocessor)
    check_training_memory(detach_head(run) if run.backbone else run)
    history = create_history(task, len(run.architecture.weight_shapes))
    return replace(run, history=history, interim_history=history)


def _refuse_augmentation(settings: Settings) -> None:
    for name in filter(lambda name: getattr(settings, name), IMAGE_SETTINGS):
        message = "resnet18 computes the features of each image once, so none can be altered or added. Turn it off."
        raise InputError(message, to_flag_name(name), code="inapplicable-setting")


def _attach_drawings(dataset: Dataset, settings: Sequence[Settings], load_drawings: DrawingLoader) -> Dataset:
    if not (isinstance(dataset.preprocessor, ImagePreprocessor) and any(variant.my_drawings for variant in settings)):
        return dataset
    return replace(
        dataset, drawings=convert_drawings_to_examples(load_drawings(), dataset.preprocessor, dataset.classes)
    )


def _validate_sweep(names: Sequence[str], values: Sequence[Sequence[object]], seeds: int) -> None:
    if seeds < 1:
        raise InputError("should be at least 1.", "seeds", code="invalid-value")
    if not all(values):
        raise InputError("give at least one value to try.", "vary", code="invalid-sweep")
    if "seed" in names and seeds > 1:
        raise InputError("either vary the seed or give a number of seeds, not both.", "seeds", code="invalid-sweep")
    if (count := seeds * prod(map(len, values))) > MAX_RUNS:
        raise InputError(f"That would be {count:,} runs, and the limit for a sweep is {MAX_RUNS:,}.", code="size-limit")
