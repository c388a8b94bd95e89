"""Trains a planned run. The command line, the window and the lessons all iterate `train_run`."""

import logging
from collections.abc import Iterator
from contextlib import closing
from copy import replace
from itertools import chain, islice, takewhile
from typing import NamedTuple

import numpy as np

from nnstudio.data.dataset import Dataset
from nnstudio.data.loader import DataLoader
from nnstudio.errors import InputError
from nnstudio.nn.arrays import Array, allocate_aligned
from nnstudio.nn.builder import find_trainable_layers
from nnstudio.nn.containers import Sequential
from nnstudio.nn.cost_list import find_cost
from nnstudio.nn.custom_architecture import CustomArchitecture
from nnstudio.nn.initializers import initialize_parameters
from nnstudio.nn.layers.linear import Linear
from nnstudio.nn.parameter_vector import copy_state
from nnstudio.nn.schedules import create_schedule
from nnstudio.parallel.thread_pool import ThreadPool
from nnstudio.progress import ProgressCallback, ignore_progress
from nnstudio.training.augmentation_settings import create_augmenter
from nnstudio.training.callbacks.batch_history import BatchHistoryCallback
from nnstudio.training.callbacks.control import ControlCallback
from nnstudio.training.callbacks.early_stopping import Checkpoint, EarlyStopping
from nnstudio.training.callbacks.history import HistoryCallback
from nnstudio.training.callbacks.overrides import OverrideCallback
from nnstudio.training.clock import TrainingClock
from nnstudio.training.control import TrainingControl
from nnstudio.training.extra_examples import generate_extra_examples
from nnstudio.training.label_noise import apply_label_noise
from nnstudio.training.monitor import DivergenceError, Monitor
from nnstudio.training.resource_estimates import choose_batches_per_chunk
from nnstudio.training.run import Run, Status
from nnstudio.training.trainer import Callback, Hyperparameters, Trainer
from nnstudio.training.transfer.head import FeatureExtraction, attach_head, detach_head


class RandomStreams(NamedTuple):
    """Independent generators, so that changing one setting leaves the initial weights and the batch order alone."""

    initialization: np.random.Generator
    loader: np.random.Generator
    extra_examples: np.random.Generator
    dropout: np.random.Generator

    @classmethod
    def from_run(cls, run: Run) -> RandomStreams:
        return cls(*np.random.default_rng([run.settings.seed, run.first_epoch]).spawn(4))


def train_run(
    run: Run, dataset: Dataset, control: TrainingControl, core_count: int | None = None, raises_errors: bool = False
) -> Iterator[Run]:
    """Yield a snapshot of `run` every few milliseconds. The last one has its final status.

    An exception ends the run as failed or, with `raises_errors`, propagates.
    """
    with closing(ThreadPool(core_count)) as thread_pool:
        try:
            iter_snapshots = _iter_transfer_snapshots if run.backbone else _iter_snapshots
            snapshots = iter_snapshots(run, dataset, control, thread_pool)
            while run.is_active:
                with np.errstate(all="ignore"):  # overflow is detected in the results
                    run = next(snapshots)
                if run.is_active:
                    yield run
        except DivergenceError:
            learning_rate = run.settings.resolve_at_step(run.step_count).learning_rate
            message = (
                f"Training diverged in epoch {run.current_epoch}: the numbers overflowed. Try a learning rate well "
                f"below {learning_rate:g}, or smaller initial weights. The last finite weights are kept."
            )
            run = replace(run, status="diverged", message=message)
        except InputError as error:
            if raises_errors:
                raise
            run = replace(run, status="failed", message=str(error), feature_progress=None)
        except Exception as error:
            if raises_errors:
                raise
            logging.getLogger(__name__).exception("Training failed")
            run = replace(run, status="failed", message=f"Training failed: {type(error).__name__}: {error}")
    yield run


def compute_final_parameters(run: Run, dataset: Dataset, progress: ProgressCallback = ignore_progress) -> Array | None:
    """Return the parameters that `train_run` would end with, without the time that its evaluations take.

    Return None if training diverges, or needs those callbacks for early stopping or overrides.
    """
    if run.settings.patience or run.settings.overrides:
        return None
    with closing(ThreadPool(1)) as thread_pool, np.errstate(all="ignore"):
        trainer = _create_trainer(run, dataset, TrainingControl(), thread_pool)
        for _ in trainer.fit([]):
            progress(trainer.step_count / run.total_step_count)
    parameters = copy_state(trainer.model)
    return parameters if np.isfinite(parameters).all() else None


def initialize_run(run: Run) -> Run:
    """Return `run` with the parameters that its training would start from."""
    return replace(run, parameters=copy_state(_build_initial_model(run)))


def replay_steps(run: Run, dataset: Dataset, max_step_count: int) -> list[Array]:
    """Train `run`, which is not a continuation, from its start again. Return the parameters before each step."""
    with closing(ThreadPool(1)) as thread_pool, np.errstate(all="ignore"):
        trainer = _create_trainer(replace(run, parameters=None), dataset, TrainingControl(), thread_pool)
        steps = trainer.fit([OverrideCallback(run.settings.overrides), _SingleStepCallback()])
        return [copy_state(trainer.model) for _ in islice(steps, max_step_count)]


class _SingleStepCallback(Callback):
    def on_chunk_start(self, trainer: Trainer) -> None:
        trainer.limit_chunk(1)


def create_loader(run: Run, dataset: Dataset, control: TrainingControl | None = None) -> DataLoader:
    """Return the loader of `run`'s training examples. A stop through `control` cuts their generation short."""
    streams = RandomStreams.from_run(run)
    extra_examples = generate_extra_examples(run, dataset, streams.extra_examples)
    extra_examples = takewhile(lambda _: not (control and control.state == "stop"), extra_examples)
    return DataLoader(
        parts=chain([run.preprocessor.arrange_lazily(apply_label_noise(run, dataset))], extra_examples),
        example_count=run.split_sizes.epoch_size,
        batch_size=run.batch_size,
        epoch_count=run.settings.epochs,
        transform_inputs=run.preprocessor.transform,
        encode_targets=run.task.encode_targets,
        rng=streams.loader,
        augment_inputs=create_augmenter(run.settings, run.preprocessor.input_shape[1:]),
        fills_last_batch=run.settings.batch_norm,
        batches_per_chunk=choose_batches_per_chunk(run, dataset.train_validation.inputs.shape[1]),
    )


def _build_initial_model(run: Run) -> Sequential:
    if run.parameters is not None:
        state = allocate_aligned(len(run.parameters))
        state[:] = run.parameters
        return run.architecture.build_model(state)
    model = run.architecture.build_model()
    initialize_parameters(model, run.settings.init, RandomStreams.from_run(run).initialization)
    output_layer = find_trainable_layers(model)[-1]
    if find_cost(run.settings.cost).predicts_sigma and isinstance(output_layer, Linear):
        # Start at σ = 1. δ is proportional to 1/σ², so a random ln σ can make the first gradients explode.
        for parameter in output_layer.parameters(recurse=False):
            parameter.data[1] = 0  # the weights and the bias of the second output
    if isinstance(run.architecture, CustomArchitecture):
        run.architecture.restore_given_values(model)
    return model


def _create_trainer(run: Run, dataset: Dataset, control: TrainingControl, thread_pool: ThreadPool) -> Trainer:
    if run.backbone:
        run, dataset = detach_head(run), FeatureExtraction(run, dataset).compute_dataset()
    settings = run.settings
    schedule = create_schedule(settings.schedule, settings.warmup, run.total_step_count)
    return Trainer(
        _build_initial_model(run),
        create_loader(run, dataset, control),
        run.loss,
        run.optimizer_type,
        Hyperparameters(settings.learning_rate, settings.l2, None if run.custom.model else settings.dropout, schedule),
        run.architecture.size,
        RandomStreams.from_run(run).dropout,
        thread_pool,
        run.custom.is_shardable,
    )


def _iter_transfer_snapshots(
    run: Run, dataset: Dataset, control: TrainingControl, thread_pool: ThreadPool
) -> Iterator[Run]:
    """Compute the backbone's features, and then train the head on them."""
    extraction = FeatureExtraction(run, dataset)
    with closing(extraction.iter_progress()) as fractions:
        for fraction in takewhile(lambda _: control.state != "stop", fractions):
            yield replace(run, feature_progress=fraction)
    if control.state == "stop":
        yield replace(run, status="stopped")
        return
    for head in _iter_snapshots(detach_head(run), extraction.dataset, control, thread_pool):
        yield attach_head(run, head)


def _iter_snapshots(run: Run, dataset: Dataset, control: TrainingControl, thread_pool: ThreadPool) -> Iterator[Run]:
    clock = TrainingClock(run.seconds)
    trainer = _create_trainer(run, dataset, control, thread_pool)
    splits = run.split_sizes.select_examples(dataset) | {"train": apply_label_noise(run, dataset)}
    arranged_splits = {name: run.preprocessor.arrange_lazily(examples) for name, examples in splits.items()}
    monitor = Monitor(trainer, run.architecture.size, run.task, run.preprocessor, arranged_splits)

    overrides = OverrideCallback(run.settings.overrides)
    commands = ControlCallback(control, overrides, clock)
    history = HistoryCallback(
        monitor, clock, run.history, run.interim_history, overrides.overrides, lambda: commands.is_single_step
    )
    history.metrics = run.metrics
    early_stopping = EarlyStopping(run.settings.patience, run.task.main_metric, history, run.is_continuation)
    batches = BatchHistoryCallback(run.batch_history, run.first_epoch * run.split_sizes.epoch_size)
    callbacks: list[Callback] = [commands, overrides, history, batches]
    if run.settings.patience:
        callbacks.append(early_stopping)
    settings, recorded_count = run.settings, len(overrides.overrides)

    def take_snapshot(status: Status) -> Run:
        nonlocal settings, recorded_count
        for override in overrides.overrides[recorded_count:]:
            settings, recorded_count = settings.with_override(override), recorded_count + 1
        return replace(
            run,
            status=status,
            settings=settings,
            parameters=copy_state(trainer.model),
            epoch=history.epoch,
            seconds=clock.seconds,
            metrics=history.metrics,
            history=history.epoch_rows,
            interim_history=history.interim_rows,
            batch_history=batches.rows,
        )

    for _ in trainer.fit(callbacks):
        yield take_snapshot("running")
    if commands.was_stopped:
        yield take_snapshot("stopped")
    else:
        yield _restore_checkpoint(take_snapshot("finished"), early_stopping.best)


def _restore_checkpoint(run: Run, best: Checkpoint | None) -> Run:
    if best is None or best.epoch == len(run.history):
        return run
    origin = "that the run started from" if best.epoch == run.first_epoch else f"of epoch {best.epoch}"
    message = f"Early stopping kept the weights {origin}, the best on the validation {run.preprocessor.example_noun}."
    return replace(run, parameters=best.parameters, metrics=best.metrics, restored_epoch=best.epoch, message=message)
