"""The input that networks are tried on, whatever its kind."""

from typing import ClassVar, Protocol

import numpy as np
from PySide6.QtCore import QObject, Signal

from nnstudio.analysis.number_recognition import NumberPrediction
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.nn.arrays import Array
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.run import Run


class InputSource(Protocol):
    """The owner of the current input of one kind. `InputView` implements and documents these members."""

    is_animated: ClassVar[bool]
    needs_regression: ClassVar[bool]

    @staticmethod
    def supports(preprocessor: Preprocessor) -> bool: ...
    def get_input(self, run: Run) -> Array: ...
    def get_displayed_input(self, run: Run) -> Array: ...
    def get_label(self, run: Run) -> str | None: ...
    def is_blank(self, run: Run) -> bool: ...
    def predict_number(self, run: Run) -> NumberPrediction | None: ...
    def set_example(self, preprocessor: Preprocessor, values: Array, label: str) -> None: ...


def is_suitable(source_type: type[InputSource], preprocessor: Preprocessor, is_regression: bool) -> bool:
    return source_type.supports(preprocessor) and (is_regression or not source_type.needs_regression)


class InputModel(QObject):
    """Forwards each call to the first registered source that supports the preprocessor."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._sources: list[InputSource] = []

    def register_source(self, source: InputSource) -> None:
        self._sources.append(source)

    def get_input(self, run: Run) -> Array:
        return self._find_run_source(run).get_input(run)

    def get_displayed_input(self, run: Run) -> Array:
        return self._find_run_source(run).get_displayed_input(run)

    def get_label(self, run: Run) -> str | None:
        return self._find_run_source(run).get_label(run)

    def is_blank(self, run: Run) -> bool:
        return self._find_run_source(run).is_blank(run)

    def predict_number(self, run: Run) -> NumberPrediction | None:
        return self._find_run_source(run).predict_number(run)

    def is_animated(self, run: Run) -> bool:
        return self._find_run_source(run).is_animated

    def set_example(self, examples: Examples, index: int | None, preprocessor: Preprocessor) -> None:
        """Make example `index`, or a random one if it is None, the input. `examples` were read for `preprocessor`."""
        if index is None:
            index = int(np.random.default_rng().integers(len(examples)))
        label = examples.format_target(index)
        self._find_source(preprocessor, not examples.classes).set_example(preprocessor, examples.inputs[index], label)

    def _find_run_source(self, run: Run) -> InputSource:
        return self._find_source(run.preprocessor, isinstance(run.task, RegressionTask))

    def _find_source(self, preprocessor: Preprocessor, is_regression: bool) -> InputSource:
        return next(source for source in self._sources if is_suitable(type(source), preprocessor, is_regression))
