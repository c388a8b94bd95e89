"""Measures a model during training, on replicas that share its parameters. Nothing here changes a parameter."""

from collections.abc import Mapping
from math import isfinite, prod

import numpy as np

from nnstudio.data.examples import Examples, ExampleSequence, sample_examples
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.nn.arrays import Array
from nnstudio.nn.model_size import ModelSize
from nnstudio.parallel.sharding import count_shards, split_range
from nnstudio.tasks.base import RunningMetrics, Task
from nnstudio.training.evaluation import compute_logits
from nnstudio.training.history import create_history
from nnstudio.training.layer_probe import LayerProbe
from nnstudio.training.resource_estimates import choose_inference_batch_size, choose_probe_batch_size, choose_slice_size
from nnstudio.training.trainer import Trainer

MIN_SAMPLE_SIZE, MAX_SAMPLE_SIZE = 32, 500  # examples behind an interim row
MAX_SAMPLE_WORK = 500_000_000  # in the units of `ModelSize.work`
MAX_CACHED_VALUES, MAX_CACHED_WORK = 100_000, 10_000_000  # of a split that is too small to be worth a second thread

SplitSums = dict[str, RunningMetrics]  # by the name of the split


class DivergenceError(Exception):
    """The loss or a parameter is no longer finite."""


class Monitor:
    def __init__(
        self,
        trainer: Trainer,
        size: ModelSize,
        task: Task,
        preprocessor: Preprocessor,
        splits: Mapping[str, ExampleSequence],
    ) -> None:
        self.task, self._preprocessor = task, preprocessor
        self._model, self._loss, self._thread_pool = trainer.model, trainer.loss, trainer.thread_pool
        self._shard_count = max(2, count_shards(size, trainer.loader.batch_size))
        self._thread_count = min(self._shard_count, self._thread_pool.core_count)
        self._replicas = [trainer.model.create_replica().eval() for _ in range(self._thread_count)]
        self._batch_size = choose_inference_batch_size(size)
        self._slice_size = choose_slice_size(size)
        self._held_out = {name: examples for name, examples in splits.items() if name != "train"}
        # Small datasets train for hundreds of short epochs, so their held-out splits are preprocessed only once.
        max_cached_count = min(MAX_CACHED_VALUES // prod(preprocessor.input_shape), MAX_CACHED_WORK // size.work)
        self._cached_batches = {
            name: (preprocessor.transform(examples[:].inputs), task.encode_targets(examples[:].targets))
            for name, examples in self._held_out.items()
            if 0 < len(examples) <= min(max_cached_count, self._batch_size)
        }
        sample_size = int(np.clip(MAX_SAMPLE_WORK // size.work, MIN_SAMPLE_SIZE, MAX_SAMPLE_SIZE))
        self._samples = {name: sample_examples(examples, sample_size) for name, examples in splits.items()}

        # The layer statistics always come from the same batch of training examples.
        probe_examples = self._samples["train"][: choose_probe_batch_size(size)]
        self._probe_x = preprocessor.transform(probe_examples.inputs)
        self._probe_y = task.encode_targets(probe_examples.targets)
        self._probe = LayerProbe(trainer.model, trainer.loss)

    def measure_samples(self, train_sums: RunningMetrics) -> SplitSums:
        """Measure a sample of each split. `train_sums` stands for the training split, unless it is empty."""
        self._update_replicas()
        if not train_sums.example_count:
            train_sums = self._measure_examples(self._samples["train"])
        return {"train": train_sums} | {name: self._measure_examples(self._samples[name]) for name in self._held_out}

    def measure_held_out(self) -> SplitSums:
        """Measure all validation and test examples."""
        self._update_replicas()
        sums = dict.fromkeys(self._held_out, RunningMetrics())
        for name, examples in self._held_out.items():
            if name in self._cached_batches:
                x, y = self._cached_batches[name]
                sums[name] = self.task.measure_batch(self._loss, self._replicas[0].forward(x), y)
                continue
            for start in range(0, len(examples), self._slice_size):
                sums[name] += self._measure_examples(examples[start : start + self._slice_size])
        return sums

    def compute_metrics(self, sums: SplitSums) -> dict[str, float]:
        """Return the metrics by their history columns. Raises `DivergenceError` if a loss is not finite."""
        metrics: dict[str, float] = {}
        for split, split_sums in sums.items():
            if not isfinite(split_sums.loss_sum):
                raise DivergenceError
            values = {"loss": split_sums.loss_sum / split_sums.example_count} | self.task.compute_metrics(split_sums)
            metrics |= {f"{split}_{name}": value for name, value in values.items()}
        return metrics

    def create_row(self, epoch: float, seconds: float, sums: SplitSums) -> Array:
        """Return a history of one row."""
        gradient_norms, saturated_fractions = self._probe.measure_layers(self._probe_x, self._probe_y)
        row = create_history(self.task, len(gradient_norms), 1)
        row["epoch"], row["seconds"] = epoch, seconds
        row["gradient_norm"], row["saturated_fraction"] = gradient_norms, saturated_fractions
        for column, value in self.compute_metrics(sums).items():
            row[column] = value
        return row

    def _measure_examples(self, examples: Examples) -> RunningMetrics:
        shards = [examples[indices] for indices in split_range(0, len(examples), self._shard_count)]
        sums = [RunningMetrics() for _ in shards]

        def measure_shards(thread_index: int) -> None:
            for index in range(thread_index, len(shards), self._thread_count):
                if shard := shards[index]:
                    z = compute_logits(self._replicas[thread_index], self._preprocessor, shard.inputs, self._batch_size)
                    sums[index] = self.task.measure_batch(self._loss, z, self.task.encode_targets(shard.targets))

        self._thread_pool.run_tasks(self._thread_count, measure_shards)
        return sum(sums[1:], sums[0])

    def _update_replicas(self) -> None:
        for replica in self._replicas:
            replica.copy_buffers(self._model)
