"""The right-hand card: the input view for the active network, with the buttons and the prediction that views share."""

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QApplication, QBoxLayout, QWidget

from nnstudio.gui.input_views.base import InputView, ViewContext
from nnstudio.gui.input_views.prediction_display import PredictionDisplay
from nnstudio.gui.input_views.registry import VIEW_TYPES, get_view_type
from nnstudio.gui.widgets.controls import ComboBox, create_action, create_action_button, describe_widget
from nnstudio.gui.widgets.labels import Label
from nnstudio.gui.widgets.layout import create_column, create_row
from nnstudio.tasks.regression import RegressionTask

MIN_PREFERRED_WIDTH = 230  # pixels, for a canvas that is comfortable to draw on
MIN_WIDE_ASPECT_RATIO = 1.3  # above it, the prediction is beside the view and not below it


class InputCard(QWidget):
    width_changed = Signal()  # `view` or its `is_double_width` has changed

    def __init__(self, context: ViewContext, enlarge_button: QWidget) -> None:
        super().__init__()
        self._active_network, self._notifier = context.active_network, context.notifier
        self._views = {view_type: view_type(context) for view_type in VIEW_TYPES}
        for view in self._views.values():
            context.input_model.register_source(view)
            view.width_changed.connect(self.width_changed)
            view.prediction_changed.connect(self._refresh_view)
        self._is_wide = False
        self._create_actions()
        self._create_layout(enlarge_button)
        self._set_view(self._find_view())

        for signal in (context.input_model.changed, context.active_network.changed):
            signal.connect(self._refresh_view)
        for signal in (context.active_network.changed, context.runs.changed):
            signal.connect(self._update_model_names)
        self._update_model_names()
        self._refresh_view()

    def _create_actions(self) -> None:
        self._undo = create_action(
            self, "&Undo", lambda: self.view.undo_edit(), "Ctrl+Z", "Take back the last stroke", "undo"
        )
        self._clear = create_action(
            self, "&Clear", lambda: self.view.clear_input(), "Ctrl+L", "Clear the canvas", "clear"
        )
        self._sample = create_action(
            self, "&Sample", lambda: self.view.show_sample(), "Ctrl+J", "A random test example, to change", "sample"
        )
        self._copy = create_action(
            self, "Copy the p&rediction", self._copy_prediction, "Ctrl+Shift+C", object_name="copy_reading"
        )
        self.input_actions, self.prediction_actions = [self._undo, self._clear, self._sample], [self._copy]
        for view in self._views.values():
            self.input_actions += view.input_actions
            self.prediction_actions += view.prediction_actions

    def _create_layout(self, enlarge_button: QWidget) -> None:
        views = self._views.values()
        self._title = Label("", bold=True, wrap=False)
        self.model = describe_widget(ComboBox(), "Network that predicts", "The network that the views show", "model")
        self.model.activated.connect(self._select_network)
        header = create_row(self._title, self.model, enlarge_button, spacing=6, expanding=self.model)

        buttons = [create_action_button(action, kind="snug") for action in (self._undo, self._clear, self._sample)]
        leading_widgets = [widget for view in views for widget in view.leading_widgets]
        trailing_widgets = [widget for view in views for widget in view.trailing_widgets]
        self._undo_button, self._button_bar = buttons[0], QWidget()
        create_row(*leading_widgets, *buttons, *trailing_widgets, parent=self._button_bar, spacing=4)
        input_column = create_column(*views, self._button_bar, spacing=6)
        for view in views:
            input_column.setStretchFactor(view, 1)

        self.results, self._output_area = PredictionDisplay(), QWidget()
        self.results.addAction(self._copy)
        self.results.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        preview_widgets = [widget for view in views for widget in view.preview_widgets]
        create_column(*preview_widgets, self.results, parent=self._output_area)

        self._body = create_column(input_column, self._output_area, spacing=6, expanding=input_column)
        create_column(header, self._body, parent=self, spacing=6, expanding=self._body)

    @property
    def preferred_width(self) -> int:
        return max(self._button_bar.sizeHint().width(), MIN_PREFERRED_WIDTH)

    def show_views(self, views: tuple[str, ...]) -> None:
        for view in self._views.values():
            view.show_views(views)

    def focus_input(self) -> None:
        if self.view.isVisible():
            self.view.focus_input()

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_wide = self._is_wide = self.width() > MIN_WIDE_ASPECT_RATIO * self.height()
        self._body.setDirection(QBoxLayout.Direction.LeftToRight if is_wide else QBoxLayout.Direction.TopToBottom)
        self._body.setStretch(0, 5 if is_wide else 1)
        self._body.setStretch(1, 4 if is_wide else 0)
        line_height = self.fontMetrics().height()
        spare_height = self.height() - self.width() - 5 * line_height
        stacked_height = round(min(max(3.9 * line_height, spare_height), 9 * line_height))
        self.results.setFixedHeight(self.height() * 2 // 5 if is_wide else stacked_height)
        self._update_previews()
        self._refresh_view()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and "view" in vars(self):
            self._refresh_view()

    def _find_view(self) -> InputView:
        run = self._active_network.run
        return self._views[get_view_type(run.preprocessor, isinstance(run.task, RegressionTask))]

    def _set_view(self, view: InputView) -> None:
        self.view = view
        for other in self._views.values():
            if other is not view:
                other.set_active(False)
        for widget in (self._button_bar, self._output_area):
            widget.setVisible(not view.fills_card)
        if not view.fills_card:  # a hidden bar keeps its buttons, so that `preferred_width` does not change
            self._undo_button.setVisible(view.has_undo_button)
            for other in self._views.values():
                for widget in (*other.leading_widgets, *other.trailing_widgets):
                    widget.setVisible(other is view)
        self._update_previews()
        view.set_active(True)
        self.width_changed.emit()

    def _update_previews(self) -> None:
        for view in self._views.values():
            for widget in view.preview_widgets:
                widget.setVisible(self._is_wide and view is self.view)

    def _refresh_view(self) -> None:
        run, view = self._active_network.run, self._find_view()
        if view is not self.view:
            self._set_view(view)
        self._title.setText(view.get_title(run))
        view.show_input(run)
        summary = view.summarize_prediction(run)
        self.results.show_prediction(run, summary)
        self._undo.setEnabled(view.can_undo())
        self._copy.setEnabled(bool(summary.text))

    def _copy_prediction(self) -> None:
        QApplication.clipboard().setText(self.results.prediction.text())
        self._notifier.show_message("Copied the prediction.")

    def _update_model_names(self) -> None:
        network = self._active_network
        choices = network.list_choices() or {network.choice: network.run}
        current_index = list(choices).index(network.choice) if network.choice in choices else 0
        self.model.set_items([network.get_name(run) for run in choices.values()], current_index)

    def _select_network(self, index: int) -> None:
        if choices := list(self._active_network.list_choices()):
            self._active_network.set_choice(choices[index])
