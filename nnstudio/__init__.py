"""NN Studio: watch a NumPy network learn. docs/python.md describes the Python API.

    dataset = nnstudio.load_dataset("penguins.csv", label_column="species")
    run = nnstudio.train(dataset, hidden="64,32", epochs=5)
    run.predict(rows)

Each name is imported on first use, so that importing this package loads no library.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from nnstudio.version import __version__

if TYPE_CHECKING:
    from nnstudio import nn
    from nnstudio.api.datasets import Dataset, load_dataset
    from nnstudio.api.runs import Run, load_run
    from nnstudio.api.training import Training, start_training, train
    from nnstudio.api.window import show
    from nnstudio.errors import InputError

__all__ = [
    "Dataset",
    "InputError",
    "Run",
    "Training",
    "__version__",
    "load_dataset",
    "load_run",
    "nn",
    "show",
    "start_training",
    "train",
]

_MODULE_NAMES = {
    "Dataset": "api.datasets",
    "InputError": "errors",
    "Run": "api.runs",
    "Training": "api.training",
    "load_dataset": "api.datasets",
    "load_run": "api.runs",
    "show": "api.window",
    "start_training": "api.training",
    "train": "api.training",
}

if not TYPE_CHECKING:  # a type checker would otherwise accept any misspelt name

    def __getattr__(name: str) -> object:
        if name == "nn":
            return import_module("nnstudio.nn")
        if name not in _MODULE_NAMES:
            raise AttributeError(f"module 'nnstudio' has no attribute {name!r}")
        return getattr(import_module(f"nnstudio.{_MODULE_NAMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
