"""Compares two versions of a lesson, so that reloading its file keeps the student's work."""

from collections.abc import Mapping, Sequence

from nnstudio.lessons.schema import Lesson
from nnstudio.storage.lesson_progress import LessonProgress

PAGE_TEXT_FIELDS = {"title", "text", "formulas", "done_text", "question"}


def migrate_progress(progress: LessonProgress, old: Lesson, new: Lesson) -> LessonProgress:
    """Return `progress`, which is keyed by text, with its entries also under the text that replaced each key."""
    titles = _find_renames([page.title for page in old.pages], [page.title for page in new.pages])
    prompts = _find_renames([goal.text for goal in old.goals], [goal.text for goal in new.goals])
    prompts |= _find_renames(*([page.question for page in lesson.pages if page.question] for lesson in (old, new)))
    choices = _find_renames([choice.text for choice in old.choices], [choice.text for choice in new.choices])
    fields = {
        "page_title": titles.get(progress.page_title, progress.page_title),
        "done_titles": [titles.get(title, title) for title in progress.done_titles],
        "prediction": choices.get(progress.prediction or "", progress.prediction),
        "answers": _copy_renamed_entries(progress.answers, prompts),
        "typed_values": _copy_renamed_entries(progress.typed_values, prompts),
        "own_runs": {run_id: titles.get(title, title) for run_id, title in progress.own_runs.items()},
    }
    return progress.model_copy(update=fields)


def _find_renames(old_texts: Sequence[str], new_texts: Sequence[str]) -> dict[str, str]:
    """Pair the removed texts with the added ones, in order. If their counts differ, the pairs are unknown."""
    removed = [text for text in old_texts if text not in new_texts]
    added = [text for text in new_texts if text not in old_texts]
    return dict(zip(removed, added, strict=True)) if len(removed) == len(added) else {}


def _copy_renamed_entries[T](entries: Mapping[str, T], renames: Mapping[str, str]) -> dict[str, T]:
    return {**entries, **{renames[key]: value for key, value in entries.items() if key in renames}}


def extract_page_setup(lesson: Lesson, page_index: int) -> object:
    """Return all that decides the data, settings and runs with which a page starts, for comparison."""
    page = lesson.pages[page_index].model_dump(exclude=PAGE_TEXT_FIELDS)
    is_goals_page = lesson.is_assignment and page_index + 1 == len(lesson.pages)
    return lesson.source, lesson.preset, lesson.settings, lesson.variants, is_goals_page, page
