"""A run: an immutable snapshot of one training of one model."""

from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import Literal
from uuid import uuid4

import numpy as np
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, SerializeAsAny

from nnstudio.data.dataset import DataSource, Fingerprint
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.errors import InputError
from nnstudio.nn.architecture import Architecture
from nnstudio.nn.arrays import Array
from nnstudio.nn.backbone import find_backbone
from nnstudio.nn.containers import Sequential
from nnstudio.nn.cost_list import find_cost
from nnstudio.nn.costs import CostVariant
from nnstudio.nn.losses import Loss
from nnstudio.nn.optimizers import OPTIMIZERS, Optimizer
from nnstudio.nn.sequence_loss import SequenceLoss
from nnstudio.tasks.base import Task
from nnstudio.tasks.next_token import NextTokenTask
from nnstudio.training.custom_code import CustomCode
from nnstudio.training.history import create_batch_history, extract_metrics
from nnstudio.training.settings import Settings
from nnstudio.training.split_sizes import SplitSizes
from nnstudio.training.transfer.weights import BackboneId, load_state

Status = Literal["queued", "running", "finished", "stopped", "diverged", "failed", "unfinished"]


# An architecture computes its sizes once, so the snapshots of a run share one instance.
_get_architecture = lru_cache(maxsize=64)(Architecture)


def create_run_id() -> str:
    """Return an id that sorts by time and is unique across processes."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{uuid4().hex[:6]}"


class Run(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True, allow_inf_nan=False)

    id: str = Field(default_factory=create_run_id, exclude=True)  # the file's name in the run store
    created: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    name: str = ""  # given by the user
    family: str = ""  # the preset, sweep or lesson that it comes from
    group: str = ""  # common to the runs of a sweep or lesson that differ only in their seed
    variant: str = ""  # the label of that group

    settings: Settings
    source: DataSource = DataSource()
    fingerprint: Fingerprint | None = None  # of the dataset, if known
    split_sizes: SplitSizes = SplitSizes()
    task: SerializeAsAny[Task]
    preprocessor: SerializeAsAny[Preprocessor]
    custom: CustomCode = Field(default=CustomCode(), exclude_if=lambda custom: not custom)
    backbone: BackboneId | None = None  # identifies the frozen weights, if the first layer is pretrained

    status: Status = "queued"
    message: str = ""  # explains the final status
    is_continuation: bool = False
    first_epoch: int = Field(default=0, ge=0)  # epochs inherited from the run that this one continues
    first_seconds: float = Field(default=0, ge=0)  # training time inherited from it
    epoch: float = Field(default=0, ge=0)  # progress, including inherited epochs
    seconds: float = Field(default=0, ge=0)
    restored_epoch: int | None = Field(default=None, ge=0)  # the epoch whose parameters early stopping restored
    feature_progress: float | None = Field(default=None, exclude=True)  # while the backbone's features are computed
    metrics: dict[str, float] = {}  # of exactly these parameters, if they have been evaluated

    history: Array = Field(exclude=True, repr=False)  # a row for each completed epoch
    # Rows computed from samples: within the first and the current epoch, and at overrides.
    interim_history: Array = Field(exclude=True, repr=False)
    # Rows for evenly spaced single steps. Empty in files from releases that did not record them.
    batch_history: Array = Field(default_factory=create_batch_history, exclude=True, repr=False)
    # The state vector: the parameters, and then any buffers. None until the run has started or been loaded.
    parameters: Array | None = Field(default=None, exclude=True, repr=False)

    @property
    def architecture(self) -> Architecture:
        settings, input_shape = self.settings, self.preprocessor.input_shape
        if self.custom.model:
            return self.custom.get_architecture(input_shape, self.task.output_count, settings)
        return _get_architecture(
            input_shape,
            settings.hidden,
            self.task.output_count,
            settings.activation,
            settings.output,
            settings.batch_norm,
            isinstance(self.task, NextTokenTask),
        )

    @property
    def cost_variant(self) -> CostVariant:
        return find_cost(self.settings.cost).outputs[self.settings.output]

    @property
    def loss(self) -> Loss:
        loss = self.custom.require_loss() if self.custom.loss_name else self.cost_variant.loss
        sizes = self.split_sizes
        return SequenceLoss(loss, sizes.train / sizes.sequences) if sizes.sequences else loss

    @property
    def optimizer_type(self) -> type[Optimizer]:
        return self.custom.optimizer_type or OPTIMIZERS[self.settings.optimizer]

    def build_model(self, requires_code: bool = True) -> Sequential:
        """Return a new model on this run's parameters. A model caches its last batch, so threads must not share one."""
        if self.parameters is None:
            raise InputError("This run has no weights yet.", code="no-weights")
        if requires_code:  # otherwise the model may only hold its arrays
            self.custom.require_model()
        model = self.architecture.build_model(self.parameters)
        if self.architecture.has_backbone and (backbone := find_backbone(model)):
            backbone.load_state = partial(load_state, self.backbone)
        return model

    @property
    def is_active(self) -> bool:
        return self.status in ("queued", "running")

    @property
    def batch_size(self) -> int:
        return max(1, min(self.settings.batch_size, self.split_sizes.epoch_size))

    @property
    def steps_per_epoch(self) -> int:
        return max(1, -(-self.split_sizes.epoch_size // self.batch_size))

    @property
    def step_count(self) -> int:
        """Steps taken, without those of a run that this one continues."""
        return round((self.epoch - self.first_epoch) * self.steps_per_epoch)

    @property
    def total_step_count(self) -> int:
        return self.settings.epochs * self.steps_per_epoch

    def convert_step_to_epoch(self, step: int) -> float:
        return self.first_epoch + step / self.steps_per_epoch

    @property
    def last_epoch(self) -> int:
        return self.first_epoch + self.settings.epochs

    @property
    def current_epoch(self) -> int:
        """The epoch in progress, counting from 1."""
        return min(int(self.epoch) + 1, self.last_epoch)

    @property
    def progress_fraction(self) -> float:
        return (self.epoch - self.first_epoch) / self.settings.epochs if self.is_active else 1

    @property
    def examples_per_second(self) -> float:
        seconds = self.seconds - self.first_seconds
        return (self.epoch - self.first_epoch) * self.split_sizes.epoch_size / seconds if seconds > 0 else 0

    def get_final_metric(self, column: str) -> float | None:
        """Return the metric of the final parameters or, during training, that of the last completed epoch."""
        if self.is_active and len(self.history):
            return extract_metrics(self.history[-1]).get(column)
        return self.metrics.get(column)

    def find_peak_metric(self, column: str) -> float | None:
        """Return the best value of a metric, or the lowest loss, over all epochs and the final parameters."""
        final_value, values = self.get_final_metric(column), self.history[column]
        if not len(values) or not np.isfinite(values).all():
            return final_value
        is_maximized = any(
            column.endswith(f"_{metric.name}") and metric.higher_is_better for metric in self.task.metrics
        )
        candidates = values if final_value is None else np.append(values, final_value)
        return float(candidates.max() if is_maximized else candidates.min())

    def merge_histories(self) -> Array:
        """Return the rows of `history` and `interim_history`, sorted by epoch."""
        if not len(self.interim_history):
            return self.history
        rows = np.concatenate([self.interim_history, self.history])
        sorted_rows: Array = rows[np.argsort(rows["epoch"], kind="stable")]
        return sorted_rows
