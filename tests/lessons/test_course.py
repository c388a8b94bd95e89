"""Editorial rules for the bundled lessons. `test_lessons.py` trains them and checks their claims."""

import re
from pathlib import Path

import pytest
from nnstudio_data import RESOURCE_DIRECTORY

from nnstudio.lessons.course import WEEKS
from nnstudio.lessons.schema import get_lesson_numbers, list_bundled_lessons, load_lesson

MAX_WORD_COUNT = 60
NONSTANDARD_TERMS = r"\b(pictures?|by heart|cures?|mistakes?|distortions?|silenced?|learning speed|made inputs?)\b"
DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
# Glossary terms that the lessons also use in their everyday sense, which a search cannot tell from the technical one.
EVERYDAY_TERMS = {"error", "step", "run", "goal", "band", "settings", "assignment", "scribbles"}
TERMS_OUTSIDE_GLOSSARY = {"neuron", "hidden layer", "validation set", "test set", "noise", "median", "bernoulli"}

PAGED_LESSONS = [name for name, number in get_lesson_numbers().items() if not number.startswith("X")]

for_each_lesson = pytest.mark.parametrize("name", PAGED_LESSONS)


def test_the_course_lists_every_lesson_file():
    assert set(list_bundled_lessons().values()) == set((RESOURCE_DIRECTORY / "lessons").glob("*.toml"))


@for_each_lesson
def test_each_page_is_short_and_has_one_task_and_its_own_views(name):
    pages = load_lesson(name).pages
    assert len(pages) >= 3
    for page in pages:
        assert len(f"{page.text} {page.question}".split()) <= MAX_WORD_COUNT, page.title
        assert sum(map(bool, [page.action, page.trained_labels, page.ask, page.question])) == 1, page.title
        assert 1 <= len(page.views) <= 3, page.title
        assert bool(page.done_text) == bool(page.action), page.title


@for_each_lesson
def test_each_run_is_trained_by_one_page_before_it_is_selected(name):
    lesson, trained_labels = load_lesson(name), []
    for page in lesson.pages:
        trained_labels += page.trained_labels
        assert page.selected_label in [None, *trained_labels], page.title
    assert sorted(trained_labels) == sorted(variant.label for variant in lesson.variants)


@pytest.mark.parametrize("name", [name for name in PAGED_LESSONS if name != "by-hand"])
def test_the_prediction_is_asked_before_the_runs_that_decide_it(name):
    lesson = load_lesson(name)
    [ask_index] = [index for index, page in enumerate(lesson.pages) if page.ask]
    later_labels = {label for page in lesson.pages[ask_index:] for label in page.trained_labels}
    assert any(later_labels.intersection(choice.labels) for choice in lesson.choices)


@pytest.mark.parametrize("name", list_bundled_lessons())
def test_lessons_use_the_standard_terms(name):
    lesson = load_lesson(name)
    texts = [lesson.title, *(item.text for item in [*lesson.claims, *lesson.choices, *lesson.goals])]
    texts += [f"{page.title} {page.text} {page.question} {page.done_text}" for page in lesson.pages]
    assert re.findall(NONSTANDARD_TERMS, " ".join(texts), re.IGNORECASE) == []


def list_page_texts(lesson):
    """Return all that each page shows, in lower case: with its question, and the claims whose results it gives."""
    texts = []
    for page in lesson.pages:
        items = [claim for claim in lesson.claims if lesson.find_result_page(claim.labels) == page]
        items += [*(lesson.choices if page.ask else []), *lesson.goals]
        parts = [page.title, page.text, page.question, page.done_text, *(item.text for item in items)]
        parts += [lesson.prediction.question] if page.ask else []
        texts.append(" ".join(" ".join(parts).lower().split()))
    return texts


def test_each_glossary_term_is_in_bold_on_the_first_page_that_uses_it():
    rows = re.findall(r"^\| (?!Term )([^|(,]+)", (DOCS_DIRECTORY / "glossary.md").read_text("utf-8"), re.MULTILINE)
    terms = {row.strip().lower() for row in rows} - EVERYDAY_TERMS | TERMS_OUTSIDE_GLOSSARY
    pages = [
        (number, text) for number in get_lesson_numbers().values() for text in list_page_texts(load_lesson(number))
    ]
    assert {"gradient", "attention"} <= terms
    unexplained_terms = {}
    for term in terms:
        pattern = re.compile(rf"\b{re.escape(term)}(e?s)?\b")
        number, text = next(((number, text) for number, text in pages if pattern.search(text)), (None, ""))
        if text and not any(map(pattern.search, re.findall(r"\*\*(.+?)\*\*", text))):
            unexplained_terms[term] = number
    assert unexplained_terms == {}


def test_no_lesson_refers_to_a_later_one():
    earlier_numbers = set()
    for number in get_lesson_numbers().values():
        text = " ".join(list_page_texts(load_lesson(number)))
        assert set(re.findall(r"\blesson (r?\d+|[a-e])\b", text)) <= earlier_numbers, number
        earlier_numbers.add(number.lower())


def test_the_teaching_page_has_the_weeks_of_the_course():
    rows = re.findall(r"^\| (\d+)\. (.+?) \|(.*?)\|(.*?)\|", (DOCS_DIRECTORY / "teaching.md").read_text("utf-8"), re.M)
    assert [
        (int(number), title, set(re.findall(r"\w+", f"{lessons} {work}"))) for number, title, lessons, work in rows
    ] == [(week.number, week.title, set(week.lesson_numbers)) for week in WEEKS]
