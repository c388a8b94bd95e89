"""Common layouts of arrays, directories and archives."""

import json
import pickle
import tempfile
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from scipy.io import savemat

from nnstudio.data.dataset import DataSource, load_dataset, load_mnist
from nnstudio.data.readers.base import ReadContext
from nnstudio.data.readers.registry import read_data
from nnstudio.training.presets import load_preset
from tests.helpers import (
    ONE,
    SEVEN,
    add_jitter,
    draw_image,
    encode_image,
    encode_npz,
    encode_zip,
    format_rows,
    make_fruit_rows,
    raises_input_error,
    write_rows,
)

DIGITS = load_mnist().test[:60]
X, Y = DIGITS.inputs, DIGITS.targets
IMAGES = {"one": encode_image(draw_image(ONE, 60, 3)), "seven": encode_image(draw_image(SEVEN, 60, 3))}


def write_entries(directory, entries):
    for name, content in entries.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
    return directory


def make_split_entries(directory, seed):
    """Return two images of each class, which differ from those of any other seed."""
    return {
        f"{directory}/{name}/{index}.png": encode_image(draw_image(add_jitter(strokes, [seed, index]), 60, 3))
        for name, strokes in (("one", ONE), ("seven", SEVEN))
        for index in range(2)
    }


def list_labels(examples):
    return [examples.classes[label] for label in examples.targets]


def measure_foreground(examples):
    return np.count_nonzero(np.abs(examples.inputs - examples.inputs[:, :1].astype(int)) > 60, axis=1)


def assert_classes_differ(examples):
    """Assert that each label matches its image: a 1 has fewer foreground pixels than a 7."""
    foreground = measure_foreground(examples)
    assert list_labels(examples) == ["one" if count == foreground.min() else "seven" for count in foreground]


def write_npy_pair(directory):
    np.save(directory / "X.npy", X)
    np.save(directory / "y.npy", Y[:, None])


ARRAYS = {
    "a.npz": lambda path: path.write_bytes(encode_npz(X=X.reshape(-1, 28, 28), y=Y)),
    "b.npz": lambda path: np.savez(path, X / 255, Y),
    "colour.npz": lambda path: np.savez(path, images=X.reshape(-1, 28, 28, 1).repeat(3, 3), labels=Y),
    "a.mat": lambda path: savemat(path, {"data": X.T, "label": Y}),
    "X.npy": lambda path: write_npy_pair(path.parent),
    ".": write_npy_pair,
    "table.npy": lambda path: np.save(path, np.column_stack([Y, X])),
    "one-hot.data": lambda path: np.savetxt(path, np.column_stack([X, np.eye(10)[Y]]), "%d"),
    "2.pkl": lambda path: path.write_bytes(pickle.dumps([(X, Y), (X[:5], Y[:5])], 2)),
    "5.pkl": lambda path: path.write_bytes(pickle.dumps([(np.asfortranarray(X), Y), (X[:5], Y[:5])], 5)),
    "pandas.csv": lambda path: write_rows(path, [[0, *(f"0.{n}" for n in range(1, 785))], *np.column_stack([Y, X])]),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_every_array_format_gives_the_same_images(tmp_path, name):
    ARRAYS[name](tmp_path / name)
    examples = read_data(tmp_path / name, ReadContext()).examples
    assert np.array_equal(examples.images, DIGITS.images)
    assert list_labels(examples) == list(map(str, Y))


@pytest.mark.parametrize(
    "keys",
    [
        "train_images train_labels val_images val_labels test_images test_labels",
        "X y Xvalid yvalid Xtest ytest",
        "x_train y_train x_val y_val x_test y_test",
    ],
)
@pytest.mark.parametrize("x", [X, np.random.default_rng(0).normal(size=(60, 4))], ids=["images", "features"])
def test_validation_arrays_become_the_validation_split(tmp_path, keys, x):
    arrays = (x[:30], Y[:30], x[30:50], Y[30:50], x[50:], Y[50:])
    np.savez(tmp_path / "a.npz", **dict(zip(keys.split(), arrays, strict=True)))
    dataset = load_dataset(DataSource(path=tmp_path / "a.npz"))
    assert load_preset("quick").resolve_settings(dataset).validation_size == 20
    assert np.array_equal(dataset.train_validation.inputs[-20:], x[30:50])
    assert np.array_equal(dataset.test.inputs, x[50:])


def test_one_npy_file_per_class(tmp_path):
    np.save(tmp_path / "full_numpy_bitmap_cat.npy", X[:20, None])
    np.save(tmp_path / "apple.npy", X[20:, None])
    examples = read_data(tmp_path, ReadContext()).examples
    assert list_labels(examples) == ["apple"] * 40 + ["cat"] * 20
    assert np.array_equal(examples.inputs[40:], X[:20])


def test_json_array_and_quick_draw_format_agree(tmp_path):
    drawings = {"one": ONE, "seven": SEVEN}
    array = [{"label": label, "strokes": strokes} for label, strokes in drawings.items()]
    (tmp_path / "all.json").write_text(json.dumps(array, indent=2))
    for label, [stroke] in drawings.items():
        line = json.dumps({"word": label, "drawing": [[*np.transpose(stroke).tolist(), [0] * len(stroke)]]})
        write_entries(tmp_path / "quick", {f"{label}.ndjson": line.encode()})
    first, second = (read_data(tmp_path / name, ReadContext()).examples for name in ("all.json", "quick"))
    assert np.array_equal(first.inputs, second.inputs)
    assert_classes_differ(second)


def make_class_directory_entries(prefix=""):
    return {f"{prefix}{name}/{index}.png": IMAGES[name] for name in IMAGES for index in range(2)}


LAYOUTS = {
    "class directories": make_class_directory_entries(),
    "wrapped, with system files": make_class_directory_entries("data/v2/")
    | {"__MACOSX/data/._0.png": b"\0", "data/.DS_Store": b"\0"},
    "labels last in names": {f"p/{2 * n + len(name)}0_{name}.png": IMAGES[name] for name in IMAGES for n in (3, 9)},
    "labels first in names": {f"{name}{n}.png": IMAGES[name] for name in IMAGES for n in (1, 2)},
    "Teachable Machine": {f"{name}-!-{n}.jpg": IMAGES[name] for name in IMAGES for n in (0, 1)},
    "a list": {f"pictures/IMG{n}.PNG": IMAGES[name] for n, name in enumerate(["one", "seven"] * 2)}
    | {"labels.csv": b"image,label\nimg0.png,one\nimg1.png,seven\nimg2.png,one\nimg3.png,seven\n"},
    "a list of ids": {f"train/{n}.png": IMAGES[name] for n, name in enumerate(["one", "seven"] * 2)}
    | {"train.csv": b"id,label\n0,one\n1,seven\n2,one\n3,seven\n"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_zip_equals_its_directory(tmp_path, layout):
    (tmp_path / "a.tm").write_bytes(encode_zip(LAYOUTS[layout]))
    archived, extracted = (
        read_data(path, ReadContext()) for path in (tmp_path / "a.tm", write_entries(tmp_path / "a", LAYOUTS[layout]))
    )
    assert len(archived.examples) == 4
    assert_classes_differ(archived.examples)
    assert archived.examples.digest == extracted.examples.digest
    assert all(file.is_relative_to(tmp_path / "a.tm") for file in archived.files)


def test_image_list_reports_rows_without_a_file(tmp_path):
    entries = LAYOUTS["a list"]
    write_entries(tmp_path, entries | {"labels.csv": entries["labels.csv"] + b"gone.png,one\nlost.png,two\n"})
    result = read_data(tmp_path / "labels.csv", ReadContext())
    assert result.examples.classes == ("one", "seven")
    assert "no image file: 2 rows" in " ".join(result.notes)


@pytest.mark.parametrize("name", ["val", "Valid", "validation"])
def test_split_directories_are_not_classes(tmp_path, name):
    dataset = load_dataset(
        DataSource(path=write_entries(tmp_path, make_split_entries("train", 0) | make_split_entries(name, 1)))
    )
    assert dataset.classes == ("one", "seven")
    assert (len(dataset.train_validation), len(dataset.test), dataset.validation_count) == (4, 4, 0)
    assert load_dataset(DataSource(path=write_entries(tmp_path, make_split_entries("test", 2)))).validation_count == 4


@pytest.mark.parametrize(
    "names", [("training_set", "test_set"), ("seg_train/seg_train", "seg_test"), ("rps", "rps-test-set")]
)
def test_split_names_are_found_within_directory_names(tmp_path, names):
    dataset = load_dataset(
        DataSource(path=write_entries(tmp_path, make_split_entries(names[0], 0) | make_split_entries(names[1], 1)))
    )
    assert (dataset.classes, len(dataset.train_validation), len(dataset.test)) == (("one", "seven"), 4, 4)


def test_matlab_cell_array_of_labels(tmp_path):
    savemat(
        tmp_path / "a.mat",
        {"meas": np.sqrt(np.arange(12.0)).reshape(4, 3), "species": np.array(["ab", "c"] * 2, object)},
    )
    assert list_labels(read_data(tmp_path / "a.mat", ReadContext()).examples) == ["ab", "c"] * 2


def test_kaggles_zip_of_tables(tmp_path):
    tables = {
        "train.csv": make_fruit_rows(),
        "test.csv": [row[:3] for row in make_fruit_rows(9)],
        "sample_submission.csv": [["Id"], [1]],
    }
    (tmp_path / "a.zip").write_bytes(encode_zip({name: format_rows(rows) for name, rows in tables.items()}))
    dataset = load_dataset(DataSource(path=tmp_path / "a.zip"))
    assert dataset.example_count == 120
    assert "test split has no labels" in " ".join(dataset.notes)


def test_heic_and_avif_are_read_and_other_files_reported(tmp_path):
    write_entries(
        tmp_path,
        make_class_directory_entries()
        | {"one/b.avif": encode_image(draw_image(ONE, 60, 3), "AVIF"), "one/c.mov": b"\0"},
    )
    pillow_heif.from_pillow(draw_image(SEVEN, 64, 3, foreground="red")).save(tmp_path / "seven" / "IMG_1.HEIC")
    result = read_data(tmp_path, ReadContext())
    foreground = measure_foreground(result.examples)
    assert list_labels(result.examples) == ["one"] * 3 + ["seven"] * 3
    assert foreground[:3].max() < foreground[3:].min()
    assert "Skipped 1 file: “c.mov”." in result.notes


def test_zip_writes_nothing_outside_its_temporary_directory(tmp_path, monkeypatch):
    (scratch := tmp_path / "deep" / "scratch").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    escaping_entries = dict.fromkeys(["../up.txt", "../../far.txt", "..\\back.txt", str(tmp_path / "whole.txt")], b"x")
    (tmp_path / "a.zip").write_bytes(encode_zip(make_class_directory_entries() | escaping_entries))
    assert len(read_data(tmp_path / "a.zip", ReadContext()).examples) == 4
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.zip", "deep", "scratch"]

    (tmp_path / "a.zip").write_bytes(encode_zip(make_class_directory_entries() | {"one/0.png": b"damaged"}))
    with raises_input_error("unsupported-format", f"a.zip: {Path('one', '0.png')}: "):
        read_data(tmp_path / "a.zip", ReadContext())
