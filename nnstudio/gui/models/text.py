"""The prompt, and what the views of a language model share: the model and its text."""

import numpy as np
from PySide6.QtCore import QObject, Signal

from nnstudio.analysis.generation import LanguageModel
from nnstudio.data.dataset import Dataset
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.text import TextPreprocessor, convert_to_tokens, decode_text
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.lessons import LessonsModel
from nnstudio.nn.arrays import Array
from nnstudio.training.run import Run

DEFAULT_PROMPT_LENGTH, FREQUENCY_SAMPLE_SIZE = 16, 100_000  # characters


class TextModel(QObject):
    prompt_changed = Signal()
    network_changed = Signal()  # precedes the panels' own reactions, so that unsuitable ones are hidden first

    def __init__(
        self, parent: QObject, active_network: ActiveNetworkModel, data: DataModel, lessons: LessonsModel
    ) -> None:
        super().__init__(parent)
        self._active_network, self._data, self._lessons = active_network, data, lessons
        self.prompt = ""
        self._dataset: Dataset | None = None  # that the prompt was chosen for
        self._model: tuple[Run, LanguageModel] | None = None
        self._splits: dict[str, Examples] = {}
        self._splits_key: object = None
        active_network.changed.connect(self.network_changed)
        data.changed.connect(self._follow_dataset)
        lessons.page_changed.connect(self._follow_page)

    @property
    def is_active(self) -> bool:
        """Whether the active network is a language model."""
        return isinstance(self._active_network.run.preprocessor, TextPreprocessor)

    def set_prompt(self, prompt: str) -> None:
        if prompt != self.prompt:
            self.prompt = prompt
            self.prompt_changed.emit()

    def get_model(self) -> LanguageModel:
        """Return the active network, for the window's thread alone."""
        run = self._active_network.run
        if self._model is None or self._model[0] is not run:
            self._model = run, LanguageModel(run)
        return self._model[1]

    def find_splits(self) -> dict[str, Examples]:
        """Return the active network's text by split, or {} if that text is not open."""
        run = self._active_network.run
        if (key := (run.id, self._data.current)) != self._splits_key:
            dataset = self._data.find_run_dataset(run)
            self._splits_key, self._splits = key, run.split_sizes.select_examples(dataset) if dataset else {}
        return self._splits

    def list_frequent_tokens(self, max_count: int) -> Array:
        """Return, in order, the active network's most frequent tokens or, without its text, its first ones."""
        vocabulary, training = self.get_model().preprocessor.vocabulary, self.find_splits().get("train")
        tokens = convert_to_tokens(training.targets[:FREQUENCY_SAMPLE_SIZE], vocabulary) if training else [0]
        counts = np.bincount(tokens, minlength=len(vocabulary))[1:]
        return 1 + np.sort(np.argsort(-counts, kind="stable")[:max_count])

    def _follow_dataset(self) -> None:
        previous, dataset = self._dataset, self._data.require_dataset()
        self._dataset = dataset
        if dataset.is_text and (previous is None or previous.source != dataset.source):
            self.set_prompt(choose_prompt(dataset))
            self._follow_page()

    def _follow_page(self) -> None:
        if (page := self._lessons.page) and page.prompt is not None:
            self.set_prompt(page.prompt)


def choose_prompt(dataset: Dataset) -> str:
    """Return the start of the validation text or, for a list, most of its first item."""
    text = decode_text(dataset.train_validation[-dataset.validation_count :][:200].targets)
    if isinstance(dataset.preprocessor, TextPreprocessor) and dataset.preprocessor.is_list:
        item = text.partition("\n")[0]
        return item[: len(item) * 3 // 4]
    line = max(text.split("\n")[1:] or [text], key=len)  # the split may begin within a word
    return line.lstrip()[:DEFAULT_PROMPT_LENGTH]
