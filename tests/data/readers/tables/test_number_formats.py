"""A column's decimal separator and unit are fitted on the training file, and applied to every later file."""

import re

import pytest

from tests.helpers import encode_workbook, format_rows


def create_rows(format_value, row_count=80):
    """Return a table whose feature, `mass`, is `format_value` of 100 to 179 for "light" and 900 to 979 for "heavy"."""
    rows = [
        [format_value(index + 100 + 800 * (index % 2)), ["light", "heavy"][index % 2]] for index in range(row_count)
    ]
    return [["mass", "label"], *rows]


def describe_column(nnstudio, file_name, column_name):
    """Return the sample values that `describe` prints for a column."""
    return re.search(rf"^ *{column_name} +(.*)$", nnstudio(f"describe {file_name}"), re.MULTILINE)[1].split()


@pytest.fixture
def train_on(nnstudio, tmp_path):
    def train(rows, delimiter=","):
        (tmp_path / "train.csv").write_text(format_rows(rows, delimiter), "utf-8")
        nnstudio("train --data train.csv --hidden 4 --epochs 10 --batch-size 8 --out run")

    return train


@pytest.fixture
def predict_text(nnstudio, tmp_path):
    def predict(text):
        (tmp_path / "new.csv").write_text(text, "utf-8")
        return [line["probabilities"] for line in nnstudio("predict --model run new.csv --json")]

    return predict


@pytest.mark.parametrize("file_name", ["t.csv", "t.xlsx"])
@pytest.mark.parametrize("padding_count", [0, 2], ids=["text column", "bulk column"])
def test_a_decimal_comma_in_one_column_does_not_change_another(nnstudio, tmp_path, file_name, padding_count):
    rows = [[*"ab"[:padding_count], "mass", "size", "label"]]
    rows += [[*[index % 7] * padding_count, 1.911, "1,2", "xy"[index % 2]] for index in range(30)]
    text = format_rows(rows).replace("1.911,1,2", '1.911,"1,2"')
    (tmp_path / file_name).write_bytes(encode_workbook(rows) if file_name == "t.xlsx" else text.encode())
    assert describe_column(nnstudio, file_name, "mass") == ["1.911"] * 2
    assert describe_column(nnstudio, file_name, "size") == ["1.2"] * 2


def test_a_spreadsheet_number_is_unchanged_by_text_in_its_column(nnstudio, tmp_path):
    rows = [["mass", "label"], *[[1.911, "a"], ["1,25", "b"], ["1,250", "c"]] * 10]
    (tmp_path / "t.xlsx").write_bytes(encode_workbook(rows))
    assert describe_column(nnstudio, "t.xlsx", "mass") == ["1.911", "1.25", "1.25"]


def test_the_first_decimal_comma_may_follow_the_first_50_rows(nnstudio, tmp_path):
    rows = [["a", "b", "mass", "label"], *[[7, 7, 2, "early"]] * 60, *[[7, 7, "1,250", "late"]] * 20]
    (tmp_path / "t.csv").write_text(format_rows(rows, ";"))
    assert describe_column(nnstudio, "t.csv", "mass") == ["2", "1.25"]
    assert "“1,250” was read as 1.25" in nnstudio("describe t.csv")


def test_columns_of_one_table_keep_different_formats(nnstudio, tmp_path):
    header = ["a", "b", "german", "english", "label"]
    rows = [header, *[[7, 7, "1,25", "12.5", "x"], [7, 7, "1.250", "1,250", "y"]] * 10]
    (tmp_path / "t.csv").write_text(format_rows(rows, "\t"))
    assert describe_column(nnstudio, "t.csv", "german") == ["1.25", "1250"]
    assert describe_column(nnstudio, "t.csv", "english") == ["12.5", "1250"]


@pytest.mark.parametrize(
    "text", ["mass\n1,250\n9,100\n", 'mass\n"1,250"\n"9,100"\n', "mass\tnote\n1,250\ta\n9,100\tb\n"]
)
def test_a_later_file_is_read_with_the_decimal_commas_of_the_run(train_on, predict_text, text):
    train_on(create_rows(lambda value: f"{value / 100:.2f}".replace(".", ",")), ";")
    assert predict_text(text) == predict_text("mass\n1.25\n9.1\n") != predict_text("mass\n1250\n9100\n")


def test_a_later_file_is_read_with_the_thousands_separator_of_the_run(train_on, predict_text):
    train_on(create_rows(lambda value: f"{value * 10:,.1f}"), "\t")
    assert predict_text("mass;note\n1,250;a\n9,100;b\n") == predict_text("mass\n1250\n9100\n")


def test_a_later_file_with_unambiguous_cells_keeps_its_own_format(train_on, predict_text):
    train_on(create_rows(lambda value: f"{value / 100:.2f}".replace(".", ",")), ";")
    assert predict_text("mass\n1.250\n9.1\n") == predict_text("mass;note\n1,25;a\n9,1;b\n")


@pytest.mark.parametrize(
    ("template", "other_value", "units"),
    [("{} g", "5.50 kg", ("“kg”", "“g”")), ("${}", "€5", ("“€”", "“$”")), ("{}", "12%", ("“%”", "no unit"))],
)
@pytest.mark.parametrize("row_count", [1, 30])
def test_the_unit_of_the_run_is_read_and_another_is_rejected(
    nnstudio, train_on, predict_text, tmp_path, template, other_value, units, row_count
):
    train_on(create_rows(template.format))
    values = range(600, 600 + row_count)
    assert predict_text(format_rows([["mass"], *([template.format(value)] for value in values)])) == predict_text(
        format_rows([["mass"], *([value] for value in values)])
    )
    (tmp_path / "other.csv").write_text(
        format_rows([["mass"], *([other_value.replace("5", str(value), 1)] for value in values)]), "utf-8"
    )
    message = nnstudio("predict --model run other.csv", error_code="unit-mismatch")
    assert all(expected in message for expected in (*units, "line 2", "“mass”"))


def test_unix_times_that_float32_would_round_are_rejected_by_the_onnx_export(nnstudio, train_on, tmp_path):
    train_on(create_rows(lambda value: 1_700_000_000 + value))
    assert "“mass”" in nnstudio("export run model.onnx", status=2)
    assert not (tmp_path / "model.onnx").exists()
    train_on(create_rows(lambda value: 1_600_000_000 + 100_000 * value))
    assert "Wrote" in nnstudio("export run model.onnx")
