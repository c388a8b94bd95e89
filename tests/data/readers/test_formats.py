import gzip
import json
import os
import pickle

import numpy as np
import pytest

from nnstudio.data.dataset import DataSource, load_dataset, load_mnist
from nnstudio.data.examples import Examples
from nnstudio.data.readers.base import ReadContext
from nnstudio.data.readers.registry import read_data
from tests.helpers import (
    ONE,
    SEVEN,
    draw_image,
    encode_idx,
    encode_npz,
    encode_python2_pickle,
    raises_input_error,
    write_idx,
)

TRAIN, TEST = load_mnist().train_validation[:40], load_mnist().test[:20]


def assert_examples_equal(actual, expected):
    assert np.array_equal(actual.inputs, expected.inputs)
    assert [int(actual.classes[label]) for label in actual.targets] == expected.targets.tolist()


def test_the_bundled_mnist():
    dataset = load_mnist()
    assert (len(dataset.train_validation), len(dataset.test)) == (60_000, 10_000)
    assert dataset.train_validation.targets[:5].tolist() == [5, 0, 4, 1, 9]
    assert dataset.test.count_classes().tolist() == [980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009]


@pytest.mark.parametrize(
    ("pattern", "compress"),
    [
        ("{}-{}-idx{}-ubyte", False),
        ("{}-{}.idx{}-ubyte", False),
        ("{}-{}-idx{}-ubyte.gz", True),
        ("{}-{}-idx{}-ubyte.gz", False),
    ],
)
def test_idx_under_any_of_its_names(tmp_path, pattern, compress):
    write_idx(tmp_path, "train", TRAIN, pattern, compress)
    write_idx(tmp_path, "t10k", TEST, pattern, compress)
    result = read_data(tmp_path, ReadContext())
    assert_examples_equal(result.examples, TRAIN)
    assert_examples_equal(result.test, TEST)


def test_emnist_letters_are_transposed(tmp_path):
    upright = TRAIN.images[:26]
    stored = Examples(upright.swapaxes(1, 2).reshape(26, -1), np.arange(1, 27), image_shape=(28, 28))
    write_idx(tmp_path, "emnist-letters-test", stored, "{}-{}-idx{}-ubyte.gz", True)
    examples = read_data(tmp_path, ReadContext()).examples
    assert np.array_equal(examples.inputs, TRAIN.inputs[:26])
    assert "".join(examples.classes) == "abcdefghijklmnopqrstuvwxyz"


@pytest.mark.parametrize(
    ("kind", "corrupt", "error_code", "expected_values"),
    [
        ("images-idx3", lambda _: b"<!DOCTYPE html><h1>403</h1>", "unsupported-format", ["web page"]),
        ("images-idx3", lambda content: content[:900], "corrupt-file", ["truncated"]),
        ("labels-idx1", lambda _: encode_idx(np.zeros(39)), "label-count-mismatch", ["39 labels", "40 images"]),
    ],
)
def test_corrupt_idx_downloads_are_rejected(tmp_path, kind, corrupt, error_code, expected_values):
    write_idx(tmp_path, "train", TRAIN, "{}-{}-idx{}-ubyte.gz", True)
    path = tmp_path / f"train-{kind}-ubyte.gz"
    path.write_bytes(corrupt(path.read_bytes()))
    with raises_input_error(error_code, f"{path.name}: ", *expected_values):
        load_dataset(DataSource(path=tmp_path))


def test_nielsens_pickle(tmp_path):
    content = encode_python2_pickle(
        [(split.inputs / np.float32(256), split.targets.astype(np.int64)) for split in (TRAIN[:30], TRAIN[30:], TEST)]
    )
    (tmp_path / "mnist.pkl.gz").write_bytes(gzip.compress(content))
    result = read_data(tmp_path / "mnist.pkl.gz", ReadContext())
    assert_examples_equal(result.examples, TRAIN)
    assert_examples_equal(result.test, TEST)


def test_no_file_runs_code(tmp_path):
    class ExecutablePayload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "a.pkl").write_bytes(pickle.dumps(ExecutablePayload()))
    (tmp_path / "a.npz").write_bytes(encode_npz(x_train=np.array([ExecutablePayload()]), y_train=np.zeros(1)))
    for name, object_name in (("a.pkl", "mkdir"), ("a.npz", "x_train.npy")):
        with raises_input_error("unsafe-pickle", name, object_name):
            read_data(tmp_path / name, ReadContext())
    assert not (tmp_path / "ran").exists()


def test_keras_npz(tmp_path):
    content = encode_npz(
        x_train=TRAIN.inputs.reshape(-1, 28, 28),
        y_train=TRAIN.targets,
        x_test=TEST.inputs / 255,
        y_test=np.eye(10)[TEST.targets],
    )
    (tmp_path / "mnist.npz").write_bytes(content)
    result = read_data(tmp_path / "mnist.npz", ReadContext())
    assert_examples_equal(result.examples, TRAIN)
    assert_examples_equal(result.test, TEST)


def test_class_directories_sort_numerically_and_hidden_files_are_ignored(tmp_path):
    for name in [*map(str, range(12)), ".ipynb_checkpoints"]:
        (tmp_path / name).mkdir()
        draw_image(ONE if name == "7" else SEVEN, 100, 5).save(tmp_path / name / "a.PNG")
        (tmp_path / name / ".DS_Store").write_bytes(b"\0")
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    result = read_data(tmp_path, ReadContext())
    assert result.examples.classes == tuple(map(str, range(12)))
    assert result.examples.targets[result.examples.inputs.sum(axis=1).argmin()] == 7
    assert result.preprocessor.is_handwriting


def test_stroke_file_error_names_the_line(tmp_path):
    lines = [json.dumps({"label": label, "writer": 1, "strokes": strokes}) for label, strokes in ((7, SEVEN), (1, ONE))]
    (path := tmp_path / "pen.jsonl").write_text("\n\n".join(lines))
    assert read_data(path, ReadContext()).examples.targets.tolist() == [1, 0]
    path.write_text(f'{lines[0]}\n{{"label": 1, "strokes": [[1, 2]]}}')
    with raises_input_error("invalid-drawing", "pen.jsonl: line 2"):
        read_data(path, ReadContext())
