"""The grading window, which lays out its parts and connects them."""

from functools import partial

from PySide6.QtCore import QEvent, QModelIndex, Qt, Signal
from PySide6.QtWidgets import QDialog, QStackedWidget, QWidget

from nnstudio.formatting import format_count
from nnstudio.grading.gradebook import encode_gradebook
from nnstudio.gui.dialogs.files import ask_to_open, ask_to_save
from nnstudio.gui.dialogs.grading.details import GradeDetails
from nnstudio.gui.dialogs.grading.marking import MarkingView
from nnstudio.gui.dialogs.grading.roster import ask_to_fill_roster
from nnstudio.gui.dialogs.grading.source_bar import SourceBar
from nnstudio.gui.dialogs.grading.table import GradeTable
from nnstudio.gui.dialogs.saving import Saver
from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.grading import AnswerIndex, GradingModel
from nnstudio.gui.widgets.banner import Banner
from nnstudio.gui.widgets.controls import create_button, create_tab_bar, describe_widget
from nnstudio.gui.widgets.labels import Label
from nnstudio.gui.widgets.layout import create_column, create_row, create_separator
from nnstudio.gui.widgets.theme import CARD_MARGIN
from nnstudio.gui.widgets.toast import Toast
from nnstudio.storage.files import write_atomically

DETAILS_TAB, MARKING_TAB = range(2)


class GradingWindow(QDialog):
    """Closing it cancels any grading in progress, and keeps finished grades for the next time that it is shown."""

    main_window_requested = Signal()

    def __init__(self, parent: QWidget, jobs: BackgroundJobs) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("Grade")
        self.model = model = GradingModel(self, jobs)
        self.source_bar, self.banner, self.table = SourceBar(model), Banner(), GradeTable(model)
        self._details, self._marking = GradeDetails(self._show_network), MarkingView(model)
        self._saver = Saver(self, jobs, model.notifier)
        self._create_layout()
        self.toast = Toast(self)

        model.changed.connect(self._reset_view)
        model.mark_changed.connect(self._refresh_texts)
        model.notifier.error_reported.connect(self.banner.show_message)
        model.notifier.message_posted.connect(self.toast.show_message)
        self.table.selectionModel().currentRowChanged.connect(self._refresh_texts)
        self.table.clicked.connect(self._open_cell)
        self.table.activated.connect(self._open_cell)
        self._tabs.currentChanged.connect(self._show_tab)
        self._marking.answer_shown.connect(lambda index: self.table.selectRow(index.row))
        self.rejected.connect(model.cancel_grading)
        model.changed.emit()

        self.resize(parent.size() * 0.92)
        self.winId()  # creates the native window, whose transient parent would keep it above the main window
        self.windowHandle().setTransientParent(None)  # type: ignore[arg-type]

    def _create_layout(self) -> None:
        self._tabs, self._pages = create_tab_bar("Side panel", ["Details", "Mark"], "grading_tabs"), QStackedWidget()
        self._pages.addWidget(self._details)
        self._pages.addWidget(self._marking)
        self._summary = describe_widget(Label(), "", object_name="grading_summary")
        tooltip = "Put the scores in a copy of the sheet that you downloaded from Moodle or Canvas"
        self._roster_button = create_button("Fill a roster…", self._fill_roster, tooltip, "fill_roster")
        tooltip = "Save a CSV file with a row for each hand-in"
        self._gradebook_button = create_button(
            "Save the gradebook…", self._save_gradebook, tooltip, "save_gradebook", "primary"
        )
        body = create_row(self.table, create_separator(), side := create_column(self._tabs, self._pages))
        body.setStretchFactor(self.table, 2)
        body.setStretchFactor(side, 1)
        footer = create_row(self._summary, self._roster_button, self._gradebook_button, expanding=self._summary)
        create_column(self.source_bar, self.banner, body, footer, parent=self, margin=CARD_MARGIN, expanding=body)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.isVisible():  # the cells and details hold colours
            self.table.refresh()
            self._refresh_texts()
        super().changeEvent(event)

    def _reset_view(self) -> None:
        self.banner.hide()
        self._tabs.setCurrentIndex(DETAILS_TAB)
        self._tabs.setTabEnabled(MARKING_TAB, bool(self.model.answer_indices))
        for button in (self._roster_button, self._gradebook_button):
            button.setEnabled(bool(self.model.grades))
        self._refresh_texts()

    def _refresh_texts(self) -> None:
        model, row = self.model, self.table.currentIndex().row()
        unmarked_count = len(model.list_unmarked_answers())
        self._tabs.setTabText(MARKING_TAB, "Mark answers" + f" ({unmarked_count})" * bool(unmarked_count))
        self._summary.setText(self._format_summary(unmarked_count))
        self._details.show_grade(model.grades[row] if 0 <= row < len(model.grades) else None, model.goals)

    def _format_summary(self, unmarked_count: int) -> str:
        if not (grades := self.model.grades):
            is_grading = self.model.progress is not None
            return "" if is_grading else "Choose the assignment, and the directory or zip that holds its hand-ins."
        ungraded_count = sum(not grade.is_graded for grade in grades)
        problem_count = sum(grade.is_graded and bool(grade.problems) for grade in grades)
        phrases = [
            f"{format_count(len(grades) - ungraded_count, 'hand-in')} graded",
            f"{problem_count} with problems" * bool(problem_count),
            f"{format_count(ungraded_count, 'file')} not graded" * bool(ungraded_count),
            f"{format_count(unmarked_count, 'written answer')} to mark" * bool(unmarked_count),
        ]
        return " · ".join(filter(None, phrases))

    def _show_tab(self, tab_index: int) -> None:
        self._pages.setCurrentIndex(tab_index)
        if tab_index == MARKING_TAB:
            self._marking.start_marking()

    def _open_cell(self, cell: QModelIndex) -> None:
        """A written answer opens for marking. Any other cell loads the student's network into the main window."""
        row, goal_index = cell.row(), self.table.find_goal_index(cell.column())
        if goal_index is not None and goal_index in self.model.grades[row].answers:
            self._tabs.setCurrentIndex(MARKING_TAB)
            self._marking.start_marking(AnswerIndex(goal_index, row))
        else:
            self._tabs.setCurrentIndex(DETAILS_TAB)
            self.banner.hide()
            self.model.load_network(row, goal_index)

    def _show_network(self) -> None:
        cell = self.table.currentIndex()
        self.model.load_network(cell.row(), self.table.find_goal_index(cell.column()), self.main_window_requested.emit)

    def _save_gradebook(self) -> None:
        if lesson := self.model.lesson:
            content = encode_gradebook(lesson, self.model.grades)
            write = partial(self._saver.write_file, write=lambda path: write_atomically(path, content))
            ask_to_save(self, "Save the gradebook", f"{lesson.title} grades", {".csv": "Table"}, write)

    def _fill_roster(self) -> None:
        if lesson := self.model.lesson:
            fill_sheet = partial(ask_to_fill_roster, self, self._saver, lesson, self.model.grades)
            ask_to_open(self, "Choose the roster", "Tables (*.csv)", fill_sheet)
