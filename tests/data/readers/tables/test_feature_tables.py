"""Reading tables of numeric and categorical features."""

import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nnstudio.data.dataset import DataSource, load_dataset
from nnstudio.data.read_options import ReadOptions
from nnstudio.data.readers.base import AmbiguousColumnError, ReadContext
from nnstudio.data.readers.registry import read_data
from tests.helpers import encode_workbook, format_rows, make_fruit_rows, raises_input_error, write_rows

HEADER, *ROWS = FRUIT = make_fruit_rows()
ARFF = "% fruit\n@relation fruit\n@attribute weight real\n@attribute 'width' numeric\n@attribute colour {red,green}\n"
ARFF += "@attribute kind {plum,apple,pear}\n@data\n" + format_rows(ROWS)


@pytest.fixture
def read_rows(tmp_path):
    def write_and_read(rows, **options):
        return read_data(write_rows(tmp_path / "t.csv", rows), ReadContext(ReadOptions(**options)))

    return write_and_read


def get_column_names(result):
    return [column.name for column in result.preprocessor.columns]


def decode_rows(result):
    """Return the rows of `result` with names in place of category and class indices."""
    examples, columns = result.examples, result.preprocessor.columns
    return [
        [
            column.categories[int(value)].lower() if column.categories else value
            for column, value in zip(columns, row, strict=True)
        ]
        + [examples.classes[label]]
        for row, label in zip(examples.inputs.tolist(), examples.targets, strict=True)
    ]


def to_decimal_comma(cell):
    return str(cell).replace(".", ",")


TEXT_BY_LAYOUT = {
    "plain": format_rows(FRUIT),
    "no header": format_rows(ROWS),
    "windows": "\ufeff" + format_rows(FRUIT, end="\r\n"),
    "semicolons": format_rows(FRUIT, ";", to_decimal_comma),
    "tabs": format_rows(FRUIT, "\t"),
    "tabs and decimal commas": format_rows(FRUIT, "\t", to_decimal_comma),
    "aligned": format_rows(FRUIT, "   "),
    "bars": format_rows(FRUIT, "|"),
    "padded": format_rows(FRUIT, " , "),
    "quoted": format_rows(FRUIT, format_cell='"{}"'.format),
    "quoted decimal commas": format_rows(FRUIT, format_cell=lambda cell: f'"{to_decimal_comma(cell)}"'),
    "empty last column": format_rows(FRUIT, end=",\n"),
    "empty first column": format_rows([["", *row] for row in FRUIT]),
    "empty rows": format_rows(FRUIT, end="\n,,,\n\n"),
    "title": "Fruit, as weighed\n\n" + format_rows(FRUIT),
    "padded title": "Fruit;;;\n" + format_rows(FRUIT, ";"),
    "excel's hint": "sep=;\n" + format_rows(FRUIT, ";"),
    "units": format_rows([HEADER, ["g", "cm", "", ""], *ROWS]),
    "units in the cells": format_rows([HEADER, *([f"{row[0]} g", *row[1:]] for row in ROWS)]),
    "a total": format_rows([*FRUIT, ["Total", 780, "", ""]]),
    "comments": "# weighed on Monday\n" + format_rows(FRUIT) + "# the end\n",
    "pandas' index": format_rows([[number - 1 if number else "", *row] for number, row in enumerate(FRUIT)]),
    "pandas' header": format_rows([range(4), *ROWS]),
    "R's row names": format_rows([HEADER, *([f'"{number}"', *row] for number, row in enumerate(ROWS, 1))], " "),
    "label first": format_rows([["Class", *HEADER[:3]], *([row[3], *row[:3]] for row in ROWS)]),
    "label inside": format_rows([[row[0], row[3], *row[1:3]] for row in [[*HEADER[:3], "TARGET"], *ROWS]]),
    "some capitals": format_rows(
        [[str(cell).upper() for cell in row] if index % 7 == 3 else row for index, row in enumerate(FRUIT)]
    ),
}
FILES = {name: ("t.csv", text.encode()) for name, text in TEXT_BY_LAYOUT.items()} | {
    "gzip": ("t.csv.gz", gzip.compress(TEXT_BY_LAYOUT["plain"].encode())),
    "workbook": ("t.xlsx", encode_workbook([["Fruit"], [], *([None, *row] for row in FRUIT)][1:])),
    "workbook with a title": ("t.xlsx", encode_workbook([["Fruit"], [], *FRUIT])),
    "arff": ("t.arff", ARFF.encode()),
}


@pytest.mark.parametrize("layout", FILES)
def test_every_file_layout_gives_the_same_rows(tmp_path, layout):
    name, content = FILES[layout]
    (tmp_path / name).write_bytes(content)
    assert decode_rows(read_data(tmp_path / name, ReadContext())) == ROWS


@settings(max_examples=40)
@given(
    st.lists(st.floats(-1e9, 1e9).map(lambda value: round(value, 2)), min_size=6, max_size=70),
    st.sampled_from([("{:.2f}", ",", "."), ("{:.2f}", ";", ","), ('"{:,.2f}"', ",", "."), ("{:,.2f}", "\t", ",")]),
)
def test_numbers_round_trip_in_every_format(tmp_path, numbers, number_format):
    template, delimiter, decimal = number_format
    separators = str.maketrans(".,", ",." if decimal == "," else ".,")
    rows = [[template.format(number).translate(separators), "ab"[index % 2]] for index, number in enumerate(numbers)]
    (tmp_path / "t.csv").write_text(format_rows([["size", "label"], *rows], delimiter))
    assert read_data(tmp_path / "t.csv", ReadContext()).examples.inputs[:, 0] == pytest.approx(numbers, rel=1e-12)


@pytest.mark.parametrize("width", [4, 5, 16, 64])
def test_measurements_are_not_images_unless_requested(read_rows, width):
    rows = [[*row, "ab"[row[0] % 2]] for row in np.random.default_rng(0).integers(16, size=(60, width)).tolist()]
    assert len(get_column_names(read_rows(rows, label_column="last"))) == width
    if width != 5:
        assert read_rows(rows, inputs="pictures").examples.image_shape == (width**0.5, width**0.5)


def test_identifiers_and_label_leaks_are_excluded_but_measurements_are_kept(read_rows):
    rows = sorted(ROWS, key=lambda row: row[3])
    rows = [[7 * index, index, f"fruit {index}", len(row[3]), row[3][::-1], *row] for index, row in enumerate(rows)]
    header = ["FruitId", "n", "name", "letters", "backwards", *HEADER[:3], "label"]
    result = read_rows([header, *rows])
    assert get_column_names(result) == ["letters", "weight", "width", "colour"]
    assert all(f"“{name}” was left out" in " ".join(result.notes) for name in ("FruitId", "n", "name", "backwards"))
    assert get_column_names(read_rows([header, *rows], columns=["N", "backwards"])) == ["n", "backwards"]
    assert get_column_names(read_rows([header, *rows], leave_out=["letters", "8"])) == ["weight", "width"]


def test_an_ambiguous_label_column_must_be_named(read_rows):
    rows = [[row[2], *row[:2], row[3]] for row in FRUIT]
    with raises_input_error("ambiguous-label-column", "“colour” and “kind”") as raised:
        read_rows(rows)
    assert raised.type is AmbiguousColumnError
    assert read_rows(rows, label_column="COLOUR").examples.classes == ("green", "red")
    with raises_input_error("unknown-column", "“kinds”", "Did you mean kind"):
        read_rows(rows, label_column="kinds")


def test_unlabeled_rows_are_dropped(read_rows):
    result = read_rows([*FRUIT, *([1, 2, "red", missing_value] for missing_value in ("n/a", "NaN", ""))])
    assert decode_rows(result) == ROWS
    assert "3 rows, the first on line 122" in " ".join(result.notes)


@pytest.mark.parametrize(
    ("rows", "code", "expected_values"),
    [
        (
            [["a", "label"], *([index / 7, "SIX" if index == 70 else index % 10] for index in range(100))],
            "invalid-label",
            ["line 72", "“SIX”"],
        ),
        (
            [["a", "b"], *([index / 7, "SIX" if index == 70 else index % 10] for index in range(100))],
            "invalid-label",
            ["line 72", "“SIX”"],
        ),
        ([*FRUIT, ["heavy", 1, "red", "plum"]], "invalid-number", ["line 122", "“heavy”", "“weight”"]),
        ([*FRUIT, HEADER, *ROWS], "invalid-number", ["line 122"]),
        ([*FRUIT, [1, 2, "plum"]], "field-count", ["line 122", "3 fields"]),
        ([*FRUIT, [1, 2, '"red', "plum"], *ROWS], "unclosed-quote", ["line 122"]),
        (
            [["word", "label"], *([f"w{index % 10_001}", "ab"[index % 2]] for index in range(50_005))],
            "too-large",
            ["“word”", "10,001", "10,000"],
        ),
    ],
    ids=range(7),
)
def test_an_invalid_table_is_rejected(read_rows, rows, code, expected_values):
    with raises_input_error(code, *expected_values):
        read_rows(rows)


def test_text_after_the_sampled_rows_makes_a_column_categorical(read_rows):
    doors = [2] * 60 + [4] * 60 + ["5more"] * 60
    result = read_rows(
        [
            ["a", "b", "doors", "label"],
            *([index / 7, index / 9, door_count, index % 2] for index, door_count in enumerate(doors)),
        ]
    )
    assert result.preprocessor.columns[2].categories == ("2", "4", "5more")


def test_features_match_hand_computed_values(read_rows):
    result = read_rows([["a", "b", "label"], [1, "x", 0], [3, "y", 1], ["", "", 0], [102, "z", 1]])
    preprocessor = result.preprocessor.fit(result.examples[:3])
    assert preprocessor.feature_names == ["a", "b=x", "b=y"]
    assert preprocessor.transform(result.examples.inputs).tolist() == [[-1, 1, 0], [1, 0, 1], [0, 0, 0], [100, 0, 0]]


def test_a_test_file_is_matched_by_name(tmp_path):
    test = [[kind, "x", colour, width, weight] for weight, width, colour, kind in FRUIT[:30]]
    test[0], test[1][2] = ["Kind", "extra", "COLOUR", "width", "weight"], "purple"
    training = write_rows(tmp_path / "a.csv", [FRUIT[0], *FRUIT[30:]])
    dataset = load_dataset(DataSource(path=training, test_path=write_rows(tmp_path / "b.csv", test)))
    assert dataset.test.inputs[:, :2].tolist() == [row[:2] for row in ROWS[:29]]
    assert np.isnan(dataset.test.inputs[:, 2]).tolist() == [True] + [False] * 28
    assert all(word in " ".join(dataset.notes) for word in ("another order", "“purple”", "“extra”"))
    with raises_input_error("missing-columns", "b.csv: ", "“weight”"):
        load_dataset(DataSource(path=training, test_path=write_rows(tmp_path / "b.csv", [row[:4] for row in test])))


@pytest.mark.parametrize("classes", [("None", "Some"), ("+", "-")])
def test_a_numeric_missing_value_is_a_class_in_a_text_column(read_rows, classes):
    assert (
        read_rows([["a", "label"], *([index / 7, classes[index % 2]] for index in range(20))]).examples.classes
        == classes
    )


def test_one_hot_label_columns_are_one_label(read_rows):
    kinds = ["apple", "pear", "plum"]
    rows = [[*row[:3], *(row[3] == kind for kind in kinds)] for row in ROWS]
    assert decode_rows(read_rows([[*HEADER[:3], *(f"label_{kind}" for kind in kinds)], *rows])) == ROWS


def test_a_truth_table_is_trained_on_without_a_split(nnstudio, tmp_path):
    write_rows(tmp_path / "xor.csv", [["a", "b", "y"], [0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]])
    assert "is no test" in nnstudio("train --data xor.csv --out run")
    assert [line["label"] for line in nnstudio("predict --model run xor.csv --json")] == list("0110")
    assert nnstudio("evaluate --model run xor.csv --json")[0]["part"] == "all"


def test_a_file_with_no_header_is_not_shifted_by_its_row_numbers(tmp_path):
    dataset = load_dataset(DataSource(path=write_rows(tmp_path / "a.csv", FRUIT)))
    write_rows(tmp_path / "b.csv", [[number, *row[:3]] for number, row in enumerate(ROWS)])
    result = read_data(
        tmp_path / "b.csv",
        ReadContext(preprocessor=dataset.preprocessor, classes=dataset.classes, requires_labels=False),
    )
    assert result.examples.inputs[:, :2].tolist() == [row[:2] for row in ROWS]
