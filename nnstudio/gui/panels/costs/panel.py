"""The cost laboratory: the checked costs against z or the residual, one neuron's descent, and a formula editor."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from nnstudio.analysis.single_neuron import compute_margins
from nnstudio.data.dataset import Dataset
from nnstudio.gui.dialogs.saving import Saver
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.costs import CostsModel, list_offered_costs
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.lessons import LessonsModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.run_colors import find_cost_color
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.panels.costs.curves import CostCurves, PlottedCost
from nnstudio.gui.panels.costs.descent import DescentView
from nnstudio.gui.panels.costs.editor import FormulaEditor
from nnstudio.gui.panels.costs.residual_curves import DEFAULT_SIGMA, ResidualCurves
from nnstudio.gui.panels.costs.scenario import create_lesson_scenario
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import ComboBox, Slider, create_check_box, create_tab_bar, describe_widget
from nnstudio.gui.widgets.cost_equations import get_regression_remark
from nnstudio.gui.widgets.labels import Label, format_tooltip
from nnstudio.gui.widgets.layout import STRETCH, create_column, create_row, create_scroll_area
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.gui.widgets.markers import get_marker_icon
from nnstudio.nn.arrays import Array
from nnstudio.nn.cost_list import COST_NAMES, find_cost
from nnstudio.nn.outputs import OUTPUTS
from nnstudio.tasks.base import Task
from nnstudio.tasks.classification import ClassificationTask
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.evaluation import compute_run_logits
from nnstudio.training.label_noise import apply_label_noise
from nnstudio.training.run import Run

MAX_SAMPLE_SIZE = 1000  # training examples whose margins are measured
VIEW_TITLES = {"costs": "Loss and gradient", "landscape": "Landscape"}  # by the name of the view in a lesson
MARGINS_JOB = "margins"
TEXT_CAPTION = "For text, the Errors tab shows the loss of each character"
FORMULA_COLOR_INDICES = (3, 7, 6, 5)  # those of built-in costs that are seldom checked
REGRESSION_FORMULA_COLOR_INDICES = (4, 7, 6, 5)
SIGMA_STEP = 0.05


class CostsPanel(LazyPanel):
    refresh_interval_ms = 30

    def __init__(
        self,
        costs: CostsModel,
        settings: SettingsModel,
        active_network: ActiveNetworkModel,
        data: DataModel,
        lessons: LessonsModel,
        jobs: BackgroundJobs,
        saver: Saver,
        notifier: Notifier,
    ) -> None:
        super().__init__()
        self._costs, self._settings, self._active_network, self._data = costs, settings, active_network, data
        self._lessons, self._jobs, self._saver, self._notifier = lessons, jobs, saver, notifier
        self._task_type: type[Task] = ClassificationTask  # at the last refresh
        self.checked_costs = set(ClassificationTask.compared_costs)
        self.check_boxes: dict[str, QCheckBox] = {}  # by cost
        self._synced_settings: object = None  # (cost, output) at the last refresh
        self._synced_page: object = None  # (lesson, page) at the last refresh
        self._lesson_view: str | None = None  # the key of `VIEW_TITLES` that the lesson's page names
        self._measured_run: Run | None = None
        for signal in (costs.changed, settings.changed, active_network.changed, data.changed, lessons.selected):
            signal.connect(self.schedule_refresh)
        lessons.page_changed.connect(self.schedule_refresh)
        lessons.progress_changed.connect(self.schedule_refresh)
        lessons.replay_requested.connect(self.replay_descent)

    def build_widgets(self) -> None:
        self.output = describe_widget(
            ComboBox(OUTPUTS), "Output", "The output on which the costs are shown", "lab_output"
        )
        self.curves, self.descent = CostCurves(), DescentView(self._saver)
        self.residual_curves = ResidualCurves()
        self._sigma_control = self._create_sigma_control()
        self.editor = FormulaEditor(self._costs, self._settings)
        self.tabs = create_tab_bar("View of the costs", VIEW_TITLES.values(), "lab_view")
        for signal in (self.output.activated, self.editor.changed, self.descent.changed, self.tabs.currentChanged):
            signal.connect(self.schedule_refresh)
        self.output.activated.connect(self.descent.clear_lesson)
        for curves in (self.curves, self.residual_curves):
            curves.marker_moved.connect(lambda: self._notifier.report_action("drag-marker"))
        self.descent.contour_map.start_moved.connect(lambda: self._notifier.report_action("drag-start"))
        self._check_box_layout = QGridLayout(content := QWidget())
        self._check_box_layout.setContentsMargins(0, 0, 0, 0)
        self._check_box_layout.setVerticalSpacing(1)
        self._check_box_area = create_scroll_area(content)
        self._check_box_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._cost_list = QWidget()
        create_column(
            self.output,
            self._check_box_area,
            self._sigma_control,
            parent=self._cost_list,
            spacing=4,
            expanding=self._check_box_area,
        )
        views = create_row(self._cost_list, self.curves, self.residual_curves, self.descent)
        for index in (1, 2, 3):
            views.setStretch(index, 1)
        header = create_row(self.tabs, STRETCH, self.descent.controls)
        header.setStretch(2, 8)
        create_column(header, views, self.editor, parent=self, spacing=4, expanding=views)
        self._update_visibility()

    def _create_sigma_control(self) -> QWidget:
        tooltip = "The σ that the gaussian cost is plotted for. A network predicts one for each example"
        slider = describe_widget(Slider(round(0.5 / SIGMA_STEP), round(3 / SIGMA_STEP)), "σ", tooltip, "lab_sigma")
        label = Label(wrap=False)

        def show_sigma(position: int) -> None:
            label.setText(f"σ = {position * SIGMA_STEP:.2f}")
            self.residual_curves.set_sigma(position * SIGMA_STEP)

        slider.valueChanged.connect(show_sigma)
        slider.setValue(round(DEFAULT_SIGMA / SIGMA_STEP))
        create_column(label, slider, parent=(control := QWidget()), spacing=2)
        return control

    @property
    def _is_regression(self) -> bool:
        return self._task_type is RegressionTask

    def show_views(self, views: tuple[str, ...]) -> None:
        """Show only the view that is in `views`, or the whole laboratory if there is none."""
        self._lesson_view = next((view for view in views if view in VIEW_TITLES), None)
        self.schedule_refresh()

    def replay_descent(self) -> None:
        self.ensure_built()
        self._synced_page = None
        self.refresh()
        self.descent.replay_paths()

    def refresh(self) -> None:
        self._sync_with_settings()
        is_new_page = self._sync_with_lesson()
        output, typed_cost = self.output.currentText(), self.editor.cost
        available_costs = self._costs.list_costs(self._settings.values.cost, *([typed_cost] if typed_cost else []))
        self._update_check_boxes(available_costs, output)
        plotted_costs = [
            PlottedCost(name, cost, _choose_color_index(cost, index, self._task_type))
            for index, (name, cost) in enumerate(available_costs.items())
            if (cost in self.checked_costs or cost == typed_cost) and self._can_plot(cost, output)
        ]
        typed_color_index = next((plotted.color_index for plotted in plotted_costs if plotted.cost == typed_cost), None)
        self.editor.show_cost(output, typed_color_index)
        curves = self.residual_curves if self._is_regression else self.curves
        curves.show_costs(plotted_costs, output, self._active_network.run.task.output_count)
        if not self._is_regression:
            self.descent.show_costs(plotted_costs, output)
        self._sigma_control.setVisible(any(find_cost(plotted.cost).predicts_sigma for plotted in plotted_costs))
        self._update_visibility()
        if not curves.isHidden():
            self._update_margins(curves)
        if is_new_page and self._lesson_view == "landscape":
            self.descent.replay_paths()

    def _can_plot(self, cost: str, output: str) -> bool:
        return output in find_cost(cost).outputs and not self._task_type.find_cost_problem(cost)

    def _sync_with_settings(self) -> None:
        values, task_type = self._settings.values, self._settings.task_type
        if task_type is not self._task_type:
            self._task_type, self.checked_costs = task_type, set(task_type.compared_costs)
            self._synced_settings = self._measured_run = None
        if (values.cost, values.output) != self._synced_settings:
            self._synced_settings = values.cost, values.output
            self.checked_costs.add(values.cost)
            self.output.setCurrentText("linear" if self._is_regression else values.output)

    def _sync_with_lesson(self) -> bool:
        """Show the single neurons of the lesson's page. Return whether the page has changed."""
        lesson, page = self._lessons.current, self._lessons.page
        page = page if lesson and lesson.has_pages else None
        is_new_page, self._synced_page = (lesson, page) != self._synced_page, (lesson, page)
        if not lesson or not lesson.neuron_variants or (lesson.has_pages and not page):
            if is_new_page:
                self.descent.clear_lesson()
        elif is_new_page or (page and self._lesson_view):
            scenario = create_lesson_scenario(lesson, page, self._lessons.shown_labels, self._settings.values)
            self.descent.apply_lesson(scenario, resets_start=is_new_page)
            if is_new_page:
                self.checked_costs = {lesson.resolve_settings(variant).cost for variant in lesson.neuron_variants}
                self.output.setCurrentText("sigmoid")
                self.tabs.setCurrentIndex(list(VIEW_TITLES).index("landscape"))
        return is_new_page

    def _update_visibility(self) -> None:
        lesson, page, view = self._lessons.current, self._lessons.page, self._lesson_view
        if view:
            self.tabs.setCurrentIndex(list(VIEW_TITLES).index(view))
        is_landscape = list(VIEW_TITLES)[self.tabs.currentIndex()] == "landscape" and not self._is_regression
        has_fixed_paths = view == "landscape" and bool(lesson and lesson.neuron_variants)
        self.tabs.setHidden(view is not None or self._is_regression)  # the landscape's neuron is a classifier
        self.output.setHidden(self._is_regression)
        self.curves.setHidden(is_landscape or self._is_regression)
        self.residual_curves.setVisible(self._is_regression)
        self.descent.setVisible(is_landscape)
        self.descent.controls.setVisible(is_landscape and not has_fixed_paths)
        self._cost_list.setHidden(has_fixed_paths)
        needs_editor = page is not None and (page.action == "type-cost" or (view == "costs" and page.trains_own_run))
        self.editor.setVisible(view is None or needs_editor)

    def _update_check_boxes(self, available_costs: dict[str, str], output: str) -> None:
        """List `available_costs` (by name), except an unsaved formula in the editor, which is always plotted."""
        names = {
            cost: name
            for name, cost in available_costs.items()
            if cost != name or cost != self.editor.cost or cost in COST_NAMES
        }
        if [(cost, box.accessibleName()) for cost, box in self.check_boxes.items()] != list(names.items()):
            self._rebuild_check_boxes(names)
        max_text_width = self.fontMetrics().horizontalAdvance("label-smoothing ")
        for index, (cost, box) in enumerate(self.check_boxes.items()):
            box.setText(self.fontMetrics().elidedText(names[cost], Qt.TextElideMode.ElideRight, max_text_width))
            box.setChecked(cost in self.checked_costs)
            box.setEnabled(self._can_plot(cost, output))
            box.setIcon(get_marker_icon(_choose_color_index(cost, index, self._task_type)))
            remark = f"{cost}: {get_regression_remark(cost)}" if self._is_regression else _describe_cost(cost, output)
            box.setToolTip(format_tooltip(remark))
        max_box_width = max(box.sizeHint().width() for box in self.check_boxes.values())
        self._check_box_area.setFixedWidth(max_box_width + theme.SPACING + 4)

    def _rebuild_check_boxes(self, names: dict[str, str]) -> None:
        for box in self.check_boxes.values():
            box.hide()
            box.deleteLater()
        self.check_boxes = {
            cost: create_check_box(name, False, partial(self._set_cost_checked, cost), object_name=f"tick_{name}")
            for cost, name in names.items()
        }
        for index, box in enumerate(self.check_boxes.values()):
            self._check_box_layout.addWidget(box, index, 0)
            self._check_box_layout.setRowStretch(index, 0)
        self._check_box_layout.setRowStretch(len(self.check_boxes), 1)

    def _set_cost_checked(self, cost: str, is_checked: bool) -> None:
        self.checked_costs = self.checked_costs | {cost} if is_checked else self.checked_costs - {cost}
        self.descent.clear_lesson()
        self.schedule_refresh()

    def _update_margins(self, curves: CostCurves) -> None:
        run = self._active_network.run
        dataset = self._data.find_run_dataset(run)
        if dataset is None or dataset.is_text or type(run.task) is not self._task_type:
            self._measured_run = None
            self._jobs.cancel(MARGINS_JOB)
            caption = "" if dataset else f"Train a network to see its examples' {curves.symbol}"
            curves.show_margins(None, TEXT_CAPTION if dataset and dataset.is_text else caption)
        elif run is not self._measured_run and self._jobs.get_progress(MARGINS_JOB) is None:
            self._measured_run, name = run, self._active_network.name

            def show_margins(margins: Array) -> None:
                curves.show_margins(margins, f"Examples of {name}")
                self.schedule_refresh()  # training may have advanced during the job

            self._jobs.start(MARGINS_JOB, lambda _: _measure_margins(run, dataset), show_margins)


def _measure_margins(run: Run, dataset: Dataset) -> Array:
    """Return the margins of a sample of the training examples after any label noise or, for regression, a − y."""
    examples = apply_label_noise(run, dataset).take_sample(MAX_SAMPLE_SIZE)
    with np.errstate(all="ignore"):
        z = compute_run_logits(run, examples.inputs)
        if isinstance(run.task, RegressionTask):
            return z[:, 0] - run.task.standardize(examples.targets)
        return compute_margins(z, examples.targets, run.settings.output)


def _describe_cost(cost_name: str, output: str) -> str:
    cost = find_cost(cost_name)
    variant = cost.outputs.get(output)
    return f"{cost_name}: {variant.remark}" if variant else f"Not on {output}: {cost.restriction}."


def _choose_color_index(cost: str, index: int, task_type: type[Task]) -> int:
    """Return the colour of `cost`, which is at `index` in the list of available costs."""
    if (color_index := find_cost_color(cost, task_type)) is not None:
        return color_index
    color_indices = REGRESSION_FORMULA_COLOR_INDICES if task_type is RegressionTask else FORMULA_COLOR_INDICES
    return color_indices[(index - len(list_offered_costs(task_type))) % len(color_indices)]
