"""Which columns are classes, categories, continuous targets, or unusable text."""

import numpy as np
import pytest

from tests.helpers import make_fruit_rows, write_rows

HEADER, *ROWS = make_fruit_rows()


@pytest.fixture
def describe_rows(nnstudio, tmp_path):
    def describe(rows, flags=""):
        write_rows(tmp_path / "t.csv", rows)
        return nnstudio(f"describe t.csv {flags} --json")[0]

    return describe


def create_insurance_rows(header, row_count=300):
    rng = np.random.default_rng(0)
    rows = [
        [rng.integers(18, 65), rng.choice(["f", "m"]), rng.integers(4), round(rng.uniform(1e3, 5e4), 2)]
        for _ in range(row_count)
    ]
    return [header, *rows] if header else rows


@pytest.mark.parametrize("classes", [("Ca", "K", "Na"), ("AS", "EU", "NA"), ("APAC", "EMEA", "NA")])
def test_a_class_may_be_named_like_a_missing_value(nnstudio, describe_rows, tmp_path, classes):
    rows = [["size", "label"], *([index % 3 + index / 1000, classes[index % 3]] for index in range(90)), [5, "n/a"]]
    description = describe_rows(rows)
    assert (description["classes"], description["counts"]) == (list(classes), [30, 30, 30])
    nnstudio("train --data t.csv --epochs 1 --out run")
    write_rows(tmp_path / "new.csv", [rows[0], [2.5, classes[2]], [2.6, classes[2]]])
    assert nnstudio("evaluate --model run new.csv --json")[0]["count"] == 2


@pytest.mark.parametrize("classes", [("female", "male"), ("F", "M"), ("NO", "YES"), ("0", "1")])
def test_na_is_missing_beside_labels_that_are_not_codes(describe_rows, classes):
    rows = [["size", "label"], *([index / 7, (*classes, "NA")[index % 3]] for index in range(90))]
    assert describe_rows(rows)["classes"] == list(classes)


def test_a_category_may_be_named_like_a_missing_value(nnstudio, tmp_path):
    rows = [[index / 7, ["EU", "NA", "AS"][index % 3], "ab"[index % 2]] for index in range(60)]
    write_rows(tmp_path / "t.csv", [["size", "region", "label"], *rows])
    nnstudio("train --data t.csv --epochs 1 --out run")
    nnstudio("export run weights.npz")
    with np.load(tmp_path / "weights.npz") as arrays:
        assert arrays["inputs"].tolist() == ["size", "region=AS", "region=EU", "region=NA"]


@pytest.mark.parametrize(
    "template",
    [
        "2024-03-1{}",
        "3/{}/2019",
        "1{}.03.2024",
        "Mar {} 2024",
        "2024-03-01T10:0{}:00Z",
        "13:0{}",
        "1:0{} PM",
        "0:12:3{}",
        "1h {}m",
        "{} days 00:10:00",
    ],
)
def test_dates_times_and_durations_are_left_out_with_a_note(describe_rows, template):
    rows = [["when", *HEADER], *([template.format(1 + index % 8), *row] for index, row in enumerate(ROWS))]
    description = describe_rows(rows)
    assert description["columns"] == HEADER[:3]
    assert "“when” was left out: it holds dates, times or durations" in " ".join(description["notes"])


def test_free_text_is_left_out_and_rejected_if_nothing_else_remains(nnstudio, describe_rows):
    rows = [["message", *HEADER], *([f"call me at {min(index, 100)}", *row] for index, row in enumerate(ROWS))]
    description = describe_rows(rows)
    assert description["columns"] == HEADER[:3]
    assert "“message” was left out: it holds free text" in " ".join(description["notes"])
    message = nnstudio("describe t.csv --leave-out weight,width,colour", error_code="no-features")
    assert "“message”" in message and "free text" in message


def test_a_training_column_that_mixes_units_is_left_out_with_a_note(describe_rows):
    rows = [["mass", *HEADER], *([f"{index // 3} {['g', 'kg'][index % 2]}", *row] for index, row in enumerate(ROWS))]
    assert "mixes the units “g” and “kg”" in " ".join(describe_rows(rows)["notes"])


@pytest.mark.parametrize(
    ("rows", "flags", "target"),
    [
        (create_insurance_rows(["age", "sex", "children", "charges"]), "", "charges"),
        (create_insurance_rows(["age", "sex", "children", "charges"]), "--label-column age", "age"),
        (create_insurance_rows(None), "", "column 4"),
        ([row[1:] for row in create_insurance_rows(["age", "sex", "children", "charges"])], "", "charges"),
        ([row[2:] for row in create_insurance_rows(["age", "sex", "children", "bill"])], "", "bill"),
        (create_insurance_rows(["age", "category", "children", "target"]), "", "target"),
        (
            [["area", "price"], *([index, 1000 * (200 + index % 40)] for index in range(47))],
            "--label-column price",
            "price",
        ),
        ([[index / 7, 1000 * (200 + index % 40)] for index in range(47)], "--label-column last", "column 2"),
    ],
    ids=range(8),
)
def test_a_continuous_target_means_regression(describe_rows, rows, flags, target):
    description = describe_rows(rows, flags)
    assert (description["task"], description["label"]) == ("regression", target)


def test_classes_beside_a_continuous_column_are_learnt_if_they_are_named(describe_rows):
    rows = create_insurance_rows(["age", "sex", "children", "charges"])
    assert describe_rows(rows, "--label-column sex")["classes"] == ["f", "m"]


@pytest.mark.parametrize(
    ("rows", "class_count"),
    [
        ([["alcohol", "quality"], *([index / 7, 3 + index % 7] for index in range(140))], 7),
        ([[1 + index % 26, index / 7, index / 9] for index in range(260)], 26),
        ([["fruit", "weight", "width"], *([row[3], *row[:2]] for row in ROWS)], 3),
    ],
    ids=["grades", "class indices first", "names first"],
)
def test_grades_and_leading_labels_are_classes(describe_rows, rows, class_count):
    assert len(describe_rows(rows)["classes"]) == class_count
