from copy import replace

import pytest

from nnstudio.data.dataset import load_dataset, load_mnist
from nnstudio.lessons.claims import check_claims, summarize_claim_results
from nnstudio.lessons.schema import get_lesson_numbers, list_bundled_lessons, load_lesson
from nnstudio.training.control import TrainingControl
from nnstudio.training.sweep import train_runs
from tests.helpers import LESSON, raises_input_error, train_to_end, write_table

FAST_LESSONS = (
    "saturated-neuron",
    "picture-is-numbers",
    "one-neuron",
    "xor",
    "downhill",
    "line",
    "bumps",
    "capacity",
    "outliers",
    "likelihood",
    "next-character",
)


def write_lesson(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text, "utf-8")
    return load_lesson(str(tmp_path / "mine.toml"))


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name in FAST_LESSONS else pytest.mark.slow)
        for name, number in get_lesson_numbers().items()
        if name != "by-hand" and not number.startswith("X")  # these have no claims
    ],
)
def test_every_claim_holds_and_one_prediction_choice_holds(name):
    lesson = load_lesson(name)
    dataset = load_dataset(lesson.source)
    runs = [run for run in train_runs(lesson.plan_training(dataset), TrainingControl()) if not run.is_active]
    results = check_claims(lesson, runs, dataset)
    assert results
    assert [(result.claim.text, result.format_measurement()) for result in results if not result.holds] == []
    assert sum(outcome.holds for outcome in check_claims(lesson, runs, dataset, lesson.choices)) == bool(
        lesson.prediction
    )


@pytest.mark.parametrize("name", list_bundled_lessons())
def test_every_lesson_fits_its_data(name):
    lesson = load_lesson(name)
    runs = lesson.plan_training(load_dataset(lesson.source)).runs
    assert len(runs) == lesson.seed_count * (len(lesson.variants) - len(lesson.neuron_variants))


def test_the_course_opens_with_a_line_and_numbers_are_stable(nnstudio):
    assert [load_lesson(number).name for number in ("a", "1", "10")] == [
        "picture-is-numbers",
        "saturated-neuron",
        "ninety-nine",
    ]
    assert list(list_bundled_lessons())[:2] == [load_lesson("r1").name, "picture-is-numbers"]
    lines = nnstudio("lesson --json")
    assert [line["number"] for line in lines[:21]] == [str(number) for number in range(1, 22)]
    assert (lines[3]["name"], lines[3]["week"]) == ("softmax-regression", 6)


def test_data_path_is_relative_to_the_lesson_file(nnstudio, tmp_path):
    (tmp_path / "course").mkdir()
    write_table(tmp_path / "course" / "digits.csv", load_mnist().test[:2500])
    (tmp_path / "course" / "mine.toml").write_text('data = "digits.csv"' + LESSON)
    assert [line["holds"] for line in nnstudio("lesson course/mine.toml --json")] == [True]
    (tmp_path / "course" / "digits.csv").unlink()
    assert "digits.csv" in nnstudio("lesson course/mine.toml", 2, error_code="file-access")


def test_a_claim_can_fail(tmp_path):
    true, false = write_lesson(tmp_path, LESSON), write_lesson(tmp_path, LESSON.replace("at-least", "at-most"))
    runs = [train_to_end(run, load_mnist()) for run in true.plan_training(load_mnist()).runs]
    slow, fast = (sum(100 * run.get_final_metric("test_accuracy") for run in runs[first::2]) / 2 for first in (0, 1))
    assert check_claims(true, runs, load_mnist())[0].measured == pytest.approx(fast - slow)
    assert check_claims(true, runs, load_mnist())[0].holds
    assert summarize_claim_results(check_claims(false, runs, load_mnist())) == "0 of 1 claims hold"
    unchecked = check_claims(true, [replace(runs[0], status="stopped"), *runs[1:]], load_mnist())
    assert (unchecked[0].holds, summarize_claim_results(unchecked)) == (None, "Not checked: the runs did not finish")


@pytest.mark.parametrize(
    ("valid", "invalid", "code", "expected_values"),
    [
        ("title =", "titel =", "unknown-key", ["titel"]),
        ("epochs = 3", "epochs = 0", "invalid-value", ["settings.epochs"]),
        ("rate = 0.001", "rate = -1", "invalid-value", ["runs[1].settings.learning-rate"]),
        ('run = "fast"', 'run = "fest"', "invalid-value", ["claims[1].run", "Did you mean fast"]),
        ('"test-accuracy"', '"luck"', "invalid-value", ["claims[1].figure"]),
        ("at-least = 20", "", "invalid-value", ["claims[1]", "at-least"]),
        ("at-least = 20", "minimum = 20", "unknown-key", ["claims[1].minimum"]),  # a field name is not a key
        ("seeds = 2", "seeds = ", "invalid-toml", ["line 4"]),
        ("seeds = 2", 'data = "points:moon"', "invalid-value", ["data", "Did you mean moons"]),
    ],
)
def test_an_error_names_its_key(tmp_path, valid, invalid, code, expected_values):
    with raises_input_error(code, "mine.toml: ", *expected_values):
        write_lesson(tmp_path, LESSON.replace(valid, invalid))
