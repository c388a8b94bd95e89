import io
import pickle
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from nnstudio.data.dataset import DataSource, load_dataset
from nnstudio.data.read_options import ReadOptions
from nnstudio.data.readers.base import ReadContext
from nnstudio.data.readers.registry import read_data
from nnstudio.storage.migrations import migrate_source_from_version_2
from nnstudio.storage.schema import deserialize_source
from nnstudio.training.presets import choose_default_preset
from tests.helpers import draw_image, encode_idx, raises_input_error

LABELS = np.arange(12) // 6
SEVEN, ELL = [[(0.3, 0.2), (0.7, 0.2), (0.45, 0.8)]], [[(0.35, 0.2), (0.35, 0.8), (0.7, 0.8)]]


def create_photos(height, width):
    """Smooth RGB images, one for each of LABELS."""
    frequencies = np.random.default_rng(0).uniform(2, 6, (3, len(LABELS), 1, 1, 3))
    y, x = np.linspace(0, 1, height)[:, None, None], np.linspace(0, 1, width)[:, None]
    return (128 + 120 * np.sin(frequencies[0] * y + frequencies[1] * x + 9 * frequencies[2])).astype(np.uint8)


def create_discs():
    """Red and blue discs on white."""
    y, x = np.mgrid[:200, :260]
    images = np.full((len(LABELS), 200, 260, 3), 255, np.uint8)
    for index, image in enumerate(images):
        image[np.hypot(y - 100, x - 130) < 40 + 2 * index] = [(200, 30, 30), (30, 30, 200)][LABELS[index]]
    return images


def write_directory(directory, images, suffix="png", **options):
    for index, (image, label) in enumerate(zip(images, LABELS, strict=True)):
        (directory / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.asarray(image)).save(directory / str(label) / f"{index:02}.{suffix}", **options)
    return directory


def read(path, **options):
    return read_data(path, ReadContext(ReadOptions(**options)))


def write_file(name, directory, images):
    path, planar = directory / name, np.moveaxis(images, -1, 1)
    rows = (planar if "planar" in name else images).reshape(len(images), -1)
    match name:
        case "last.npz":
            np.savez(path, x=images / 255, y=LABELS)
        case "first.npz":
            np.savez(path, x=planar, y=LABELS)
        case "planar.npz" | "interleaved.npz":
            np.savez(path, x=rows, y=LABELS)
        case "planar.csv" | "interleaved.csv":
            header = ",".join([*(f"pixel{index}" for index in range(rows.shape[1])), "label"])
            np.savetxt(path, np.column_stack([rows, LABELS]), "%d", ",", header=header, comments="")
        case "planar.pkl":
            batch = {b"batch_label": b"1 of 5", b"data": rows, b"labels": LABELS.tolist(), b"filenames": [b"a.png"]}
            path.write_bytes(pickle.dumps(batch, 2))
        case "svhn.mat":
            savemat(path, {"X": np.moveaxis(images, 0, -1), "y": LABELS[:, None]})
        case "train-images-idx4-ubyte":
            path.write_bytes(encode_idx(images))
            (directory / "train-labels-idx1-ubyte").write_bytes(encode_idx(LABELS))
        case "images":
            write_directory(path, images)
        case "images.zip":
            shutil.make_archive(directory / "images", "zip", write_directory(directory / "images", images))
        case "project.tm":
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr("manifest.json", "{}")
                for index, file in enumerate(sorted(write_directory(directory / "images", images).glob("*/*"))):
                    archive.write(file, f"{LABELS[index]}-!-{index:02}.png")
    return path


@pytest.mark.parametrize(
    "name",
    [
        *("last.npz", "first.npz", "svhn.mat", "train-images-idx4-ubyte", "images", "images.zip", "project.tm"),
        *("planar.npz", "interleaved.npz", "planar.csv", "interleaved.csv", "planar.pkl"),
    ],
)
def test_every_format_keeps_the_pixels(tmp_path, name):
    images = create_photos(16, 16 if name.startswith(("planar", "interleaved")) else 24)
    examples = read(write_file(name, tmp_path, images)).examples
    assert np.array_equal(examples.images, images)
    assert np.array_equal(examples.targets, LABELS)


def test_cifar_directory_has_named_classes_and_a_test_split(tmp_path):
    images = create_photos(32, 32)
    rows = np.moveaxis(images, -1, 1).reshape(len(images), -1)
    for name, indices in {"data_batch_1": [0, 6], "data_batch_2": [1, 7], "test_batch": [2, 8]}.items():
        (tmp_path / name).write_bytes(pickle.dumps({"data": rows[indices], "labels": LABELS[indices].tolist()}, 4))
    (tmp_path / "batches.meta").write_bytes(pickle.dumps({"label_names": ["ship", "frog"], "num_vis": 3072}))
    result = read(tmp_path)
    assert np.array_equal(result.examples.images, images[[0, 6, 1, 7]])
    assert [result.test.format_target(index) for index in range(2)] == ["ship", "frog"]


@pytest.mark.parametrize("name", ["images", "first.npz"])
@pytest.mark.parametrize(
    ("options", "input_shape"),
    [
        ({}, (3, 48, 64)),
        ({"turn": 90}, (3, 64, 48)),
        ({"image_size": "20x30", "turn": 270}, (3, 20, 30)),
        ({"image_size": 16, "color": False}, (1, 16, 16)),
    ],
)
def test_options_set_the_shape(tmp_path, name, options, input_shape):
    dataset = load_dataset(DataSource(path=write_file(name, tmp_path, create_photos(75, 100)), **options))
    assert dataset.preprocessor.input_shape == input_shape == (dataset.test.channels, *dataset.test.image_shape)
    assert choose_default_preset(dataset) == ("photos" if input_shape[0] == 3 else "quick")


def test_rotation_inversion_and_exif_orientation_keep_the_channels(tmp_path):
    images, exif = create_photos(16, 24), Image.Exif()
    exif[0x0112] = 6  # displayed after a quarter turn clockwise
    rotated = np.rot90(images, -1, (1, 2))
    assert np.array_equal(read(write_directory(tmp_path / "a", images), turn=90).examples.images, rotated)
    assert np.array_equal(
        read(write_directory(tmp_path / "b", images, exif=exif), invert=True).examples.images, 255 - rotated
    )


def test_wide_photo_is_cropped_to_its_center(tmp_path):
    images = create_photos(16, 48)
    assert np.array_equal(read(write_directory(tmp_path, images), image_size=16).examples.images, images[:, :, 16:32])


def test_small_jpegs_equal_pillows_decoding_and_a_truncated_one_is_named(tmp_path):
    paths = sorted(write_directory(tmp_path / "a", create_photos(16, 24), "jpg").glob("*/*"))
    expected = [np.asarray(Image.open(io.BytesIO(path.read_bytes()))) for path in paths]
    result = read(tmp_path / "a")
    assert np.array_equal(result.examples.images, expected)
    paths[-1].write_bytes(paths[-1].read_bytes()[:-40])
    shutil.make_archive(tmp_path / "a", "zip", tmp_path / "a")
    with raises_input_error("corrupt-file", "a.zip", "11.jpg"):
        read_data(tmp_path / "a.zip", ReadContext(preprocessor=result.preprocessor))


@pytest.mark.parametrize("name", ["images", "last.npz"])
def test_writing_on_tinted_paper_and_gray_rgb_stay_grayscale(tmp_path, name):
    def load(subdirectory, images):
        (tmp_path / subdirectory).mkdir()
        return load_dataset(DataSource(path=write_file(name, tmp_path / subdirectory, np.array(images)))).preprocessor

    def draw_characters(inks):
        return [
            draw_image([SEVEN, ELL][label], 60, 2 + index % 3, "#f5e67a", inks[index])
            for index, label in enumerate(LABELS)
        ]

    tinted = load("tinted", draw_characters(["blue", "black"] * 6))
    assert (tinted.channels, tinted.is_handwriting) == (1, name == "images")
    assert load("gray", create_photos(16, 24)[..., [0, 0, 0]]).input_shape == (1, 16, 24)
    assert load("ink by class", draw_characters(["blue"] * 6 + ["red"] * 6)).is_color


def test_objects_on_a_plain_background_are_not_handwriting(tmp_path):
    write_directory(tmp_path, create_discs())
    assert read(tmp_path).preprocessor.input_shape == (3, 48, 64)
    grayscale = read(tmp_path, color=False).preprocessor
    assert (grayscale.input_shape, grayscale.is_handwriting) == ((1, 28, 28), False)


def test_thin_object_before_a_scene_of_even_brightness_is_not_handwriting(tmp_path):
    images = np.full((len(LABELS), 120, 160, 3), (150, 190, 215), np.uint8)  # sky
    images[:, 70:] = (165, 200, 175)  # grass
    for index, image in enumerate(images):
        image[20:100, 70 + index : 76 + index] = image[40:45, 45:105] = 20  # a pole with a crossbar
    preprocessor = read(write_directory(tmp_path, images)).preprocessor
    assert (preprocessor.is_color, preprocessor.is_handwriting) == (True, False)


@pytest.mark.parametrize(
    ("name", "images", "digest"),
    [
        ("images", create_discs(), "4a33caca652fcaf222f022ade8b014a1"),
        ("images", create_photos(30, 40), "38e2280fc81754a52f573337d2215939"),
        ("last.npz", create_photos(16, 16), "18b77d6e87145fc08ba5dce0310797d7"),
    ],
    ids=["discs", "photos", "array"],
)
def test_version_2_run_reads_color_as_it_did(tmp_path, name, images, digest):
    """Each `digest` is the one that release 2.0.0 stored for the test split."""
    source = deserialize_source(migrate_source_from_version_2({"data": str(write_file(name, tmp_path, images))}))
    assert load_dataset(source).fingerprint.test == digest


def test_color_run_is_standardized_on_its_training_split_and_reads_other_sizes(nnstudio, tmp_path):
    write_directory(tmp_path / "discs", create_discs())
    dataset = load_dataset(DataSource(path=tmp_path / "discs", image_size=8))
    x = dataset.fit_preprocessor(5).transform(dataset.train_validation.inputs[:5]).reshape(5, 3, -1)
    np.testing.assert_allclose([x.mean(axis=(0, 2)), x.std(axis=(0, 2))], [[0] * 3, [1] * 3], atol=1e-4)

    nnstudio("train --data discs --image-size 8x12 --preset quick --hidden 8 --epochs 20 --out a.nnrun")
    Image.fromarray(create_discs()[-1]).resize((500, 300)).save(tmp_path / "blue.jpg")
    np.savez(tmp_path / "both.npz", x=create_discs()[[0, -1], ::2, ::2], y=[0, 1])
    predictions = nnstudio("predict blue.jpg both.npz --model a.nnrun --json")
    assert [prediction["label"] for prediction in predictions] == ["1", "0", "1"]
    assert nnstudio("describe discs --image-size 8x12 --json")[0]["shape"] == [3, 8, 12]
    assert "257" in nnstudio("describe discs --image-size 257", error_code="invalid-value")
