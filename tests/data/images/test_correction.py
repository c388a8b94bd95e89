from dataclasses import replace

import numpy as np
import pytest
from scipy.io import savemat

from nnstudio.data.dataset import DataSource, load_mnist
from nnstudio.data.examples import Examples
from nnstudio.data.images.orientation import ImageLayout
from nnstudio.storage.loading import load_dataset
from tests.helpers import SMALL_RUN_FLAGS, write_idx, write_table

DIGITS = load_mnist().test[:150]
IMAGES = DIGITS.images
STORED_IMAGES = {
    "by columns": IMAGES.swapaxes(1, 2),
    "upside down": IMAGES[:, ::-1],
    "dark on white": 255 - IMAGES,
    "sideways and dark": 255 - np.rot90(IMAGES, 1, (1, 2)),
}


def create_examples(images, targets=DIGITS.targets):
    return replace(DIGITS, inputs=images.reshape(len(images), -1), targets=targets)


def list_sorted_images(dataset):
    return sorted(map(bytes, np.vstack([dataset.train_validation.inputs, dataset.test.inputs])))


@pytest.mark.parametrize("layout_name", STORED_IMAGES)
def test_digit_layout_is_corrected_with_a_note(tmp_path, layout_name):
    path = write_table(tmp_path / "d.csv", create_examples(STORED_IMAGES[layout_name]))
    dataset = load_dataset(DataSource(path=path))
    assert list_sorted_images(dataset) == sorted(map(bytes, DIGITS.inputs))
    assert "agreement with the labels" in " ".join(dataset.notes)
    for options in ({"as_stored": True}, {"turn": 0, "invert": False}):
        assert list_sorted_images(load_dataset(DataSource(path=path, **options))) == sorted(
            map(bytes, create_examples(STORED_IMAGES[layout_name]).inputs)
        )


def test_numeric_labels_of_other_classes_cause_no_rotation(tmp_path):
    examples = create_examples(STORED_IMAGES["by columns"], (DIGITS.targets + 3) % 10)
    assert load_dataset(DataSource(path=write_table(tmp_path / "d.csv", examples))).layout == ImageLayout()


def test_unlabeled_file_is_rotated_only_on_request(nnstudio, tmp_path):
    np.savetxt(tmp_path / "d.csv", create_examples(STORED_IMAGES["by columns"]).inputs, "%d", ",")
    for flags, min_accuracy, max_accuracy in (("", 0, 0.4), ("--turn 90 --flip", 0.97, 1)):
        predictions = [int(line["label"]) for line in nnstudio(f"predict d.csv --json {flags}")]
        assert min_accuracy <= np.mean(predictions == DIGITS.targets) <= max_accuracy


def test_layout_is_estimated_for_each_file(nnstudio, tmp_path):
    training = load_mnist().train_validation[:500]
    write_table(tmp_path / "a.csv", ImageLayout(90, True, True).transform_examples(training))
    nnstudio(f"train {SMALL_RUN_FLAGS} --data a.csv --out run")
    write_table(tmp_path / "upright.csv", DIGITS)
    write_table(tmp_path / "other.csv", create_examples(STORED_IMAGES["upside down"]))
    [upright], [other] = (nnstudio(f"evaluate --model run {name}.csv --json") for name in ("upright", "other"))
    assert upright["accuracy"] == other["accuracy"] > 0.4
    assert nnstudio("evaluate --model run a.csv --json")[0]["part"] == "test"


def test_matlab_label_ten_is_renamed_to_zero(tmp_path):
    savemat(
        tmp_path / "d.mat",
        {"X": create_examples(STORED_IMAGES["by columns"]).inputs, "y": (DIGITS.targets[:, None] - 1) % 10 + 1},
    )
    dataset = load_dataset(DataSource(path=tmp_path / "d.mat"))
    target_by_image = dict(zip(map(bytes, DIGITS.inputs), DIGITS.targets.tolist(), strict=True))
    assert dataset.classes == tuple("0123456789")
    assert [
        target_by_image[bytes(pixels)] for pixels in dataset.train_validation.inputs
    ] == dataset.train_validation.targets.tolist()


def test_emnist_table_is_transposed_and_gets_class_names(tmp_path):
    letters = Examples(create_examples(STORED_IMAGES["by columns"]).inputs, np.arange(150) % 26 + 1, ())
    dataset = load_dataset(DataSource(path=write_table(tmp_path / "emnist-letters-train.csv", letters)))
    assert list_sorted_images(dataset) == sorted(map(bytes, DIGITS.inputs))
    assert "".join(dataset.classes) == "abcdefghijklmnopqrstuvwxyz"


def test_fashion_class_names_apply_to_other_files_of_the_run(nnstudio, tmp_path):
    clothes = create_examples(IMAGES, (DIGITS.targets + 3) % 10)
    write_idx(tmp_path / "Fashion", "train", clothes)
    assert nnstudio("describe Fashion --json")[0]["classes"][::9] == ["T-shirt/top", "Ankle boot"]
    nnstudio("train --data Fashion --epochs 20 --out run")
    write_table(tmp_path / "more.csv", clothes)
    assert nnstudio("evaluate --model run more.csv --json")[0]["accuracy"] > 0.8
    write_idx(tmp_path / "old-fashioned digits", "train", DIGITS)
    assert nnstudio("describe 'old-fashioned digits' --json")[0]["classes"] == list("0123456789")
