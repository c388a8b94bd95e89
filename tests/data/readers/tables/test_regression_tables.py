"""Tables and arrays whose target is an amount, through the command line."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from nnstudio.data.dataset import DataSource, load_dataset
from nnstudio.data.readers.tables.target_leaks import describe_target_sum
from tests.helpers import draw_image, encode_workbook, format_rows, make_fruit_rows, write_rows

TRAIN = "train --epochs 3 --out run.safetensors --data"
EVALUATE = "evaluate --model run.safetensors --json"
PREDICT = "predict --model run.safetensors --json"
HEADER = ["area", "age", "district", "price"]


def create_house_rows(count=100, seed=0):
    rng, rows = np.random.default_rng(seed), []
    for district in rng.integers(3, size=count).tolist():
        area, age = round(rng.uniform(30, 200), 2), round(rng.uniform(0, 80), 2)
        price = 1e6 + 900 * area - 400 * age + 20_000 * district + rng.normal(0, 3000)
        rows.append([area, age, ["east", "north", "west"][district], round(price, 2)])
    return rows


ROWS = create_house_rows()


@pytest.fixture
def describe(nnstudio, tmp_path):
    def run(rows, flags="", error_code=None):
        write_rows(tmp_path / "t.csv", rows)
        if error_code:
            return nnstudio(f"describe t.csv {flags}", error_code=error_code)
        [description] = nnstudio(f"describe t.csv {flags} --json")
        return description | {"notes": " ".join(description["notes"])}

    return run


def test_metrics_match_their_definitions_and_onnx_matches_predict(nnstudio, tmp_path):
    rows = create_house_rows(10, seed=1)
    write_rows(tmp_path / "t.csv", [HEADER, *ROWS])
    write_rows(tmp_path / "new.csv", [HEADER, *rows])
    nnstudio("train --data t.csv --epochs 100 --out run.safetensors")
    values = [line["value"] for line in nnstudio(f"{PREDICT} new.csv")]

    # Targets that are off by +3000 or -4000, five times each.
    targets = np.add(values, [3000, -4000] * 5)
    write_rows(tmp_path / "new.csv", [HEADER, *([*row[:3], y] for row, y in zip(rows, targets, strict=True))])
    [score] = nnstudio(f"{EVALUATE} new.csv")
    assert (score["rmse"], score["mae"]) == pytest.approx((12.5e6**0.5, 3500))
    assert score["r2"] == pytest.approx(1 - 12.5e6 / targets.var())
    assert np.abs(np.subtract(values, [row[3] for row in rows])).mean() < 15_000  # the prices' std is 47,000

    nnstudio("export run.safetensors run.onnx")
    features = np.float32([[*row[:2], *(row[2] == name for name in ("east", "north", "west"))] for row in rows])
    [outputs] = onnxruntime.InferenceSession(tmp_path / "run.onnx").run(None, {"features": features})
    np.testing.assert_allclose(outputs[:, 0], values, rtol=1e-6)


def test_workbooks_arff_and_arrays_give_the_same_targets_as_csv(tmp_path):
    rows = [[area, age, price] for area, age, _, price in ROWS]
    write_rows(tmp_path / "t.csv", rows)
    (tmp_path / "t.xlsx").write_bytes(encode_workbook(rows))
    attributes = "".join(f"@attribute {name} numeric\n" for name in "abc")
    (tmp_path / "t.arff").write_text(f"@relation t\n{attributes}@data\n{format_rows(rows)}")
    np.savez(tmp_path / "t.npz", X=np.array(rows)[:, :2], y=np.array(rows)[:, 2:])
    for suffix in ("csv", "xlsx", "arff", "npz"):
        dataset = load_dataset(DataSource(path=tmp_path / f"t.{suffix}"))
        assert sorted([*dataset.train_validation.targets, *dataset.test.targets]) == sorted(row[2] for row in rows)


def test_grades_are_classes_and_codes_are_amounts_until_the_task_is_given(describe):
    grades = [["alcohol", "quality"], *([index / 7, 3 + index % 7] for index in range(140))]
    assert describe(grades)["task"] == "classification" and "--task regression" in describe(grades)["notes"]
    assert describe(grades, "--task regression")["task"] == "regression"
    codes = [["size", "zone"], *([index / 7, 100 * (index % 30)] for index in range(140))]
    assert describe(codes)["task"] == "regression" and "--task classification" in describe(codes)["notes"]
    assert len(describe(codes, "--task classification")["classes"]) == 30


def test_a_task_that_the_data_cannot_have_is_rejected(nnstudio, describe, tmp_path):
    message = describe(make_fruit_rows(), "--task regression", "wrong-task")
    assert "“kind”" in message and "line 2" in message
    for name in "ab":
        (tmp_path / "images" / name).mkdir(parents=True)
        draw_image([]).save(tmp_path / "images" / name / "1.png")
    for data in ("describe images", "describe points:xor", "train"):
        nnstudio(f"{data} --task regression", error_code="wrong-task")
    nnstudio("describe curve:sine --task classification", error_code="wrong-task")
    nnstudio("describe curve:sine --task regression")
    nnstudio("describe points:xor --task classification")


@pytest.mark.parametrize(
    ("header", "order"),
    [
        (["price", "area", "age", "district"], [3, 0, 1, 2]),
        (["area", "price", "district", "age"], [0, 3, 2, 1]),
        (["category", "area", "age", "price"], [2, 0, 1, 3]),
        (["region", "area", "age", "bill"], [2, 0, 1, 3]),
    ],
)
def test_an_ambiguous_target_is_asked_for(describe, header, order):
    rows = [header, *([row[index] for index in order] for row in ROWS)]
    target = header[order.index(3)]
    assert f"“{target}”" in describe(rows, error_code="ambiguous-label-column")
    assert describe(rows, f"--label-column {target}")["task"] == "regression"


@pytest.mark.parametrize("row_count", [5, 100])
@pytest.mark.parametrize(("cell", "code"), [("inf", "non-finite-value"), ("ask", "invalid-number")])
def test_an_invalid_target_is_rejected_with_its_line(describe, row_count, cell, code):
    message = describe([HEADER, *ROWS[:row_count], [50, 5, "east", cell]], error_code=code)
    assert "“price”" in message and f"line {row_count + 2}" in message


@pytest.mark.parametrize(("cell", "code"), [("", "missing-labels"), (7, "constant-target")])
def test_an_empty_or_constant_target_is_rejected(describe, cell, code):
    assert "“price”" in describe([HEADER, *([*row[:3], cell] for row in ROWS)], error_code=code)


def test_rows_without_a_target_are_left_out(describe):
    description = describe([HEADER, *ROWS, *([50, 5, "east", cell] for cell in ("", "NA", "-"))])
    assert description["count"] == 100 and "3 rows, the first on line 102" in description["notes"]


def test_later_files_are_read_with_the_task_the_number_format_and_the_unit_of_the_run(nnstudio, tmp_path):
    rows = [[index, f"{1 + index / 40:.2f} kg".replace(".", ",")] for index in range(40)]
    (tmp_path / "t.csv").write_text(format_rows([["days", "mass"], *rows], ";"))
    nnstudio(f"{TRAIN} t.csv")
    for cells, expected in [(["1,250", "1,100 kg"], [1.25, 1.1]), ([1, 2], [1, 2])]:
        (tmp_path / "new.csv").write_text(format_rows([["days", "mass"], [50, cells[0]], [60, cells[1]]], "\t"))
        values = [line["value"] for line in nnstudio(f"{PREDICT} new.csv")]
        assert nnstudio(f"{EVALUATE} new.csv")[0]["mae"] == pytest.approx(np.abs(np.subtract(values, expected)).mean())
        assert sorted(load_dataset(DataSource(path=Path("t.csv"), test_path=Path("new.csv"))).test.targets) == sorted(
            expected
        )
    write_rows(tmp_path / "new.csv", [["days", "mass"], [50, "1250 g"]])
    nnstudio("evaluate --model run.safetensors new.csv", error_code="unit-mismatch")


def test_a_copy_of_the_target_is_left_out_unless_it_is_the_only_feature(describe):
    rows = [["thousands", *HEADER], *([round(row[3] / 1000 - 5, 1), *row] for row in ROWS)]
    assert describe(rows)["columns"] == HEADER[:3] and "“thousands” was left out" in describe(rows)["notes"]
    assert describe(rows, "--columns thousands,age")["columns"] == ["thousands", "age"]
    assert describe([["celsius", "fahrenheit"], *([t, 32 + 1.8 * t] for t in range(30))])["columns"] == ["celsius"]


def test_a_feature_with_a_stray_word_is_rejected_and_not_taken_for_a_copy(describe):
    rows = [HEADER, *([index / 7, *row[1:]] for index, row in enumerate(ROWS)), ["big", 5, "east", 1e6]]
    assert "line 102" in describe(rows, error_code="invalid-number")


def test_columns_that_add_up_to_the_target_get_a_note(describe):
    assert "add up" not in describe([HEADER, *ROWS])["notes"]
    rows = [["land", "house", *HEADER], *([index**2, row[3] - index**2, *row] for index, row in enumerate(ROWS))]
    assert "“land” + “house” add up" in describe(rows)["notes"]


@pytest.mark.parametrize("seed", range(5))
def test_a_sum_is_found_among_many_correlated_columns(seed):
    rng = np.random.default_rng(seed)
    inputs = (50 + 10 * (rng.normal(size=(400, 1)) + rng.normal(size=(400, 1000)))).round(1)
    names, targets = list(map(str, range(1000))), inputs[:, [3, 500, 777]].sum(axis=1) - inputs[:, 20]
    assert describe_target_sum(inputs, names, targets) == "“3” + “500” + “777” − “20”"
    assert describe_target_sum(inputs, names, targets + rng.normal(size=400)) == ""


@pytest.mark.parametrize("sort_index", [0, 3], ids=["feature", "target"])
def test_a_sorted_file_with_a_test_file_has_a_representative_validation_split(tmp_path, sort_index):
    path = write_rows(tmp_path / "t.csv", [HEADER, *sorted(create_house_rows(300), key=lambda row: row[sort_index])])
    test_path = write_rows(tmp_path / "test.csv", [HEADER, *create_house_rows(20, seed=1)])
    targets = load_dataset(DataSource(path=path, test_path=test_path)).train_validation.targets
    assert abs(targets[-50:].mean() - targets.mean()) < 0.1 * targets.std()


def test_copies_stay_in_one_split_and_trained_rows_are_not_scored(nnstudio, tmp_path):
    dataset = load_dataset(DataSource(path=write_rows(tmp_path / "t.csv", [HEADER, *ROWS, *ROWS[:50]])))
    assert not set(dataset.test.targets) & set(dataset.train_validation.targets)
    write_rows(tmp_path / "t.csv", [HEADER, *ROWS])
    write_rows(tmp_path / "new.csv", [HEADER, *ROWS[::-1], *create_house_rows(7, seed=1)])
    nnstudio(f"{TRAIN} t.csv")
    train_count = nnstudio("describe t.csv --json")[0]["parts"]["train"]
    [score] = nnstudio(f"{EVALUATE} new.csv")
    assert (score["seen_count"], score["count"]) == (train_count, 107 - train_count)


def test_on_a_curve_only_an_equal_x_and_y_make_a_copy(nnstudio, describe, tmp_path):
    xs = [*range(100), 3, 4, 5]
    rows = [[x, row[3]] for x, row in zip(xs, create_house_rows(103), strict=True)]
    description = describe([["x", "y"], *rows])
    assert (description["label"], description["columns"]) == ("y", ["x"]) and "Copies" not in description["notes"]
    nnstudio(f"{TRAIN} t.csv")
    write_rows(tmp_path / "new.csv", [["x", "y"], *rows, *([x, y + 1] for x, y in rows)])
    assert nnstudio(f"{EVALUATE} new.csv")[0]["seen_count"] == description["parts"]["train"]


def test_x_and_y_are_a_curve_unless_y_holds_class_indices(describe):
    assert describe([["x", "y"], *enumerate([2, 4, 5, 4, 5])])["task"] == "regression"
    assert describe([["x", "y"], *enumerate([0, 0, 1, 0, 1])])["classes"] == ["0", "1"]


@pytest.mark.parametrize("header", [[], [["x", "y"]]], ids=["no header", "header"])
@pytest.mark.parametrize("ys", [[2.1, 3.9, 6.2, 8.1, 9.8], [20, 40, 50, 40, 70], [1, 2, 3, 4, 5]])
def test_five_rows_train_and_predict_with_or_without_the_target(nnstudio, tmp_path, header, ys):
    rows = list(enumerate(ys, 1))
    write_rows(tmp_path / "t.csv", [*header, *rows])
    nnstudio(f"{TRAIN} t.csv")
    expected = [line["value"] for line in nnstudio(f"{PREDICT} t.csv")]
    assert len(set(expected)) == 5
    for new_rows in (rows, [[x] for x, _ in rows], [*([name] for name, _ in header), *([x] for x, _ in rows)]):
        write_rows(tmp_path / "new.csv", new_rows)
        assert [line["value"] for line in nnstudio(f"{PREDICT} new.csv")] == expected


@pytest.mark.parametrize("name", ["t.npz", "t.csv", "images"])
def test_images_may_have_amounts(nnstudio, tmp_path, name):
    images = np.random.default_rng(0).integers(256, size=(40, 8, 8), dtype=np.uint8)
    amounts = images.mean(axis=(1, 2))
    np.savez(tmp_path / "t.npz", x_train=images[5:], y_train=amounts[5:], x_test=images[:5], y_test=[1, 2, 1, 2, 1])
    header = [*(f"pixel{index}" for index in range(64)), "brightness"]
    write_rows(tmp_path / "t.csv", [header, *([*image.ravel(), y] for image, y in zip(images, amounts, strict=True))])
    (tmp_path / "images").mkdir()
    for index, image in enumerate(images):
        Image.fromarray(image).save(tmp_path / "images" / f"{index}.png")
    write_rows(tmp_path / "images" / "list.csv", [["file", "y"], *([f"{i}.png", y] for i, y in enumerate(amounts))])

    [description] = nnstudio(f"describe {name} --json")
    assert (description["task"], description["kind"], description["count"]) == ("regression", "pictures", 40)
    nnstudio(f"{TRAIN} {name}")
    assert nnstudio(f"{EVALUATE} {name}")[0]["count"] == description["parts"]["test"]
    assert 100 < np.mean([line["value"] for line in nnstudio(f"{PREDICT} {name}")]) < 150
