"""The run list, which is also the plots' legend. A row is one run, or all the seeds of one setting."""

from collections.abc import Sequence
from statistics import mean

from PySide6.QtCore import QEvent, QItemSelectionModel, QModelIndex, QObject, QPointF, QRect, QSize, Qt, Signal
from PySide6.QtGui import QAction, QColor, QFontMetrics, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from nnstudio.analysis.diagnosis import diagnose_run, get_held_out_split
from nnstudio.analysis.run_summaries import RunGroup, format_sample_size, group_runs
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.lessons import LessonsModel
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.plots.run_charts import SPLIT_LABELS, format_group_name
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import create_button, describe_widget
from nnstudio.gui.widgets.labels import MUTED, ElidedLabel, Label, format_tooltip
from nnstudio.gui.widgets.layout import STRETCH, create_column, create_row
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.gui.widgets.markers import get_run_color, paint_marker
from nnstudio.gui.widgets.table_view import Cell, Index, Role, TableView
from nnstudio.tasks.next_token import NextTokenTask
from nnstudio.tasks.regression import RMSE, RegressionTask
from nnstudio.training.run_names import describe_shared_settings

COLOR_ROLE, SCORE_ROLE, IS_PLOTTED_ROLE = Role.UserRole, Role.UserRole + 1, Role.UserRole + 2
MARKER_WIDTH, TEXT_MARGIN = 24, 6  # pixels
FONT_SCALE = 0.95


def _compute_name_rect(row_rect: QRect, score_text: str) -> QRect:
    score_width = QFontMetrics(theme.create_font(FONT_SCALE, bold=True)).horizontalAdvance(score_text)
    return row_rect.adjusted(MARKER_WIDTH, 0, -score_width - 2 * TEXT_MARGIN, 0)


def _wrap_name(name: str, width: int) -> tuple[int, str]:
    """Return the text flags and the text that wrap `name` at `width`: between settings, words or else characters."""
    metrics, flags = QFontMetrics(theme.create_font(FONT_SCALE)), Qt.AlignmentFlag.AlignVCenter
    with_joined_settings = "\N{NO-BREAK SPACE}· ".join(
        part.replace(" ", "\N{NO-BREAK SPACE}") for part in name.split(" · ")
    )
    for text in (with_joined_settings, name):
        if all(metrics.horizontalAdvance(word) <= width for word in text.split(" ")):
            return flags | Qt.TextFlag.TextWordWrap, text
    return flags | Qt.TextFlag.TextWrapAnywhere, name


class _RunRowDelegate(QStyledItemDelegate):
    """Paints a marker (hollow if the run is not plotted), the name and the score. Clicking the marker toggles it."""

    toggled = Signal(int)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        colors, rect, is_plotted = theme.get_current(), option.rect, index.data(IS_PLOTTED_ROLE)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colors.selection))
            painter.drawRoundedRect(rect, 5, 5)
        color = get_run_color(index.data(COLOR_ROLE))
        fill_color = color if is_plotted else QColor(colors.card)
        center = QPointF(rect.left() + MARKER_WIDTH / 2, rect.center().y() + 1)
        paint_marker(painter, index.data(COLOR_ROLE) or 0, center, 4.5, color, fill_color)
        painter.setPen(QColor(colors.text if is_plotted else colors.muted))
        painter.setFont(theme.create_font(FONT_SCALE, bold=True))
        score_flags = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        painter.drawText(rect.adjusted(0, 0, -TEXT_MARGIN, 0), score_flags, index.data(SCORE_ROLE))
        painter.setFont(theme.create_font(FONT_SCALE))
        name_rect = _compute_name_rect(rect, index.data(SCORE_ROLE))
        painter.drawText(name_rect, *_wrap_name(index.data(), name_rect.width()))
        painter.restore()

    def editorEvent(self, event: QEvent, model: QObject, option: QStyleOptionViewItem, index: Index) -> bool:
        is_click = isinstance(event, QMouseEvent) and event.position().x() < option.rect.left() + MARKER_WIDTH
        is_space = isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Space
        if (is_click and event.type() == QEvent.Type.MouseButtonRelease) or is_space:
            self.toggled.emit(index.row())
        return is_click or is_space


class RunLegend(LazyPanel):
    table_requested = Signal()

    def __init__(
        self,
        runs: RunsModel,
        active_network: ActiveNetworkModel,
        lessons: LessonsModel,
        run_actions: list[QAction],
        corner: QWidget,
    ) -> None:
        super().__init__()
        self._runs, self._active_network, self._lessons = runs, active_network, lessons
        self.groups: list[RunGroup] = []
        self._has_curves = True
        self.list = describe_widget(TableView("Runs"), "Runs", object_name="run_list")
        self.list.setAccessibleDescription("Space puts a run on the plots, or takes it off.")
        self.list.horizontalHeader().hide()
        self.list.horizontalHeader().setStretchLastSection(True)
        self.list.verticalHeader().hide()
        self.list.setSelectionMode(TableView.SelectionMode.SingleSelection)
        self.list.setItemDelegate(delegate := _RunRowDelegate(self))
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.list.addActions(run_actions)
        self.list.setMinimumHeight(20)
        self.list.selectionModel().currentRowChanged.connect(self._select_row)
        self.list.clicked.connect(active_network.reset_choice)  # the row may be selected already
        self.list.horizontalHeader().sectionResized.connect(self.schedule_refresh)
        self.list.verticalScrollBar().valueChanged.connect(self.schedule_refresh)
        delegate.toggled.connect(self._toggle_row)

        self.heading = ElidedLabel(role=MUTED, scale=0.88)
        self.heading.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.advice = describe_widget(Label(role=MUTED, scale=0.85), "", object_name="advice")
        self._table_button = create_button(
            "All runs", self.table_requested.emit, "Every run and seed, in a table", "all_columns", "link"
        )
        header = create_row(
            Label("Runs", bold=True, wrap=False), self.heading, corner, spacing=2, expanding=self.heading
        )
        footer = create_row(STRETCH, self._table_button)
        self._layout = create_column(
            header, self.list, self.advice, footer, parent=self, spacing=2, expanding=self.list
        )
        for signal in (runs.changed, active_network.changed, lessons.page_changed):
            signal.connect(self.schedule_refresh)
        runs.list_changed.connect(self.refresh)  # immediately, so that no row refers to a deleted run

    def set_has_curves(self, has_curves: bool) -> None:
        """Set whether the curves are visible. The pretrained network has a row only while its curves are."""
        self._has_curves = has_curves
        self.schedule_refresh()

    def add_note(self, note: QWidget) -> None:
        """Insert `note` between the list and the advice."""
        self._layout.insertWidget(self._layout.indexOf(self.advice), note)

    def minimumSizeHint(self) -> QSize:
        return QSize(11 * self.fontMetrics().height(), 60)

    def compute_height(self, row_count: int) -> int:
        """Return the height at which this widget shows `row_count` rows and no advice."""
        advice_height = self.advice.height() if self.advice.isVisible() else 0
        rows_height = sum(max(self.list.rowHeight(row), self.list.row_height) for row in range(row_count))
        return self.height() - self.list.height() - advice_height + rows_height + 4

    def refresh(self) -> None:
        plotted_ids = {run.id for run in self._runs.shown}
        groups = _order_groups(group_runs(self._lessons.filter_listed(self._runs.listed)))
        is_pretrained = self._active_network.fallback_run is self._active_network.bundled_run
        if self._has_curves and not plotted_ids and is_pretrained:
            groups.insert(0, RunGroup((self._active_network.bundled_run,)))
        self.groups = groups

        newest_run, lesson = (self._runs.shown or [self._active_network.fallback_run])[-1], self._lessons.plotted_lesson
        split = "test" if lesson and "test" in lesson.splits else get_held_out_split(newest_run)
        seed_count = sum(run.group == newest_run.group for run in self._runs.by_id.values()) if newest_run.group else 1
        is_regression = bool(groups) and all(isinstance(group.runs[0].task, RegressionTask) for group in groups)
        is_text = bool(groups) and all(isinstance(group.runs[0].task, NextTokenTask) for group in groups)
        metric_label = f" {RMSE.label}" if is_regression else " loss" if is_text else ""
        self.heading.setText(SPLIT_LABELS[split] + metric_label + (f", {seed_count} seeds" if seed_count > 1 else ""))
        keys = [group.runs[0].group or group.runs[0].id for group in groups]
        self.list.set_contents(keys, ["Run"], lambda row, _: self._create_cell(groups[row], plotted_ids, split))
        self._fit_row_heights()
        hidden_count = len(self._runs.by_id) - len(self._runs.listed)
        self._table_button.setText(f"All runs ({hidden_count} on other data)" if hidden_count else "All runs")
        self._table_button.setVisible(bool(self._runs.by_id or self._runs.deleted))
        self._show_selection()
        self._show_advice(len(group_runs(self._runs.shown)))

    def _fit_row_heights(self) -> None:
        """Make each visible row tall enough for its wrapped name. Measuring all the rows would delay the window."""
        metrics, cells = QFontMetrics(theme.create_font(FONT_SCALE)), self.list.cells
        row_rect = QRect(0, 0, self.list.viewport().width(), self.list.row_height)
        first_row, max_row_count = max(self.list.rowAt(0), 0), self.list.height() // self.list.row_height + 1
        for row_index in range(first_row, min(len(self.groups), first_row + max_row_count)):
            index = cells.index(row_index, 0)
            name, name_rect = index.data(), _compute_name_rect(row_rect, index.data(SCORE_ROLE))
            text_height = metrics.boundingRect(name_rect, *_wrap_name(name, name_rect.width())).height()
            self.list.setRowHeight(row_index, max(self.list.row_height, text_height + 4))

    def _create_cell(self, group: RunGroup, plotted_ids: set[str], split: str) -> Cell:
        first_run, name = group.runs[0], format_group_name(group, self._runs)
        is_unsaved = any(run.id in self._runs.store.failures for run in group.runs)
        score_text = "not saved" if is_unsaved else format_group_score(group, split)
        diagnosis = diagnose_run(first_run)
        status = diagnosis.summary if diagnosis else first_run.status
        is_plotted = first_run is self._active_network.bundled_run or any(run.id in plotted_ids for run in group.runs)
        return {
            Role.DisplayRole: first_run.name or first_run.variant or name,
            Role.AccessibleTextRole: f"{name}, {score_text}",
            Role.ToolTipRole: format_tooltip(f"{name}: {status}.\n{describe_shared_settings([first_run])}"),
            COLOR_ROLE: self._runs.colors.get_color(first_run),
            SCORE_ROLE: score_text,
            IS_PLOTTED_ROLE: is_plotted,
        }

    def _show_selection(self) -> None:
        selected = self._runs.selected
        row_indices = [
            row_index
            for row_index, group in enumerate(self.groups)
            if selected and selected.id in {run.id for run in group.runs}
        ]
        if selected is None:
            self.list.selectionModel().clear()
        if row_indices and self.list.currentIndex().row() != row_indices[0]:
            flags = QItemSelectionModel.SelectionFlag.ClearAndSelect
            self.list.selectionModel().setCurrentIndex(self.list.cells.index(row_indices[0], 0), flags)
            self.list.scrollToTop()
            self.list.scrollTo(self.list.currentIndex())

    def _show_advice(self, plotted_row_count: int) -> None:
        """Show the selected run's diagnosis, unless the list would then be too short for `plotted_row_count` rows."""
        run = self._runs.selected
        diagnosis = diagnose_run(run) if run else None
        text = diagnosis.format_text() if diagnosis else run.message if run else ""
        if not self._runs.by_id and self.groups:
            text = "These curves are the pretrained network's. Your own runs will join it here."
        self.advice.setText(text)
        required_height = self.compute_height(max(plotted_row_count, 2)) + self.advice.heightForWidth(self.width())
        self.advice.setVisible(bool(text) and required_height <= self.height())

    def _select_row(self, index: QModelIndex) -> None:
        if index.isValid():
            run_ids = self._list_run_ids(index.row())
            if run_ids and not (self._runs.selected and self._runs.selected.id in run_ids):
                self._runs.select_run(run_ids[0])

    def _toggle_row(self, row_index: int) -> None:
        run_ids, checked_ids = set(self._list_run_ids(row_index)), self._runs.checked_ids
        self._runs.set_checked(checked_ids - run_ids if run_ids & checked_ids else checked_ids | run_ids)

    def _list_run_ids(self, row_index: int) -> list[str]:
        """Return the ids of the row's runs. The bundled model's row has none."""
        return [run.id for run in self.groups[row_index].runs if run.id in self._runs.by_id]


def format_group_score(group: RunGroup, split: str) -> str:
    """Return the mean of the task's first metric on `split`.

    Without one, return the status of a run that diverged or failed, or else the mean on the test split.
    """
    if score := _format_mean_metric(group, split):
        return score
    if (status := group.runs[0].status) in ("diverged", "failed"):
        return status
    test_score = _format_mean_metric(group, "test")
    return test_score and f"test {test_score}"


def _format_mean_metric(group: RunGroup, split: str) -> str:
    runs = group.finished_runs or group.runs  # a partly trained seed would bias the mean
    metric = runs[0].task.main_metric
    values = [value for run in runs if (value := run.get_final_metric(f"{split}_{metric.name}")) is not None]
    if not values:
        return ""
    sample_size = format_sample_size(getattr(runs[0].split_sizes, split)) if metric.is_fraction else ""
    return metric.format_value(mean(values), is_short=True) + sample_size


def _order_groups(groups: Sequence[RunGroup]) -> list[RunGroup]:
    """Return `groups` newest first, except that the variants of one comparison keep their order."""
    comparisons: list[list[RunGroup]] = []
    for group in groups:
        if comparisons and _continues_comparison(group, comparisons[-1]):
            comparisons[-1].append(group)
        else:
            comparisons.append([group])
    return [group for comparison in reversed(comparisons) for group in comparison]


def _continues_comparison(group: RunGroup, comparison: Sequence[RunGroup]) -> bool:
    """Return whether `group` is a new variant of the sweep or lesson that `comparison` belongs to."""
    run, previous_runs = group.runs[0], (previous.runs[0] for previous in comparison)
    return bool(run.group) and all(
        other.family == run.family and other.variant != run.variant for other in previous_runs
    )
