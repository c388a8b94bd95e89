"""Learning curves of the checked runs: the loss by epoch or by batch, and the first metric of their task."""

from dataclasses import replace

from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QAction, QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton

from nnstudio.analysis.curves import get_score_unit
from nnstudio.formatting import format_count
from nnstudio.gui.dialogs.saving import Saver, set_export_name
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.lessons import LessonsModel
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.plots.plot import Plot
from nnstudio.gui.plots.run_charts import (
    SPLIT_LABELS,
    add_published_results,
    choose_default_splits,
    choose_split_style,
    create_batch_loss_chart,
    create_history_chart,
)
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import (
    create_action,
    create_action_button,
    create_button,
    create_checkable_action,
    create_menu_button,
    describe_widget,
)
from nnstudio.gui.widgets.layout import STRETCH, create_column, create_row
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.lessons.schema import Lesson
from nnstudio.tasks.base import SPLITS
from nnstudio.training.run import Run

ROUNDING_ERROR = 1e-6  # a loss that is never negative in theory may be this far below 0
SPLIT_TOOLTIPS = {
    "train": "The mean over each epoch's batches as they were trained on, with any dropout and data augmentation. "
    "So it lags behind the others, and can look worse than they do",
    "validation": "Examples held back from training, to choose settings by",
    "test": "Examples kept for the final score. Never choose settings by them",
}


class SplitToggle(QAbstractButton):
    """The legend entry of a split. Clicking it shows or hides that split's curves."""

    LINE_SAMPLE_WIDTH = 22

    def __init__(self, split: str) -> None:
        super().__init__()
        self.line_style = Qt.PenStyle.SolidLine
        self.setText(SPLIT_LABELS[split].lower())
        self.setCheckable(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        tooltip = f"{SPLIT_TOOLTIPS[split]}. Click to show or hide them."
        describe_widget(self, f"Show the {self.text()} curves", tooltip, f"show_{split}")

    def sizeHint(self) -> QSize:
        text_width = self.fontMetrics().horizontalAdvance(self.text())
        return QSize(self.LINE_SAMPLE_WIDTH + text_width + theme.SPACING, self.fontMetrics().height() + 2)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, center_y = theme.get_current(), self.height() / 2
        with QPainter(self) as painter:
            if self.hasFocus():
                painter.setPen(QColor(colors.link))
                painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            if self.isChecked():
                pen_width = 2 if self.line_style == Qt.PenStyle.SolidLine else 1
                painter.setPen(QPen(QColor(colors.muted), pen_width, self.line_style))
                painter.drawLine(QPointF(3, center_y), QPointF(self.LINE_SAMPLE_WIDTH - 3, center_y))
            painter.setFont(theme.create_font(0.88))
            painter.setPen(QColor(colors.text if self.isChecked() else colors.muted))
            text = self.text() if self.isChecked() else f"+ {self.text()}"
            left = self.LINE_SAMPLE_WIDTH + 2 if self.isChecked() else theme.SPACING + 3
            painter.drawText(self.rect().adjusted(left, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, text)


class CurvesPanel(LazyPanel):
    refresh_interval_ms = 150

    def __init__(
        self, runs: RunsModel, active_network: ActiveNetworkModel, lessons: LessonsModel, saver: Saver
    ) -> None:
        super().__init__()
        self._runs, self._active_network, self._lessons = runs, active_network, lessons
        self._default_splits: list[str] = []
        self.plots = {
            "loss": describe_widget(Plot(legend_rows=0), "Loss plot", object_name="cost_plot"),
            "batch-loss": describe_widget(Plot(legend_rows=0), "Loss per batch plot", object_name="batch_loss_plot"),
            "accuracy": describe_widget(Plot(legend_rows=0), "Accuracy plot", object_name="accuracy_plot"),
        }
        self.plots["batch-loss"].hide()
        self._views: tuple[str, ...] = ()
        tooltip = "Plot the loss of single batches against examples seen, which compares batch sizes fairly"
        self._batch_button = create_button("Per batch", self.schedule_refresh, tooltip, "batch_loss", "link")
        self._batch_button.setCheckable(True)
        self.split_toggles = {split: SplitToggle(split) for split in ("validation", "train", "test")}
        for toggle in self.split_toggles.values():
            toggle.clicked.connect(self.schedule_refresh)
        self.log_scale_action = create_checkable_action(
            self, "Lo&g scale for the loss", False, lambda _: self._update_log_scale(), object_name="log_scale"
        )
        tooltip = "Undo zooming. The wheel zooms, dragging pans, and a double click fits."
        fit = create_action(self, "F&it the plots", self._fit_plots, tooltip=tooltip, object_name="fit")
        self.plot_actions: list[QAction] = [self.log_scale_action, fit]
        self._log_button = create_action_button(self.log_scale_action, "Log scale", "link")
        self._fit_button = create_action_button(fit, "Fit", "link")
        self._log_button.setCheckable(True)
        self._fit_button.hide()
        self.export_menu = saver.create_plot_menu(
            self, {"cost": self.plots["loss"], "batch": self.plots["batch-loss"], "accuracy": self.plots["accuracy"]}
        )
        self._export_button = create_menu_button(
            "Export", self.export_menu, "Copy a plot, or save it as PNG or SVG", "export_plot"
        )
        for plot in self.plots.values():
            plot.plotItem.getViewBox().sigRangeChangedManually.connect(self._fit_button.show)

        self._plot_row = plots = create_row(*self.plots.values())
        footer = create_row(
            *self.split_toggles.values(),
            STRETCH,
            self._fit_button,
            self._batch_button,
            self._log_button,
            self._export_button,
            spacing=2,
        )
        create_column(plots, footer, parent=self, spacing=0, expanding=plots)
        for signal in (runs.changed, active_network.changed, lessons.selected, lessons.page_changed):
            signal.connect(self.schedule_refresh)
        runs.list_changed.connect(self._fit_plots)

    def show_views(self, views: tuple[str, ...]) -> None:
        """Show only the plots that are named in `views`, in that order, or the default ones if it is empty."""
        self._views = views
        for index, name in enumerate(dict.fromkeys(name for name in (*views, *self.plots) if name in self.plots)):
            self._plot_row.removeWidget(self.plots[name])
            self._plot_row.insertWidget(index, self.plots[name], 3 if views[:1] == (name,) else 2)
        self.schedule_refresh()

    def refresh(self) -> None:
        lesson, page = self._lessons.plotted_lesson, self._lessons.page
        runs = _sort_runs(self._runs.shown, self._lessons.current) or [self._active_network.fallback_run]
        self._update_visibility()
        lesson_splits = (page.splits if page else None) or (lesson.splits if lesson else None)
        self._update_split_toggles(runs, list(lesson_splits or choose_default_splits(runs)))
        splits, selected_id = self._list_checked_splits(), self._active_network.run.id

        # Scores in different units cannot share an axis, so the active run decides which are plotted.
        reference_run = next((run for run in runs if run.id == selected_id), runs[-1])
        metric, unit = reference_run.task.metrics[0], get_score_unit(reference_run)
        self._update_log_scale()
        self.plots["accuracy"].setAccessibleName(f"{metric.label} plot")
        set_export_name(self.plots["accuracy"], metric.label if metric.label.isupper() else metric.label.lower())
        for plot, metric_name, plotted_runs in (
            (self.plots["loss"], "loss", runs),
            (self.plots["accuracy"], metric.name, [run for run in runs if get_score_unit(run) == unit]),
        ):
            if plot.isHidden() and any(run.is_active for run in runs):  # it must be current for an export afterwards
                continue
            chart = create_history_chart(plotted_runs, metric_name, splits, self._runs, selected_id)
            if lesson and lesson.view == metric_name and ("test" in splits or not lesson.has_pages):
                chart = add_published_results(chart, lesson, plotted_runs, self._runs)
            if omitted_count := len(runs) - len(plotted_runs):
                chart = replace(chart, subtitle=f"{format_count(omitted_count, 'run')} left out")
            plot.show_chart(chart)
        if not (self.plots["batch-loss"].isHidden() and any(run.is_active for run in runs)):
            self.plots["batch-loss"].show_chart(create_batch_loss_chart(runs, self._runs))

    def _update_visibility(self) -> None:
        named_plots = [view for view in self._views if view in self.plots]
        default_plots = ["batch-loss" if self._batch_button.isChecked() else "loss", "accuracy"]
        self._batch_button.setHidden(
            bool(named_plots) or (theme.is_presenting() and not self._batch_button.isChecked())
        )
        self._export_button.setHidden(theme.is_presenting())
        for name, plot in self.plots.items():
            plot.setVisible(name in (named_plots or default_plots))
            plot.set_requires_labels(bool(named_plots) and "runs" not in self._views)

    def _update_split_toggles(self, runs: list[Run], default_splits: list[str]) -> None:
        if default_splits != self._default_splits:  # the user's selection lasts until the default changes
            self._default_splits = default_splits
            for split, toggle in self.split_toggles.items():
                toggle.setChecked(split in default_splits)
        has_splits = not (self.plots["loss"].isHidden() and self.plots["accuracy"].isHidden())
        has_validation = any(run.split_sizes.validation for run in runs)
        for split, toggle in self.split_toggles.items():
            toggle.setVisible(has_splits and (has_validation or split != "validation"))
        checked_splits = self._list_checked_splits()
        for split, toggle in self.split_toggles.items():
            if (line_style := choose_split_style(split, checked_splits)) != toggle.line_style:
                toggle.line_style = line_style
                toggle.update()

    def _list_checked_splits(self) -> list[str]:
        toggles = self.split_toggles
        return [split for split in SPLITS if toggles[split].isChecked() and not toggles[split].isHidden()]

    def _update_log_scale(self) -> None:
        """A negative loss, such as that of the Gaussian cost, has no logarithm, so the scale then stays linear."""
        has_negative_loss = any((run.history["train_loss"] < -ROUNDING_ERROR).any() for run in self._runs.shown)
        is_log = self.log_scale_action.isChecked() and not has_negative_loss
        self.log_scale_action.setEnabled(not has_negative_loss)
        has_loss_plot = not (self.plots["loss"].isHidden() and self.plots["batch-loss"].isHidden())
        self._log_button.setHidden(has_negative_loss or not has_loss_plot)
        for name in ("loss", "batch-loss"):
            self.plots[name].set_log_scale(is_log)
        self._log_button.setChecked(is_log)

    def _fit_plots(self) -> None:
        self._fit_button.hide()
        for plot in self.plots.values():
            plot.fit_view()


def _sort_runs(runs: list[Run], lesson: Lesson | None) -> list[Run]:
    """Return the runs of `lesson` in the order of its file, where the baseline is first, and then the other runs."""
    if lesson is None:
        return runs
    indices = {(lesson.title, variant.label): index for index, variant in enumerate(lesson.variants)}
    return sorted(runs, key=lambda run: indices.get((run.family, run.variant), len(indices)))
