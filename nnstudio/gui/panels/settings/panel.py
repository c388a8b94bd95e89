"""The Settings tab. Labels, choices and tooltips come from `SETTING_SPECS`."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import QApplication, QWidget

from nnstudio.gui.forms.settings_form import FULL_WIDTH_SETTINGS, SettingsForm, format_setting_error, list_label_lines
from nnstudio.gui.models.costs import CostsModel
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.models.training import TrainingModel
from nnstudio.gui.panels.settings.cost_card import CostCard
from nnstudio.gui.panels.settings.previews import PREVIEWS
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import create_button, describe_widget, load_icon
from nnstudio.gui.widgets.labels import ALERT, LINK, MUTED, Label, create_heading
from nnstudio.gui.widgets.layout import STRETCH, create_column, create_row, create_scroll_area
from nnstudio.gui.widgets.theme import CARD_MARGIN, SPACING
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.settings import SETTING_SPECS

# Laid out explicitly. The other settings follow in the order of their declaration.
LEADING_SETTINGS = ("hidden", "batch_norm", "activation", "cost", "output", "learning_rate")
HEADING_MARGIN = 8  # pixels above a heading


class SettingsPanel(QWidget):
    def __init__(
        self, settings: SettingsModel, costs: CostsModel, training: TrainingModel, data: DataModel, runs: RunsModel
    ) -> None:
        super().__init__()
        self._settings, self._training, self._data, self._runs = settings, training, data, runs
        self.parameter_count_label = describe_widget(
            Label(role=MUTED, scale=0.82, wrap=False), "", object_name="weights"
        )
        self.card = CostCard()
        self.error_label = describe_widget(Label(role=ALERT, scale=0.9), "", object_name="problem")
        self.note = describe_widget(Label(role=LINK, scale=0.9), "", object_name="note")

        self._basic_section = SettingsForm(settings, costs, training)
        self._advanced_section = SettingsForm(settings, costs, training)
        self._populate_basic_section()
        self._populate_advanced_section()
        self._advanced_section.hide()
        self.fields = self._basic_section.fields | self._advanced_section.fields
        self.layers = self._basic_section.layers
        tooltip = "Starting weights, regularisation, handwriting and data"
        self.more_button = create_button("More settings", self._toggle_advanced_section, tooltip, "more", "quiet")
        self.more_button.setIcon(load_icon("right"))
        content, more_row = QWidget(), create_row(self.more_button, STRETCH)
        layout = create_column(
            self._basic_section, more_row, self._advanced_section, STRETCH, parent=content, spacing=4
        )
        layout.setContentsMargins(CARD_MARGIN, 0, CARD_MARGIN, 4)
        self._scroll = create_scroll_area(content)
        notes = create_column(self.error_label, self.note, spacing=2)
        notes.setContentsMargins(CARD_MARGIN, 0, CARD_MARGIN, 0)
        create_column(self._scroll, notes, parent=self, spacing=2, expanding=self._scroll)

        self._displayed_run_id: object = None
        for signal in (settings.changed, training.queue.changed, training.overrides_sent):
            signal.connect(self._refresh)
        runs.changed.connect(self._on_runs_changed)
        if isinstance(app := QApplication.instance(), QApplication):
            app.focusChanged.connect(self._scroll_to_focused)
        self._refresh()

    @property
    def preferred_width(self) -> int:
        """The width of the longest choice with its arrow, a label beside it, and a scroll bar."""
        measure_text = QFontMetrics(theme.create_font()).horizontalAdvance
        specs = [spec for name, spec in SETTING_SPECS.items() if name not in FULL_WIDTH_SETTINGS]
        choice_width = max(measure_text(spec.format_choice(choice)) for spec in specs for choice in spec.choices)
        label_width = max(measure_text(word) for spec in specs for word in list_label_lines(spec))
        return label_width + choice_width + 6 * SPACING + 2 * CARD_MARGIN + 10

    def _populate_basic_section(self) -> None:
        form = self._basic_section
        self.parameter_count_label.setAlignment(Qt.AlignmentFlag.AlignBottom)
        form.add_row(create_row(_create_section_heading("Network"), STRETCH, self.parameter_count_label))
        form.add_setting("hidden")
        form.add_setting("batch_norm")
        form.add_setting("activation")
        form.add_row(_create_section_heading(SETTING_SPECS["cost"].label))
        form.add_setting("cost")
        form.add_setting("output")
        form.add_row(self.card)
        form.add_row(_create_section_heading("Training"))
        form.add_setting("learning_rate")
        for name in [name for name, spec in SETTING_SPECS.items() if not spec.section and name not in LEADING_SETTINGS]:
            form.add_setting(name)
        form.refresh()

    def _populate_advanced_section(self) -> None:
        form = self._advanced_section
        for section in dict.fromkeys(spec.section for spec in SETTING_SPECS.values() if spec.section):
            names = [name for name, spec in SETTING_SPECS.items() if spec.section == section]
            form.add_optional_row(_create_section_heading(section), names)
            for name in names:
                form.add_setting(name)
                if name in PREVIEWS:
                    form.add_optional_row(PREVIEWS[name](self._settings, self._data), [name])
        form.refresh()

    def _toggle_advanced_section(self) -> None:
        self._advanced_section.setHidden(not self._advanced_section.isHidden())
        self.more_button.setIcon(load_icon("right" if self._advanced_section.isHidden() else "down"))
        QTimer.singleShot(0, self, self._scroll_to_advanced_section)  # after the layout has been updated

    def _scroll_to_advanced_section(self) -> None:
        if self._advanced_section.isVisible():
            self._scroll.verticalScrollBar().setValue(self.more_button.y())

    def _scroll_to_focused(self, _: QWidget | None, focused: QWidget | None) -> None:
        if focused and self._scroll.isAncestorOf(focused):
            self._scroll.ensureWidgetVisible(focused, 0, SPACING)

    def _on_runs_changed(self) -> None:
        displayed_run = self._training.displayed_run
        if (displayed_run and displayed_run.id) != self._displayed_run_id:
            self._basic_section.refresh()
            self._advanced_section.refresh()
            self._refresh()

    def _refresh(self) -> None:
        displayed_run = self._training.displayed_run
        self._displayed_run_id = displayed_run and displayed_run.id
        error = None if displayed_run else self._settings.error
        task_type = type(displayed_run.task) if displayed_run else self._settings.task_type
        if task_type is RegressionTask:
            self.card.show_regression_cost(self._training.get_display_value("cost"))
        else:
            self.card.show_cost(self._training.get_display_value("cost"), self._training.get_display_value("output"))
        run = displayed_run or self._settings.next_run
        size_text = f"{run.architecture.size.parameter_count:,} parameters" if run else ""
        self.parameter_count_label.setText(size_text)
        changed_count = sum(bool(SETTING_SPECS[name].section) for name in self._settings.changes)
        self.more_button.setText(f"More settings ({changed_count} changed)" if changed_count else "More settings")
        self.error_label.show_text(format_setting_error(error) if error else "")
        self.note.show_text(self._format_note())

    def _format_note(self) -> str:
        if run := self._training.displayed_run:
            return f"Showing what is training: {self._runs.get_name(run)}"
        if labels := [SETTING_SPECS[name].label for name in self._training.list_deferred_settings()]:
            prefix = f"The change of “{labels[0]}” applies" if len(labels) == 1 else "These settings apply"
            return f"{prefix} to the next run, not to the one in training."
        if self._training.overridable_run:
            return "Learning rate, L2 and dropout act at once on the run in training."
        return ""


def _create_section_heading(title: str) -> Label:
    label = create_heading(title)
    label.setContentsMargins(0, HEADING_MARGIN, 0, 0)
    return label
