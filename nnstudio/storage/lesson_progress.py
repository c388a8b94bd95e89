"""The user's progress through the lessons, in lesson-progress.json."""

from collections.abc import Callable, Iterable
from pathlib import Path

from pydantic import AwareDatetime, Field

from nnstudio.storage.files import get_data_directory, lock_resource
from nnstudio.storage.state_files import StoredModel, read_state, write_state


class LessonProgress(StoredModel):
    """Pages, questions and choices are identified by their text, so editing a lesson cannot reassign an answer."""

    page_title: str = Field(default="", alias="page")
    done_titles: list[str] = Field(default=[], alias="done")  # pages whose action was done or whose button was pressed
    prediction: str | None = Field(default=None, alias="prediction")  # the text of the choice
    answers: dict[str, str] = Field(default={}, alias="answers")  # by question
    typed_values: dict[str, dict[str, str]] = Field(default={}, alias="typed-values")  # by goal, then by quantity
    own_runs: dict[str, str] = Field(default={}, alias="own-runs")  # by run id, the page on which the user trained it
    path: Path | None = Field(default=None, alias="path")  # of an assignment's file, to open it after a restart
    reset_time: AwareDatetime | None = Field(default=None, alias="reset")  # earlier runs are not the lesson's


class CourseProgress(StoredModel):
    current_title: str = Field(default="", alias="current")
    lessons: dict[str, LessonProgress] = Field(default={}, alias="lessons")  # by title

    def get_lesson(self, title: str) -> LessonProgress:
        return self.lessons.get(title) or LessonProgress()

    def with_update(self, title: str, update: ProgressUpdate) -> CourseProgress:
        """Return a copy in which the lesson `title` is current, and has the fields that `update` returns."""
        progress = self.get_lesson(title)
        return CourseProgress(
            current=title, lessons=self.lessons | {title: progress.model_copy(update=update(progress))}
        )


type ProgressUpdate = Callable[[LessonProgress], dict[str, object]]


def get_progress_path() -> Path:
    return get_data_directory() / "lesson-progress.json"


def load_progress() -> CourseProgress:
    return read_state(get_progress_path(), CourseProgress)


def save_updates(updates: Iterable[tuple[str, ProgressUpdate]]) -> None:
    """Apply (lesson title, update) pairs to the file's latest content, which keeps what other windows have saved."""
    with lock_resource("lessons"):
        progress = load_progress()
        for title, update in updates:
            progress = progress.with_update(title, update)
        write_state(get_progress_path(), progress)
