"""The training loop. Everything beyond taking steps, such as evaluation and early stopping, is a `Callback`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nnstudio.data.loader import Chunk, DataLoader, prefetch_chunks
from nnstudio.nn.arrays import Array
from nnstudio.nn.losses import Loss
from nnstudio.nn.model_size import ModelSize
from nnstudio.nn.module import Module
from nnstudio.nn.optimizers import Optimizer
from nnstudio.nn.schedules import SCHEDULES
from nnstudio.nn.train_step import Backpropagation, TrainStep
from nnstudio.parallel.data_parallel import create_train_step
from nnstudio.parallel.thread_pool import ThreadPool


@dataclass
class Hyperparameters:
    """The values in effect. A callback may change them between chunks."""

    learning_rate: float
    l2: float = 0  # λ
    dropout: float | None = 0  # None keeps each layer's own rate
    schedule: Callable[[float], float] = SCHEDULES["constant"]  # from the fraction of steps taken to a factor


class Callback:
    """Hooks of `Trainer.fit`, which calls them for each callback in turn. A chunk is some consecutive steps."""

    def on_train_start(self, trainer: Trainer) -> None: ...

    def on_chunk_start(self, trainer: Trainer) -> None:
        """May call `trainer.limit_chunk`."""

    def on_chunk_end(self, trainer: Trainer, z: Array, y: Array) -> None:
        """`z` and `y` are the logits and targets of the chunk's examples, of shape (example_count, output_count)."""

    def on_epoch_end(self, trainer: Trainer) -> None: ...

    def on_train_end(self, trainer: Trainer) -> None: ...


class Trainer:
    """Trains `model` in place. The resulting parameters do not depend on how callbacks divide the steps into chunks."""

    def __init__(
        self,
        model: Module,
        loader: DataLoader,
        loss: Loss,
        optimizer_type: type[Optimizer],
        hyperparameters: Hyperparameters,
        model_size: ModelSize,
        dropout_rng: np.random.Generator,
        thread_pool: ThreadPool,
        is_shardable: bool = True,
    ) -> None:
        self.model, self.loader, self.loss, self.hyperparameters = model, loader, loss, hyperparameters
        self.thread_pool = thread_pool
        self.step_count = 0  # taken so far
        self.should_stop = False  # a callback sets it to end the training
        self.max_chunk_steps = 0
        self._dropout_rng = dropout_rng
        self._applied_dropout = hyperparameters.dropout
        if is_shardable:
            self._train_step = create_train_step(
                model, loss, optimizer_type, model_size, loader.batch_size, loader.step_count, thread_pool
            )
        else:
            self._train_step = TrainStep(Backpropagation(model, loss), optimizer_type.from_model(model))
        self._train_step.backpropagation.set_dropout(hyperparameters.dropout, dropout_rng)

    @property
    def is_at_epoch_end(self) -> bool:
        return self.step_count % self.loader.steps_per_epoch == 0

    def limit_chunk(self, max_steps: int) -> None:
        """Let the coming chunk have at most `max_steps` steps. With 0, `fit` yields without a step."""
        self.max_chunk_steps = min(self.max_chunk_steps, max_steps)

    def fit(self, callbacks: Sequence[Callback] = ()) -> Iterator[None]:
        """Train, yielding before each chunk so that the caller can report progress."""
        for callback in callbacks:
            callback.on_train_start(self)
        chunks = prefetch_chunks(iter(self.loader), self.thread_pool)
        remainder: Chunk | None = None

        while self.step_count < self.loader.step_count and not self.should_stop:
            yield
            remainder = remainder or next(chunks)
            self.max_chunk_steps = len(remainder)
            for callback in callbacks:
                callback.on_chunk_start(self)
            if self.should_stop or not self.max_chunk_steps:
                continue

            chunk, remainder = remainder[: self.max_chunk_steps], remainder[self.max_chunk_steps :]
            z, y = self._train_chunk(chunk), np.concatenate(chunk.y)
            for callback in callbacks:
                callback.on_chunk_end(self, z, y)
            if self.is_at_epoch_end:
                for callback in callbacks:
                    callback.on_epoch_end(self)

        for callback in callbacks:
            callback.on_train_end(self)

    def _train_chunk(self, chunk: Chunk) -> Array:
        """Take one step for each batch of `chunk`, and return the logits of all its examples."""
        hyperparameters, total_step_count = self.hyperparameters, self.loader.step_count
        if hyperparameters.dropout != self._applied_dropout:
            self._applied_dropout = hyperparameters.dropout
            self._train_step.backpropagation.set_dropout(hyperparameters.dropout, self._dropout_rng)
        weight_decay = hyperparameters.l2 / self.loader.example_count

        logits = []
        for x, y in zip(chunk.x, chunk.y, strict=True):
            learning_rate = hyperparameters.learning_rate * hyperparameters.schedule(self.step_count / total_step_count)
            logits.append(self._train_step.run(x, y, learning_rate, weight_decay))
            self.step_count += 1
        return np.concatenate(logits)
