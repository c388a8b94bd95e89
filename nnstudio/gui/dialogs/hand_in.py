"""The dialog that saves the student's work as one file: a report or, for an assignment, a hand-in for grading."""

from collections.abc import Callable, Mapping, Sequence
from copy import replace
from functools import partial
from textwrap import shorten

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from nnstudio.errors import InputError
from nnstudio.export.report.document import StudentWork, render_report
from nnstudio.export.report.examples import describe_examples
from nnstudio.export.report.goals import STATE_LABELS
from nnstudio.formatting import format_count
from nnstudio.grading.hand_in import HandIn, collect_answers, describe_contents, estimate_hand_in_bytes, render_hand_in
from nnstudio.gui.dialogs.files import ask_to_save
from nnstudio.gui.dialogs.form import FormDialog
from nnstudio.gui.dialogs.saving import Saver
from nnstudio.gui.models.assignment import AssignmentModel
from nnstudio.gui.models.lessons import LessonsModel
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.widgets.labels import Label
from nnstudio.lessons.schema import Lesson
from nnstudio.storage.files import write_atomically
from nnstudio.training.run import Run

MAX_LISTED_GOALS, MAX_GOAL_TEXT_LENGTH = 6, 50


def ask_to_hand_in(
    parent: QWidget,
    runs: RunsModel,
    lessons: LessonsModel,
    assignment: AssignmentModel,
    saver: Saver,
    preferences: QSettings,
    step: str,
) -> None:
    """Show the form. Its fields are saved to `preferences` on each edit, so closing it loses nothing."""
    lesson, reported_runs = _choose_contents(runs, lessons, step)
    if not reported_runs and lesson is None and not step:
        raise InputError(
            "There is nothing to hand in yet. Train a network, or open a lesson.", code="nothing-to-export"
        )
    is_assignment = lesson is not None and lesson.is_assignment
    if any(run.is_active for run in [*reported_runs, *(lessons.own_runs if is_assignment else ())]):
        raise InputError("A run is still training. Hand in when it has ended, or stop it.", code="run-active")

    questions = [page.question for page in lesson.pages if page.question] if lesson else []
    work = StudentWork(
        lesson=lesson,
        prediction=lessons.prediction_index if lesson else None,
        step=step,
        page_answers=[(question, lessons.progress.answers.get(question, "")) for question in questions],
    )
    form = _ReportForm(parent, work, reported_runs, runs, lessons, saver, preferences)
    if is_assignment:
        _AssignmentDialog(form, assignment)
    else:
        FormDialog(parent, "Hand in", form.describe_report(), form.fields, "Save…", form.save_report)


def _choose_contents(runs: RunsModel, lessons: LessonsModel, step: str) -> tuple[Lesson | None, list[Run]]:
    """Return the lesson that the plotted runs belong to, if any, and the runs that the report shows."""
    lesson, lesson_runs = lessons.current, [*lessons.runs, *lessons.own_runs]
    reported_runs = runs.shown or ([runs.selected] if runs.selected else [])
    lesson_ids = {run.id for run in lesson_runs}
    if lessons.page and lesson and lesson.has_pages:  # a page plots only some of the lesson's runs
        return lesson, lesson_runs
    if lessons.page and lesson and lesson.is_assignment:
        return lesson, [run for run in reported_runs if run.id in lesson_ids]
    if step and lesson and not (lesson.variants or lesson.is_assignment):  # the plotted runs predate this lesson
        return lesson, []
    is_in_lesson = not reported_runs or any(run.id in lesson_ids for run in reported_runs)
    return lesson if is_in_lesson else None, reported_runs


class _ReportForm:
    """The fields for the name and the notes, and the saving of a report."""

    def __init__(
        self,
        parent: QWidget,
        work: StudentWork,
        reported_runs: Sequence[Run],
        runs: RunsModel,
        lessons: LessonsModel,
        saver: Saver,
        preferences: QSettings,
    ) -> None:
        self.parent, self.reported_runs = parent, reported_runs
        self.get_run_name, self.load_weights = runs.get_name, lessons.load_weights
        self._work, self._saver = work, saver
        self._student = student = QLineEdit(str(preferences.value("hand-in/student", "")))
        self._notes = notes = QPlainTextEdit()
        notes_key = f"hand-in/notes-{work.lesson.name}" if work.lesson else "hand-in/notes"
        notes.setPlainText(str(preferences.value(notes_key, "")))
        notes.setPlaceholderText("What you tried, and what you found")
        notes.setTabChangesFocus(True)
        student.textChanged.connect(lambda text: preferences.setValue("hand-in/student", text))
        notes.textChanged.connect(lambda: preferences.setValue(notes_key, notes.toPlainText()))
        self.fields: Mapping[str, QWidget] = {"Your name": student, "Notes": notes}

    @property
    def work(self) -> StudentWork:
        return replace(self._work, student=self._student.text(), notes=self._notes.toPlainText())

    def describe_report(self) -> str:
        work, runs = self.work, self.reported_runs
        contents = [format_count(len(runs), "run")] * bool(runs)
        if work.lesson:
            contents.append(f"the lesson “{work.lesson.title}”{' with your answers' * bool(work.page_answers)}")
        contents += ["the step in view"] if work.step else []
        text = f"One file, for any browser, with your name and notes, {' and '.join(contents)}."
        if runs:
            text += f" It holds their settings, curves, scores and class or target names. {describe_examples(runs)}"
        return text

    def save_report(self) -> None:
        work, runs = self.work, self.reported_runs
        run_names = {run.id: self.get_run_name(run) for run in runs}
        self.ask_for_path(work, lambda: render_report(list(map(self.load_weights, runs)), run_names, work))

    def ask_for_path(self, work: StudentWork, render: Callable[[], bytes]) -> None:
        """`render` is called on a background thread."""
        name = f"{work.student_id} {work.student} {work.lesson.title if work.lesson else 'report'}"
        write = partial(self._saver.write_file, write=lambda path: write_atomically(path, render()))
        ask_to_save(self.parent, "Save the report", name, {".html": "Report"}, write)


class _AssignmentDialog(FormDialog):
    """Adds the student ID and the open goals. Both summaries follow `assignment`, as by-hand goals depend on the ID."""

    def __init__(self, form: _ReportForm, assignment: AssignmentModel) -> None:
        self._form, self._assignment = form, assignment
        student_id, self._contents, self._open_goals = QLineEdit(assignment.student_id), Label(), Label()
        student_id.setPlaceholderText("Required, as in your teacher's list")
        student_id.textChanged.connect(assignment.set_student_id)
        fields = {"Student ID": student_id, **form.fields, "Still open": self._open_goals, "Contents": self._contents}
        self._update_summaries()
        text = "One file, which your teacher grades and any browser shows. You can hand in with goals still open."
        super().__init__(form.parent, "Hand in", text, fields, "Save…", self._save_hand_in)
        self.setMinimumWidth(40 * self.fontMetrics().height())
        student_id.textChanged.connect(self.error_label.clear)
        assignment.changed.connect(self._update_summaries)

    def _create_hand_in(self) -> HandIn:
        """Its runs may still lack their weights. A run that failed before its first step has none."""
        form, assignment = self._form, self._assignment
        best_runs = {run.id: run for run in assignment.best_runs if run.epoch and run.status != "failed"}
        other_runs = [run for run in form.reported_runs if run.id not in best_runs]
        return HandIn(
            **vars(replace(form.work, student_id=assignment.student_id)),
            answers=assignment.answers,
            typed_values=assignment.typed_values,
            runs=[replace(run, name=form.get_run_name(run)) for run in best_runs.values()],
            ungraded_runs=[replace(run, name=form.get_run_name(run)) for run in other_runs],
        )

    def _update_summaries(self) -> None:
        hand_in = self._create_hand_in()
        size = f"{max(0.1, estimate_hand_in_bytes(hand_in) / 1e6):.1f} MB"
        self._contents.setText(f"About {size}. {describe_contents(hand_in)}")
        pairs = enumerate(zip(self._assignment.goals, self._assignment.results, strict=True), 1)
        lines = [
            f"{number}. {shorten(goal.text.replace('**', ''), MAX_GOAL_TEXT_LENGTH, placeholder='…')} "
            f"({STATE_LABELS[result.state].removeprefix('✗ ').lower()})"
            for number, (goal, result) in pairs
            if result.state not in ("met", "unmarked")
        ]
        if len(lines) > MAX_LISTED_GOALS:
            lines[MAX_LISTED_GOALS - 1 :] = [f"and {len(lines) - MAX_LISTED_GOALS + 1} more"]
        self._open_goals.setText("\n".join(lines) or "Nothing: every goal is met or answered.")
        for label in (self._contents, self._open_goals):  # a screen reader announces the row's name, not its text
            label.setAccessibleDescription(label.text())

    def _save_hand_in(self) -> None:
        if self._assignment.is_judging:
            raise InputError("Your runs are still being scored. Try again in a moment.", code="run-active")
        hand_in, load_weights = self._create_hand_in(), self._form.load_weights
        collect_answers(hand_in)  # shows a missing ID or a broken limit while the form is still open

        def load_runs(runs: Sequence[Run]) -> list[Run]:
            return [replace(load_weights(run), name=run.name) for run in runs]

        def render() -> bytes:
            runs, ungraded_runs = load_runs(hand_in.runs), load_runs(hand_in.ungraded_runs)
            return render_hand_in(replace(hand_in, runs=runs, ungraded_runs=ungraded_runs))

        self._form.ask_for_path(hand_in, render)
