"""The Data tab: the examples, their targets by split, and the reader's notes, which expose a misread."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QBoxLayout, QHeaderView

from nnstudio.data.dataset import Dataset, DataSource
from nnstudio.data.examples import Examples
from nnstudio.data.images.orientation import ImageLayout
from nnstudio.data.images.pixels import format_image_shape
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.data.synthetic.points import CUSTOM_NAME, DEFAULT_POINT_COUNT, GENERATORS, MAX_CUSTOM_POINTS, MIN_POINTS
from nnstudio.formatting import format_number
from nnstudio.gui.dialogs.columns import ask_for_columns
from nnstudio.gui.dialogs.data_files import ask_for_data_directory, ask_for_data_file, ask_for_test_data
from nnstudio.gui.input_views.registry import get_view_type
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.input_model import InputModel
from nnstudio.gui.models.points import PointsModel
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.plots.histogram import Histogram
from nnstudio.gui.plots.run_charts import SPLIT_LABELS
from nnstudio.gui.widgets.controls import (
    ComboBox,
    CountSpinBox,
    create_action,
    create_action_button,
    create_button,
    create_check_box,
    describe_widget,
)
from nnstudio.gui.widgets.example_list import ExampleList
from nnstudio.gui.widgets.labels import MUTED, Label
from nnstudio.gui.widgets.layout import STRETCH, create_column, create_row, create_scroll_area, create_separator
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.gui.widgets.table_view import CENTERED, Cell, Role, TableView
from nnstudio.tasks.regression import TARGET_STATISTICS

MAX_NOTES_HEIGHT_FRACTION = 0.36
ERROR_HEIGHT_FRACTION = 0.8
IMAGE_SIZES = (16, 28, 32, 48, 64, 96, 128, 160, 224)  # the longer dimension, in pixels
DEFAULT_NOTE = "Click a count to see its examples, and an example to try it."
REGRESSION_NOTE = "Click a split's column to see its examples, and an example to try it."


class DataPanel(LazyPanel):
    def __init__(self, data: DataModel, points: PointsModel, settings: SettingsModel, input_model: InputModel) -> None:
        super().__init__()
        self._data, self._settings, self._input_model = data, settings, input_model
        self._points = points
        self._dataset: Dataset | None = None
        self._splits: dict[str, Examples] = {}
        self._listed_examples: Examples | None = None
        self._image_shapes: list[tuple[int, int]] = []  # of the items of `image_size`
        open_file, open_directory, open_test_data = (
            partial(ask, self, data) for ask in (ask_for_data_file, ask_for_data_directory, ask_for_test_data)
        )
        self.data_actions = [
            create_action(self, "Open a &data file…", open_file, "Ctrl+Shift+O", object_name="open_data"),
            create_action(self, "Open a data directo&ry…", open_directory, "Ctrl+Shift+F", object_name="open_folder"),
            create_action(
                self, "Open &test data…", open_test_data, tooltip="Test on another file", object_name="open_test_data"
            ),
            create_action(self, "Back to &MNIST", lambda: data.open_source(DataSource()), object_name="use_mnist"),
        ]
        settings.changed.connect(self.schedule_refresh)

    def build_widgets(self) -> None:
        self.title = describe_widget(Label(bold=True), "", object_name="data_title")
        self.notes = describe_widget(Label(role=MUTED, scale=0.88), "", object_name="data_notes")
        self.notes.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._notes_area = create_scroll_area(self.notes)
        self.counts, self.examples = TableView("Examples of each class"), ExampleList("The data's examples")
        self.counts.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.counts.setSizeAdjustPolicy(TableView.SizeAdjustPolicy.AdjustToContents)
        self.counts.verticalHeader().setMaximumWidth(140)
        self.counts.setSelectionMode(TableView.SelectionMode.SingleSelection)
        self.counts.selectionModel().currentChanged.connect(self._list_examples)
        self.examples.selected.connect(self._select_example)
        self._divider = create_separator()
        self.histogram = describe_widget(Histogram(), "Histogram of the target", object_name="target_histogram")
        example_column = create_column(self.histogram, self.examples, spacing=4)
        for position in range(2):
            example_column.setStretch(position, 1)
        content = create_row(self.counts, self._divider, example_column, expanding=example_column)
        create_column(
            self.title, content, self._notes_area, self._create_controls(), parent=self, spacing=4, expanding=content
        )

    def _create_controls(self) -> QBoxLayout:
        self._columns_button = create_button(
            "Columns…", partial(ask_for_columns, self, self._data), "Choose the target and features", "columns", "link"
        )
        turn, flip, invert = (
            partial(self._transform_orientation, transform)
            for transform in (ImageLayout.rotate_clockwise, ImageLayout.flip_horizontally, ImageLayout.invert_polarity)
        )
        self._orientation_buttons = [
            create_button("Turn", turn, "A quarter turn clockwise", "turn", "link"),
            create_button("Flip", flip, "Left to right", "flip", "link"),
            create_button("Invert", invert, "Swap black and white", "invert", "link"),
        ]
        tooltip = "Find the writing in each image file, even its pen and centre it. Otherwise they are only shrunk."
        self.handwriting = create_check_box(
            "Handwriting", False, lambda is_checked: self._reopen_source(handwriting=is_checked), tooltip
        )
        tooltip = "Read the images as red, green and blue. Otherwise they are made grey."
        self.color = create_check_box(
            "Colour", False, lambda is_checked: self._reopen_source(color=is_checked), tooltip, "color"
        )
        tooltip = "The height and width that the images are resized to. Larger ones show more, and train more slowly."
        self.image_size = describe_widget(ComboBox(min_characters=6), "Image size", tooltip, "image_size")
        self.image_size.activated.connect(lambda index: self._reopen_source(image_size=self._image_shapes[index]))
        self._test_data_button = create_action_button(self.data_actions[2], "Test on another file…", "link")
        self.point_count = describe_widget(
            CountSpinBox(DEFAULT_POINT_COUNT, MAX_CUSTOM_POINTS), "Number of points", object_name="count"
        )
        self.point_count.setMinimum(MIN_POINTS)
        self.point_count.setSingleStep(40)
        self.point_count.setSuffix(" points")
        self.point_count.setKeyboardTracking(False)
        self.point_count.valueChanged.connect(lambda count: self._points.set_generator_options(point_count=count))
        self._image_controls = [*self._orientation_buttons, self.handwriting, self.color, self.image_size]
        source_controls = [self.point_count, self._columns_button, *self._image_controls]
        self._controls = [*source_controls, self._test_data_button]
        return create_row(*source_controls, STRETCH, self._test_data_button)

    def refresh(self) -> None:
        dataset, run = self._data.current, self._settings.next_run
        if dataset is None:
            return
        for widget in (self.counts, self._divider, self.examples):
            widget.setVisible(not self._data.error_message)
        self.histogram.setVisible(not (self._data.error_message or dataset.classes))
        if self._data.error_message:
            self._show_error()
            return
        self._dataset = dataset
        if run:
            self._splits = run.split_sizes.select_examples(dataset)
        else:
            self._splits = {"train": dataset.train_validation, "test": dataset.test}
        self.title.setText(dataset.format_summary())
        self.notes.setText(" ".join(dataset.notes) or (DEFAULT_NOTE if dataset.classes else REGRESSION_NOTE))
        notes_height = self.notes.heightForWidth(self.width()) + 4
        self._notes_area.setFixedHeight(min(notes_height, round(MAX_NOTES_HEIGHT_FRACTION * self.height())))
        self._update_controls(dataset)
        self.counts.setAccessibleName("Examples of each class" if dataset.classes else "Statistics of the target")
        if dataset.classes:
            self._show_counts(dataset)
        else:
            self._show_statistics()
        self._list_examples()

    def _update_controls(self, dataset: Dataset) -> None:
        preprocessor, source = dataset.preprocessor, dataset.source
        is_read_from_files = not (dataset.is_mnist or source.is_generated)
        for control in self._image_controls:
            control.setVisible(isinstance(preprocessor, ImagePreprocessor) and is_read_from_files)
        if isinstance(preprocessor, ImagePreprocessor):
            self.handwriting.setChecked(preprocessor.is_handwriting)
            self.color.setChecked(preprocessor.is_color)
            self._image_shapes = _list_image_shapes(preprocessor.image_shape)
            items = list(map(format_image_shape, self._image_shapes))
            self.image_size.set_items(items, self._image_shapes.index(preprocessor.image_shape))
        self._columns_button.setVisible(dataset.is_table)
        self._test_data_button.setVisible(not source.is_generated)
        self.point_count.setVisible(source.points_name in GENERATORS or source.curve_name not in (None, CUSTOM_NAME))
        with QSignalBlocker(self.point_count):
            self.point_count.setValue(source.resolved_point_count)

    def _show_counts(self, dataset: Dataset) -> None:
        """Show a column for each split, and a row for its total followed by one for each class."""
        counts = [np.r_[len(examples), examples.count_classes()] for examples in self._splits.values()]

        def create_cell(row: int, column: int) -> Cell:
            return CENTERED | {Role.DisplayRole: f"{counts[column][row]:,}"}

        headings = [SPLIT_LABELS[split] for split in self._splits]
        self.counts.set_contents(["All", *dataset.classes], headings, create_cell)

    def _show_statistics(self) -> None:
        """Show a column for each split, and a row for its size followed by one for each statistic of the target."""
        columns = [_format_statistics(examples) for examples in self._splits.values()]
        self.counts.set_contents(
            ["Count", *TARGET_STATISTICS],
            [SPLIT_LABELS[split] for split in self._splits],
            lambda row, column: CENTERED | {Role.DisplayRole: columns[column][row]},
        )

    def _show_error(self) -> None:
        self.title.setText("Your symbols cannot be trained on yet")
        self.notes.setText(self._data.error_message)
        self._notes_area.setFixedHeight(round(ERROR_HEIGHT_FRACTION * self.height()))
        for control in self._controls:
            control.hide()

    def _list_examples(self) -> None:
        cell = self.counts.currentIndex()
        split, examples = list(self._splits.items())[max(0, cell.column())]
        is_one_class = bool(examples.classes) and cell.row() > 0
        indices = np.flatnonzero(examples.targets == cell.row() - 1) if is_one_class else np.arange(len(examples))
        listed = self._listed_examples = examples[indices[: ExampleList.MAX_ITEMS]]
        if self._dataset:
            preprocessor = self._dataset.preprocessor
            get_view_type(preprocessor).list_examples(self.examples, preprocessor, listed.inputs, listed.format_target)
            if not examples.classes:
                target_name = preprocessor.target_name if isinstance(preprocessor, TabularPreprocessor) else "target"
                title = f"{SPLIT_LABELS[split]} {preprocessor.example_noun}"
                self.histogram.show_values(examples.targets, title, target_name)

    def _select_example(self, index: int) -> None:
        if self._dataset and self._listed_examples is not None:
            self._input_model.set_example(self._listed_examples, index, self._dataset.preprocessor)

    def _transform_orientation(self, transform: Callable[[ImageLayout], ImageLayout]) -> None:
        self._reopen_source(**transform(self._data.require_dataset().layout)._asdict())

    def _reopen_source(self, **changes: object) -> None:
        self._data.reopen_source(**changes)
        self.schedule_refresh()


def _list_image_shapes(current_shape: tuple[int, int]) -> list[tuple[int, int]]:
    """Return `current_shape`, and one with its aspect ratio for each of `IMAGE_SIZES`, from small to large."""
    height, width = (length / max(current_shape) for length in current_shape)
    shapes = [(max(2, round(size * height)), max(2, round(size * width))) for size in IMAGE_SIZES]
    return sorted({current_shape, *shapes})


def _format_statistics(examples: Examples) -> list[str]:
    cells = [
        format_number(compute(examples.targets)) if len(examples) else "" for compute in TARGET_STATISTICS.values()
    ]
    return [f"{len(examples):,}", *cells]
