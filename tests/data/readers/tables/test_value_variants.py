"""Categories and labels that differ only in a trailing period."""

import pytest

from nnstudio.data.preprocessing.tabular import Column, TabularPreprocessor
from nnstudio.data.read_options import ReadOptions
from nnstudio.data.readers.base import ReadContext
from nnstudio.data.readers.registry import read_data
from tests.helpers import write_rows

VALUES = ["FEMALE", "MALE"] * 10 + ["MALE."]


@pytest.fixture
def read_values(tmp_path):
    def write_and_read(categories, labels=None, **context_fields):
        labels = labels or ["abc"[index % 3] for index in range(len(categories))]
        rows = [["sex", "label"], *zip(categories, labels, strict=True)]
        return read_data(write_rows(tmp_path / "t.csv", rows), ReadContext(**context_fields))

    return write_and_read


def test_a_trailing_period_does_not_make_a_new_category(read_values):
    result = read_values(VALUES)
    assert result.preprocessor.columns[0].categories == ("FEMALE", "MALE")
    assert result.examples.inputs[:, 0].tolist() == [0, 1] * 10 + [1]
    assert "“MALE.” is “MALE”" in " ".join(result.notes)


def test_a_period_that_belongs_to_a_category_is_kept(read_values):
    result = read_values(["Mr.", "Mrs.", ".", "..", "Mr."] * 4)
    assert result.preprocessor.columns[0].categories == (".", "..", "Mr.", "Mrs.")


@pytest.mark.parametrize(
    ("stored_categories", "expected_codes"),
    [(("FEMALE", "MALE"), [0, 1, 1]), (("FEMALE.", "MALE."), [0, 1, 1]), (("FEMALE", "MALE", "MALE."), [0, 1, 2])],
)
def test_a_later_file_matches_the_stored_categories(read_values, stored_categories, expected_codes):
    preprocessor = TabularPreprocessor(
        columns=[Column(name="sex", categories=stored_categories)], header=("sex", "label")
    )
    result = read_values(["FEMALE", "MALE", "MALE."], preprocessor=preprocessor)
    assert result.examples.inputs[:, 0].tolist() == expected_codes


@pytest.mark.parametrize("classes", [("FEMALE", "MALE"), ("F", "M")])
def test_a_trailing_period_does_not_make_a_new_class(read_values, classes):
    labels = [*classes * 10, f"{classes[1]}."]
    result = read_values(["x", "y", "z"] * 7, labels)
    assert result.examples.classes == classes
    assert result.examples.targets.tolist() == [0, 1] * 10 + [1]
    assert f"“{classes[1]}.” is “{classes[1]}”" in " ".join(result.notes)


def test_version_2_runs_keep_the_categories_and_classes_that_they_were_trained_on(read_values):
    options = ReadOptions(reader_version=2)
    assert read_values(VALUES, options=options).preprocessor.columns[0].categories == ("FEMALE", "MALE", "MALE.")
    assert read_values(["x", "y", "z"] * 7, VALUES, options=options).examples.classes == ("FEMALE", "MALE", "MALE.")
