"""Reading tables that have one image in each row."""

import gzip

import numpy as np
import pytest

from nnstudio.data.dataset import DataSource, load_dataset, load_mnist
from nnstudio.data.read_options import ReadOptions
from nnstudio.data.readers.base import AmbiguousColumnError, ReadContext
from nnstudio.data.readers.registry import read_data
from tests.helpers import raises_input_error, write_table

IMAGES = load_mnist().test[:3]
PIXEL_NAMES = [f"pixel{number}" for number in range(784)]


def sort_columns_by_name(rows):
    return zip(*sorted(zip(*rows, strict=True)), strict=True)


def format_table(
    header=(), format_pixel=str, format_label=str, delimiter=",", end="\n", is_label_last=False, has_index=False
):
    rows = [
        [format_label(y), *map(format_pixel, x)]
        for x, y in zip(IMAGES.inputs.tolist(), IMAGES.targets.tolist(), strict=True)
    ]
    rows = [[str(index)] * has_index + (row[1:] + row[:1] if is_label_last else row) for index, row in enumerate(rows)]
    return "".join(delimiter.join(row) + end for row in [header, *rows] if row)


@pytest.mark.parametrize(
    "text",
    [
        format_table(),
        format_table(["label", *PIXEL_NAMES]),
        format_table([*PIXEL_NAMES, "Class"], is_label_last=True),
        format_table(["", "label", *PIXEL_NAMES], has_index=True),
        format_table(list(map(str, range(785)))),
        format_table(is_label_last=True),
        "\ufeff" + format_table(["label", *PIXEL_NAMES], end="\r\n"),
        format_table(delimiter=";"),
        format_table(delimiter="\t"),
        format_table(delimiter=" "),
        format_table(end=",\n"),
        "My digits\n\n" + format_table(["LABEL", *PIXEL_NAMES], end="\n\n"),
        format_table(format_pixel="{:.18e}".format, format_label="{:.1e}".format),
        format_table(format_pixel=lambda value: f"{value / 255:.5f}"),
        format_table(format_pixel=lambda value: f"{value / 255:.5f}".replace(".", ","), delimiter=";"),
        format_table(format_pixel=lambda value: f"{value / 127.5 - 1:.5f}"),
        format_table(format_pixel='"{}"'.format, format_label='"{}"'.format),
        format_table(["label", *(f"x{x}y{y}" for y in range(28) for x in range(28))]),
        format_table(["label", *PIXEL_NAMES, "writer"], end=",Zoë\n").replace("writer,Zoë", "writer"),
        "\n".join(
            map(",".join, sort_columns_by_name(row.split(",") for row in format_table(["label", *PIXEL_NAMES]).split()))
        ),
    ],
    ids=range(20),
)
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_every_file_layout_gives_the_same_images(tmp_path, text, compress):
    (tmp_path / "digits.csv").write_bytes(compress(text.encode()))
    examples = read_data(tmp_path / "digits.csv", ReadContext()).examples
    assert np.array_equal(examples.inputs, IMAGES.inputs)
    assert [examples.classes[label] for label in examples.targets] == ["7", "2", "1"]


@pytest.mark.parametrize(
    ("text", "code", "expected_value"),
    [
        ("", "empty-file", "empty"),
        ("ImageId,Label\n1,2\n2,0\n", "no-features", "nothing to learn from"),
        (format_table() + "1,2,3\n", "field-count", "line 4 has 3 fields"),
        (format_table().replace(",84,", ",oops,"), "invalid-pixel", "line 1, field 204: “oops”"),
        ("".join(",".join(map(str, row)) + "\n" for row in IMAGES.inputs), "missing-labels", "no labels"),
        (
            "".join(",".join(map(str, row)) + "\n" for row in load_mnist().test.inputs[:30].T),
            "transposed-table",
            "transpose",
        ),
        ("<!DOCTYPE html><html>404</html>", "unsupported-format", "web page"),
    ],
    ids=range(7),
)
def test_an_invalid_table_is_rejected(tmp_path, text, code, expected_value):
    (tmp_path / "digits.csv").write_text(text)
    with raises_input_error(code, "digits.csv: ", expected_value):
        read_data(tmp_path / "digits.csv", ReadContext())


def test_an_ambiguous_label_column_must_be_named(tmp_path):
    values = np.random.default_rng(0).integers(10, size=(50, 17))
    np.savetxt(path := tmp_path / "noise.csv", values, "%d", ",")
    for input_kind in ("pictures", None):
        with pytest.raises(AmbiguousColumnError):
            read_data(path, ReadContext(ReadOptions(inputs=input_kind)))
    for label_column, column, pixels in (("first", 0, values[:, 1:]), ("last", -1, values[:, :-1])):
        examples = read_data(path, ReadContext(ReadOptions(label_column=label_column, inputs="pictures"))).examples
        assert [int(examples.classes[label]) for label in examples.targets] == values[:, column].tolist()
        assert np.abs(examples.inputs - pixels * 255 / 16).max() <= 0.5


def test_a_sorted_table_has_every_class_in_every_split(tmp_path):
    images = load_mnist().test[:500]
    source = DataSource(path=write_table(tmp_path / "sorted.csv", images[np.argsort(images.targets)]))
    dataset = load_dataset(source)
    assert all(
        split.count_classes().all()
        for split in (dataset.train_validation[:40], dataset.train_validation[-40:], dataset.test)
    )
    assert len(np.unique(np.vstack([dataset.train_validation.inputs, dataset.test.inputs]), axis=0)) == 500
    assert np.array_equal(load_dataset(source).test.inputs, dataset.test.inputs)


def test_a_class_keeps_its_name_when_the_test_file_lacks_another(tmp_path):
    images = load_mnist().test[load_mnist().test.targets < 3][:120]
    training = write_table(tmp_path / "train.csv", images[:60], list("abc"))
    test = write_table(tmp_path / "test.csv", images[60:][images.targets[60:] != 1], list("abc"))
    dataset = load_dataset(DataSource(path=training, test_path=test))
    assert dataset.classes == ("a", "b", "c")
    assert set(dataset.test.targets) == {0, 2}
