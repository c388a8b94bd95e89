"""Plans a run from keywords, with the functions that the command line uses, and adds the user's own code."""

from collections.abc import Mapping
from copy import replace
from os import PathLike, fspath
from typing import Any

import numpy as np

from nnstudio.api.calls import DATA_KEYWORDS, convert_numpy_values, print_message
from nnstudio.api.custom_models import check_model, create_template, describe_model, trace_replica
from nnstudio.api.datasets import Dataset, load_source
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.errors import InputError
from nnstudio.nn import BatchNorm, Loss, Module, Optimizer
from nnstudio.nn.layer_types import MAX_UNITS
from nnstudio.nn.optimizers import OPTIMIZERS
from nnstudio.nn.user_code import UserLoss, adapt_user_optimizer
from nnstudio.storage.custom_costs import resolve_cost_name
from nnstudio.storage.drawings import load_drawings
from nnstudio.training.custom_code import MODEL_SETTINGS, CustomCode
from nnstudio.training.history import create_history
from nnstudio.training.planning import TrainingPlan, plan_training
from nnstudio.training.presets import choose_default_preset, load_preset
from nnstudio.training.resource_estimates import check_training_memory
from nnstudio.training.run import Run
from nnstudio.training.setting_syntax import MAX_LAYERS
from nnstudio.training.settings import resolve_setting_name

# With a user's language model, `hidden` only selects whether a window has one target, or one for each position.
WINDOW_LAYERS, SEQUENCE_LAYERS = "embed8", "embed8,transformer1"
COSTS_BY_OUTPUT = {"softmax": "log-likelihood", "sigmoid": "cross-entropy", "linear": "quadratic"}


def plan_from_keywords(
    dataset: Dataset, preset_name: str | PathLike[str] | None, model: Module | None, keywords: Mapping[str, object]
) -> TrainingPlan:
    try:
        return _plan_training(dataset, preset_name, model, keywords)
    except InputError as error:
        if model is not None and error.setting == "hidden" and "hidden" not in keywords:  # it was derived from `model`
            error.setting = "model"
        raise


def _plan_training(
    dataset: Dataset, preset_name: str | PathLike[str] | None, model: Module | None, keywords: Mapping[str, object]
) -> TrainingPlan:
    changes = _resolve_names(keywords)
    custom = CustomCode(**_pop_loss(changes), **_pop_optimizer(changes))
    if isinstance(changes.get("cost"), str):
        changes["cost"] = resolve_cost_name(changes["cost"], print_message)
    if model is not None:
        changes |= _derive_model_settings(check_model(model), changes, dataset)
    preset = load_preset(fspath(preset_name or choose_default_preset(dataset)))
    if model is not None or custom.optimizer_type:  # that variant's recipe is for its own layers and optimizer
        preset = replace(preset, many_images_variant=None)
    source = preset.adapt_source(dataset.source)
    if source != dataset.source and isinstance(dataset.preprocessor, ImagePreprocessor):
        dataset = load_source(source, dataset.reader)
    plan = plan_training(dataset, preset, changes, load_drawings=load_drawings)
    if model is not None and dataset.is_text and _predicts_each_position(model, plan.runs[0]):
        plan = plan_training(dataset, preset, changes | {"hidden": SEQUENCE_LAYERS})
    run = replace(plan.runs[0], custom=custom)
    if model is not None:
        run = _add_model(run, model, plan)
    if run.custom:
        run = replace(run, family="Python")
        check_training_memory(run)
    if not custom.loss and (warning := run.cost_variant.warning):
        print_message(f"Warning about the cost {run.settings.cost}: {warning}")
    return TrainingPlan([run], plan.dataset)


def _resolve_names(keywords: Mapping[str, object]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for keyword, value in convert_numpy_values(keywords).items():
        if keyword in DATA_KEYWORDS:
            raise InputError("it is a read option. Pass it to load_dataset.", keyword, code="unknown-setting")
        if (name := resolve_setting_name(keyword)) in changes:
            raise InputError("cost and loss are one setting, which is given twice.", code="duplicate-key")
        changes[name] = value
    return changes


def _pop_loss(changes: dict[str, Any]) -> dict[str, Any]:
    """Remove a user's loss from `changes`, and return its fields of `CustomCode`."""
    loss = changes.get("cost", "")
    if isinstance(loss, str):
        return {}
    if isinstance(loss, type) and issubclass(loss, Loss):
        loss = loss()
    if not isinstance(loss, Loss):
        message = f"should be a name, a formula or an instance of nn.Loss, not a {type(loss).__name__}."
        raise InputError(message, "loss", code="invalid-value")
    del changes["cost"]
    if changes.get("output") in COSTS_BY_OUTPUT:  # the settings need a cost that is defined on their output
        changes["cost"] = COSTS_BY_OUTPUT[changes["output"]]
    return {"loss": UserLoss(loss), "loss_name": type(loss).__name__}


def _pop_optimizer(changes: dict[str, Any]) -> dict[str, Any]:
    """Remove a user's optimizer from `changes`, and return its fields of `CustomCode`."""
    optimizer_type = changes.get("optimizer", "")
    if isinstance(optimizer_type, str):
        return {}
    if not (isinstance(optimizer_type, type) and issubclass(optimizer_type, Optimizer)):
        message = "should be a name or a subclass of nn.Optimizer. Pass the class itself: the trainer instantiates it."
        raise InputError(message, "optimizer", code="invalid-value")
    if names := [name for name, built_in_type in OPTIMIZERS.items() if built_in_type is optimizer_type]:
        changes["optimizer"] = names[0]
        return {}
    del changes["optimizer"]
    return {"optimizer_type": adapt_user_optimizer(optimizer_type), "optimizer_name": optimizer_type.__name__}


def _derive_model_settings(model: Module, changes: Mapping[str, Any], dataset: Dataset) -> dict[str, Any]:
    """Return the settings that come closest to describing `model`."""
    for name in filter(changes.__contains__, MODEL_SETTINGS):
        message = "it describes a built-in model, so it cannot be combined with model. Add layers to the model instead."
        raise InputError(message, name, code="inapplicable-setting")
    widths = [min(parameter.shape[0], MAX_UNITS) for parameter in model.parameters() if parameter.is_weight]
    has_batch_norm = any(isinstance(module, BatchNorm) for module in model.iter_modules())
    return {
        "hidden": WINDOW_LAYERS if dataset.is_text else widths[:-1][:MAX_LAYERS],
        "batch_norm": has_batch_norm,
        "dropout": 0,
    }


def _predicts_each_position(model: Module, run: Run) -> bool:
    tokens = np.zeros((2, *run.preprocessor.input_shape), np.int64)
    trace = trace_replica(create_template(model, tokens.shape[1:]), tokens, run.task.output_count)
    return bool(trace.output.ndim == 3)


def _add_model(run: Run, model: Module, plan: TrainingPlan) -> Run:
    template = create_template(model, run.preprocessor.input_shape)
    if plan.dataset.is_text:
        x = np.zeros((2, *run.preprocessor.input_shape), np.int64)
    else:
        x = run.preprocessor.transform(plan.dataset.train_validation[:2].inputs)
    description = describe_model(template, x, run.architecture.size.output_shape)
    run = replace(run, custom=replace(run.custom, model=description, template=template))
    history = create_history(run.task, len(run.architecture.weight_shapes))
    return replace(run, history=history, interim_history=history)
