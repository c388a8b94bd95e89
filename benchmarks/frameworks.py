"""The same training in NN Studio, PyTorch and scikit-learn. An epoch includes shuffling and testing."""

from collections.abc import Iterator
from math import prod
from time import perf_counter
from typing import Any

import numpy as np

from nnstudio.data.dataset import Dataset, load_mnist
from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.layer_spec import parse_layer
from nnstudio.nn.layer_types import CONV2D, LINEAR
from nnstudio.training.control import TrainingControl
from nnstudio.training.planning import plan_run
from nnstudio.training.run_training import train_run
from nnstudio.training.settings import Settings

EpochAccuracies = Iterator[float]  # yields 0 after setup, then each epoch's test accuracy


def train_with_nnstudio(settings: Settings, dataset: Dataset) -> EpochAccuracies:
    updates = train_run(plan_run(settings, dataset), dataset, TrainingControl())
    next(updates)
    yield 0
    epoch_count = 0
    for run in updates:
        if len(run.history) > epoch_count:
            epoch_count += 1
            yield run.get_final_metric("test_accuracy") or 0


def train_with_pytorch(
    settings: Settings, dataset: Dataset, thread_count: int, fused: bool = False, channels_last: bool = False
) -> EpochAccuracies:
    import torch

    torch.set_num_threads(thread_count)
    torch.set_flush_denormal(True)
    x, labels, test_x, test_labels = map(torch.from_numpy, _get_split_arrays(settings, dataset))
    input_shape = dataset.preprocessor.input_shape
    model = _build_pytorch_model(settings, input_shape)
    is_convolutional = any(isinstance(layer, str) for layer in settings.hidden)
    if is_convolutional:
        layout = torch.channels_last if channels_last else torch.contiguous_format
        model = model.to(memory_format=layout)
        x, test_x = (split.reshape(-1, *input_shape) for split in (x, test_x))
    optimizer_type = torch.optim.Adam if settings.optimizer == "adam" else torch.optim.SGD
    optimizer = optimizer_type(model.parameters(), lr=settings.learning_rate, fused=fused or None)
    is_sigmoid = settings.output == "sigmoid"
    loss = torch.nn.BCEWithLogitsLoss() if is_sigmoid else torch.nn.CrossEntropyLoss()
    y = torch.eye(10)[labels] if is_sigmoid else labels
    optimizer.param_groups[0]["lr"] *= 10 if is_sigmoid else 1  # its loss is a mean over the ten outputs
    yield 0
    for _ in range(settings.epochs):
        order = torch.randperm(len(x))
        batches = zip(x[order].split(settings.batch_size), y[order].split(settings.batch_size), strict=True)
        for batch, targets in batches:
            optimizer.zero_grad()
            loss(model(batch), targets).backward()
            optimizer.step()
        with torch.no_grad():
            chunks = test_x.split(100 if is_convolutional else len(test_x))  # so that feature maps fit the cache
            predictions = torch.cat([model(chunk).argmax(1) for chunk in chunks])
        yield float((predictions == test_labels).float().mean())


def _build_pytorch_model(settings: Settings, input_shape: Shape) -> Any:
    """Return the model of `settings`. As in NN Studio, max-pooling precedes the activation."""
    from torch import nn

    layers: list[Any] = []
    shape = input_shape
    for spec in map(parse_layer, [*settings.hidden, 10]):
        activation = nn.ReLU() if settings.activation == "relu" else nn.Sigmoid()
        if spec.layer_type is LINEAR:
            layers += [nn.Flatten()] if layers and len(shape) > 1 else []
            layers += [nn.Linear(prod(shape), spec.options["out_features"]), activation]
            shape = (spec.options["out_features"],)
        elif spec.layer_type is CONV2D:
            channel_count, kernel_size = spec.options["out_channels"], spec.options["kernel_size"]
            layers += [nn.Conv2d(shape[0], channel_count, kernel_size), activation]
            shape = (channel_count, shape[1] - kernel_size + 1, shape[2] - kernel_size + 1)
        else:
            layers.insert(-1, nn.MaxPool2d(2))
            shape = (shape[0], shape[1] // 2, shape[2] // 2)
    return nn.Sequential(*layers[:-1])


def train_with_scikit_learn(settings: Settings, dataset: Dataset, thread_count: int) -> EpochAccuracies:
    from sklearn.neural_network import MLPClassifier
    from threadpoolctl import threadpool_limits

    threadpool_limits(thread_count)
    x, labels, test_x, test_labels = _get_split_arrays(settings, dataset)
    model = MLPClassifier(
        settings.hidden,
        "relu" if settings.activation == "relu" else "logistic",
        solver=settings.optimizer,
        alpha=0,
        batch_size=settings.batch_size,
        learning_rate_init=settings.learning_rate,
        momentum=0,
        nesterovs_momentum=False,
    )
    yield 0
    for _ in range(settings.epochs):
        yield model.partial_fit(x, labels, classes=range(10)).score(test_x, test_labels)


def measure_default_scikit_learn() -> tuple[float, float]:
    """Return the seconds that the default `MLPClassifier` takes to fit MNIST, and its test accuracy."""
    from sklearn.neural_network import MLPClassifier

    dataset, start_time = load_mnist(), perf_counter()
    model = MLPClassifier(random_state=0).fit(
        dataset.train_validation.inputs / np.float32(255), dataset.train_validation.targets
    )
    return perf_counter() - start_time, model.score(dataset.test.inputs / np.float32(255), dataset.test.targets)


def _get_split_arrays(settings: Settings, dataset: Dataset) -> list[Array]:
    splits = dataset.train_validation[: settings.train_size], dataset.test[: settings.test_size]
    return [array for split in splits for array in (split.inputs / np.float32(255), split.targets.astype(np.int64))]
