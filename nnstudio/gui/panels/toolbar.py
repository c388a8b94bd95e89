"""The toolbar: the training buttons, the dataset and preset selectors, comparisons, and the progress."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QAction, QColor, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QMenu, QSizePolicy

from nnstudio.data.dataset import DataSource
from nnstudio.data.synthetic import colored_digits, texts
from nnstudio.data.synthetic.points import CUSTOM_NAME
from nnstudio.gui.dialogs.data_files import ask_for_data_directory, ask_for_data_file
from nnstudio.gui.dialogs.pasted_text import ask_for_text
from nnstudio.gui.dialogs.run_forms import ask_for_costs, ask_for_sweep
from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.costs import CostsModel
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.points import CURVE, PointsModel
from nnstudio.gui.models.progress import TrainingProgress, describe_progress, suggest_first_action
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.models.symbols import SymbolsModel
from nnstudio.gui.models.training import TrainingModel
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import (
    ComboBox,
    create_action,
    create_action_button,
    create_button,
    create_menu_button,
    describe_widget,
    load_icon,
)
from nnstudio.gui.widgets.labels import MUTED, ElidedLabel, Label, format_tooltip
from nnstudio.gui.widgets.layout import create_column, create_row
from nnstudio.training.presets import list_preset_names, load_preset

MNIST_ITEM, OPEN_FILE_ITEM, OPEN_DIRECTORY_ITEM = "MNIST digits", "Open a file…", "Open a directory…"
MIN_LABELED_WIDTH_LINES = 64  # in line heights; a narrower toolbar hides the labels of its combo boxes


class Toolbar(QFrame):
    preset_selected = Signal()

    def __init__(
        self,
        training: TrainingModel,
        settings: SettingsModel,
        data: DataModel,
        point_models: Sequence[PointsModel],
        symbols: SymbolsModel,
        costs: CostsModel,
        runs: RunsModel,
        jobs: BackgroundJobs,
    ) -> None:
        super().__init__()
        self._point_models, self._symbols, self._costs = point_models, symbols, costs
        self._data_callbacks: list[Callable[[], None]] = []  # one for each item of `self.data`
        self._training, self._settings, self._data, self._runs = training, settings, data, runs
        self._progress_fraction: float | None = None
        self._has_hint = True
        self._create_actions()
        self.buttons = [
            create_action_button(self.train, kind="primary"),
            *map(create_action_button, (self.pause, self.step, self.stop)),
        ]
        self.buttons[0].setIcon(load_icon("play"))

        self.data = describe_widget(ComboBox(min_characters=13), "Data", "What new runs learn from", "data")
        self.data.activated.connect(self._select_dataset)
        self.preset = describe_widget(ComboBox(min_characters=9), "Preset", object_name="preset")
        self.preset.textActivated.connect(self._select_preset)
        self._labels = [Label(text, MUTED, wrap=False) for text in ("Data", "Preset")]
        comparisons = QMenu(self)
        comparisons.addActions(self.comparison_actions)
        compare = create_menu_button("Compare", comparisons, "Train several runs side by side", "compare", "menu")

        self.stage = describe_widget(ElidedLabel(), "", object_name="stage")
        self.details = describe_widget(ElidedLabel(role=MUTED, scale=0.85), "", object_name="figures")
        for label in (self.stage, self.details):
            label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.cancel = create_button("Cancel", data.cancel_loading, "Keep the current data", "cancel_loading")
        status = create_column(self.stage, self.details, spacing=0)
        buttons = create_row(*self.buttons, spacing=6)
        selectors = create_row(self._labels[0], self.data), create_row(self._labels[1], self.preset), compare
        layout = create_row(
            buttons, *selectors, status, self.cancel, parent=self, spacing=2 * theme.SPACING, expanding=status
        )
        layout.setContentsMargins(theme.SPACING, 2, theme.CARD_MARGIN, 6)
        self.setMinimumWidth(1)

        self._poll_timer = QTimer(self, singleShot=True, interval=100)
        for signal in (self._poll_timer.timeout, runs.changed, training.queue.changed, jobs.changed):
            signal.connect(self._show_progress)
        data.changed.connect(self._show_progress)
        for signal in (settings.changed, *(points.loaded for points in point_models), training.queue.changed):
            signal.connect(self._update_combo_boxes)
        training.queue.changed.connect(self._update_buttons)
        self._update_buttons()
        self._update_combo_boxes()
        self._show_progress()

    def _create_actions(self) -> None:
        training, queue = self._training, self._training.queue
        self.train = create_action(
            self, "&Train", training.train, "Ctrl+R; F5", "Train a new network with these settings", "train"
        )
        self.pause = create_action(
            self, "&Pause", lambda: training.set_paused(not queue.is_paused), "Ctrl+P", "Pause or resume", "pause"
        )
        self.step = create_action(self, "St&ep", training.step, "F8", "Learn from one batch, and pause", "step")
        self.stop = create_action(self, "&Stop", queue.stop, "Ctrl+.", "Stop, and keep what has been learnt", "stop")
        self.training_actions = [self.train, self.pause, self.step, self.stop]

        def open_sweep_dialog() -> None:
            ask_for_sweep(self, training, self._settings)

        def open_costs_dialog() -> None:
            ask_for_costs(self, training, self._costs, self._settings)

        self.comparison_actions: list[QAction] = [
            create_action(self, "Co&mpare the costs…", open_costs_dialog, "F7", object_name="compare_costs"),
            create_action(self, "S&weep a setting…", open_sweep_dialog, "F6", object_name="sweep"),
        ]

    def set_hint_visible(self, is_visible: bool) -> None:
        """Set whether to suggest a first action. A lesson page has its own."""
        self._has_hint = is_visible
        self._show_progress()

    def resizeEvent(self, event: QResizeEvent) -> None:
        for label in self._labels:
            label.setVisible(self.width() > MIN_LABELED_WIDTH_LINES * self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint the progress bar along the bottom edge."""
        super().paintEvent(event)
        if self._progress_fraction is not None:
            bar_width = round(self._progress_fraction * self.width())
            with QPainter(self) as painter:
                painter.fillRect(0, self.height() - 2, bar_width, 2, QColor(theme.get_current().link))

    def _update_buttons(self) -> None:
        is_busy, is_paused = self._training.queue.is_busy, self._training.queue.is_paused
        self.train.setEnabled(is_paused or not is_busy)
        self.pause.setEnabled(is_busy)
        self.stop.setEnabled(is_busy)
        self.pause.setText("&Resume" if is_paused else "&Pause")
        pause_button = self.buttons[1]
        # Wide enough for both texts, so that the Step button does not move under the pointer.
        pause_button.setMinimumWidth(pause_button.fontMetrics().horizontalAdvance("Resume") + 28)
        pause_button.setText(self.pause.iconText())
        pause_button.setAccessibleName(self.pause.iconText())

    def _update_combo_boxes(self) -> None:
        self._update_data_items()
        self._update_preset_items()

    def _update_data_items(self) -> None:
        dataset = self._data.current
        callbacks: dict[str, Callable[[], None]] = {MNIST_ITEM: partial(self._data.open_source, DataSource())}
        callbacks[colored_digits.TITLE] = partial(self._data.open_source, DataSource(path=Path(colored_digits.PATH)))
        for points in self._point_models:
            for name, title in points.kind.titles.items():
                if name != CUSTOM_NAME or points.custom_source or points.kind is CURVE:
                    callbacks[title] = partial(points.select_point_set, name)
        for name, title in texts.TITLES.items():
            callbacks[title] = partial(self._data.open_source, DataSource(path=Path(texts.PATH_PREFIX + name)))
        current_item = dataset.source.name if dataset and not dataset.is_mnist else MNIST_ITEM
        if self._data.is_symbols:
            current_item = "Your symbols"
            callbacks[current_item] = self._symbols.open_current_set
        callbacks.setdefault(current_item, lambda: None)
        callbacks["Draw your own symbols…"] = self._symbols.open_current_set
        callbacks["Paste text…"] = partial(ask_for_text, self, self._data)
        callbacks[OPEN_FILE_ITEM] = partial(ask_for_data_file, self, self._data)
        callbacks[OPEN_DIRECTORY_ITEM] = partial(ask_for_data_directory, self, self._data)
        self._data_callbacks = list(callbacks.values())
        self.data.set_items(list(callbacks), list(callbacks).index(current_item))

    def _update_preset_items(self) -> None:
        preset, displayed_run = self._settings.preset, self._training.displayed_run
        current_item = (
            "in training" if displayed_run else preset.name + (" (changed)" if self._settings.changes else "")
        )
        items = list(dict.fromkeys([*list_preset_names(), current_item]))
        self.preset.set_items(items, items.index(current_item))
        self.preset.setEnabled(displayed_run is None)
        tooltip = f"{current_item}: starting values for all the settings. {preset.description}"
        self.preset.setToolTip(format_tooltip(tooltip))

    def _show_progress(self) -> None:
        load_progress = self._data.load_progress
        self.cancel.setVisible(load_progress is not None)
        if load_progress is None:
            hint = suggest_first_action(self._data.current) if self._has_hint else TrainingProgress("", "")
            stage, details, fraction = describe_progress(self._training.queue, self._runs) or hint
        else:
            stage, details, fraction = "Loading the data", f"{load_progress:.0%}", load_progress
            self._poll_timer.start()
        self.stage.setText(stage)
        self.details.setText(details)
        if fraction != self._progress_fraction:
            self._progress_fraction = fraction
            self.update(0, self.height() - 2, self.width(), 2)

    def _select_dataset(self, index: int) -> None:
        open_dataset = self._data_callbacks[index]
        self._update_combo_boxes()  # show the current dataset's name until the new one has loaded
        open_dataset()

    def _select_preset(self, name: str) -> None:
        self._settings.select_preset(load_preset(name) if name in list_preset_names() else self._settings.preset)
        self.preset_selected.emit()
