"""A trained run: its history, its predictions, and its files."""

from copy import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nnstudio.analysis.generation import generate_text
from nnstudio.api.calls import enter_call
from nnstudio.api.custom_models import attach_model
from nnstudio.api.display import format_status, render_run
from nnstudio.cli.output import check_output_path
from nnstudio.cli.task_formatters import list_json_columns
from nnstudio.data.dataset import Dataset
from nnstudio.data.read_options import ReadOptions
from nnstudio.errors import InputError
from nnstudio.export.formats import export_run
from nnstudio.nn import Module, Sequential
from nnstudio.nn.arrays import Array
from nnstudio.storage.files import write_atomically
from nnstudio.storage.loading import load_dataset, read_for_run
from nnstudio.storage.run_file import check_replaceable, encode_run, open_model
from nnstudio.storage.training_records import find_training_hashes
from nnstudio.tasks.base import SPLITS
from nnstudio.tasks.classification import ClassificationTask
from nnstudio.tasks.next_token import NextTokenTask
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training import evaluation
from nnstudio.training import run as core
from nnstudio.training.data_matching import check_training_data, matches_training_data
from nnstudio.training.leakage import EvaluationSet, drop_seen_examples, hash_training_examples, select_evaluation_set
from nnstudio.training.transfer.weights import load_weights_file

if TYPE_CHECKING:  # pandas is slow to import
    from pandas import DataFrame


class Run:
    """The result of `train` or `load_run`. It never changes."""

    def __init__(self, snapshot: core.Run, dataset: Dataset | None = None) -> None:
        self._snapshot, self._dataset = snapshot, dataset

    @property
    def status(self) -> str:
        """One of "finished", "stopped" and "diverged" once training has ended."""
        return self._snapshot.status

    @property
    def message(self) -> str:
        """Explains the status, such as which epoch early stopping kept."""
        return self._snapshot.message

    @property
    def settings(self) -> dict[str, Any]:
        """The value of each setting, by its keyword, except those that the user's own code replaced."""
        snapshot = self._snapshot
        return snapshot.settings.model_dump(exclude=snapshot.custom.list_replaced_settings())

    @property
    def classes(self) -> tuple[str, ...]:
        """The class names, in the order of the model's outputs. Empty unless the task is classification."""
        task = self._snapshot.task
        return task.classes if isinstance(task, ClassificationTask) else ()

    @property
    def metrics(self) -> dict[str, float]:
        """The losses and metrics of the final weights, such as "test_accuracy"."""
        return dict(self._snapshot.metrics)

    @property
    def history(self) -> DataFrame:
        """A row for each completed epoch. The columns are the keys of `nnstudio train --json`."""
        from pandas import DataFrame

        rows, task = self._snapshot.history, self._snapshot.task
        splits = tuple(split for split in SPLITS if split != "validation" or self._snapshot.split_sizes.validation)
        measured = ["epoch", "seconds", *(name for name in task.list_metric_columns() if name.startswith(splits))]
        columns = dict.fromkeys([*measured, *list_json_columns(task, splits)])
        return DataFrame({name: rows[name] for name in measured}).reindex(columns=list(columns)).astype({"epoch": int})

    @property
    def model(self) -> Sequential:
        """A new copy of the trained model, in evaluation mode. It maps preprocessed inputs to logits."""
        parameters = self._snapshot.parameters
        return replace(self._snapshot, parameters=None if parameters is None else parameters.copy()).build_model()

    def predict(self, x: Any) -> Array:
        """Return a label or an amount for each example. A blank input gets None, or NaN in regression.

        Args:
            x: Raw inputs, as in the training data: an array, a DataFrame, dictionaries, Pillow images, or the paths of
                images, a table or a directory. The run applies its own preprocessing.
        """
        from nnstudio.api.inputs import decode_labels, read_inputs

        run = self._snapshot
        with enter_call():
            if isinstance(run.task, NextTokenTask):
                raise InputError("This run is a language model. Call generate(prompt).", code="wrong-task")
            if isinstance(run.task, RegressionTask):
                return evaluation.predict_values(run, read_inputs(run, x)).values
            return decode_labels(run, evaluation.predict_classes(run, read_inputs(run, x)))

    def predict_proba(self, x: Any) -> Array:
        """Return the outputs, (example_count, class_count). They sum to 1 only if the output function is softmax."""
        from nnstudio.api.inputs import read_inputs

        with enter_call():
            return evaluation.predict_classes(self._snapshot, read_inputs(self._snapshot, x)).outputs

    def generate(self, prompt: str = "", length: int = 300, temperature: float = 1, seed: int | None = None) -> str:
        """Return `length` characters that continue `prompt`, from a language model. Temperature 0 is greedy."""
        with enter_call():
            return generate_text(self._snapshot, prompt, length, temperature, seed)

    def evaluate(self, data: Any = None, y: Any = None) -> dict[str, Any]:
        """Return the keys of `nnstudio evaluate --json`, and "note". Examples that the run trained on are left out.

        Args:
            data: A path, a DataFrame that has the target column, a `Dataset`, or inputs that go with `y`. By default
                it is the test split of the run's own dataset.
            y: The target of each example of `data`.
        """
        with enter_call():
            self._snapshot.custom.require_model()
            selection = self._select_examples(data, y)
            result = evaluation.evaluate(self._snapshot, selection.examples)
        details = {"part": selection.part, "seen_count": selection.seen_count, "note": selection.note}
        return {"count": len(result.examples), **result.to_json(), **details}

    def save(self, path: str | PathLike[str]) -> None:
        """Write the run as one safetensors file. It replaces an earlier run file, and no other kind of file."""
        with enter_call():
            check_replaceable(path := Path(path).expanduser())
            write_atomically(path, encode_run(self._snapshot))

    def export(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write the format that the suffix names: .onnx, .npz, .py, .toml, .csv or .html. `force` replaces a file."""
        with enter_call():
            check_output_path(path := Path(path).expanduser(), force, [self._snapshot.source.resolved_path])
            export_run(self._snapshot, path, self._dataset)

    def __repr__(self) -> str:
        return f"<Run on {self._snapshot.source.name}, {format_status(self._snapshot)}>"

    def _repr_html_(self) -> str:
        return render_run(self._snapshot)

    def _select_examples(self, data: Any, y: Any) -> EvaluationSet:
        from nnstudio.api.inputs import read_examples

        run = self._snapshot
        if data is None:
            check_training_data(run, data := self._dataset or load_dataset(run.source))
        if isinstance(data, Dataset) and matches_training_data(run, data):
            return EvaluationSet(data.test[: run.split_sizes.test], "test")

        hashes = hash_training_examples(run, self._dataset) if self._dataset else find_training_hashes(run)
        if isinstance(data, Dataset):
            if not run.preprocessor.is_compatible(data.preprocessor):
                message = f"the inputs of {data.source.name} are not of the kind that this run takes."
                raise InputError(message, "data", code="incompatible-data")
            if hashes is None:
                return EvaluationSet(data.test, "test", "If the run was trained on any of these, this is no test.")
            unseen = drop_seen_examples(run, data.test, hashes)
            return EvaluationSet(unseen, "test", seen_count=len(data.test) - len(unseen))
        if isinstance(data, str | PathLike):
            path = Path(data).expanduser()
            return select_evaluation_set(read_for_run(run, path, ReadOptions(), True), path, run, hashes)
        return select_evaluation_set(read_examples(run, data, y, True), Path("data"), run, hashes)


def load_run(
    path: str | PathLike[str], *, model: Module | None = None, backbone: str | PathLike[str] | None = None
) -> Run:
    """Read a run file. No file holds or imports code.

    Args:
        path: A file from `Run.save`, the command line or the window.
        model: For a run that was trained with `model`, a model with the same layers. It receives the weights. Without
            it, such a run has its history and metrics, and cannot predict.
        backbone: The directory of the pretrained weights, if the run needs them and they were never downloaded.
    """
    with enter_call():
        if backbone:
            load_weights_file(Path(backbone).expanduser())
        snapshot = open_model(Path(path).expanduser())
        return Run(snapshot if model is None else attach_model(snapshot, model))
