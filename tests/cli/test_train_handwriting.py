import numpy as np
import pytest
from PIL import Image

from nnstudio.data.dataset import load_mnist
from nnstudio.data.examples import Examples
from nnstudio.data.synthetic.pen_styles import list_reference_digits
from nnstudio.export.reproduction import format_train_command
from nnstudio.storage.run_file import load_run
from nnstudio.training.presets import load_preset
from tests.helpers import (
    CROSS,
    PAUSE,
    ROOF,
    SEVEN,
    SMALL_RUN_FLAGS,
    add_jitter,
    draw_image,
    make_number_strokes,
    write_drawings,
    write_table,
)


@pytest.mark.parametrize("names", [("cross", "pause", "roof"), tuple("0123456789")])
def test_custom_symbols_are_learned_from_few_drawings_and_not_segmented(nnstudio, tmp_path, names):
    shapes = [CROSS, PAUSE, ROOF] * 4
    for file, seeds in (("set.jsonl", range(5)), ("new.jsonl", range(5, 10))):
        drawings = [
            (name, add_jitter(shape, seed)) for name, shape in zip(names, shapes, strict=False) for seed in seeds
        ]
        write_drawings(tmp_path / file, drawings)
    nnstudio("train --data set.jsonl --epochs 60 --out run.safetensors")
    results = nnstudio("predict --model run.safetensors new.jsonl --json")
    assert not any("characters" in item for item in results)
    assert [names.index(item["label"]) % 3 for item in results] == [n % 3 for n in range(len(names)) for _ in range(5)]
    settings = load_run(tmp_path / "run.safetensors").settings
    assert (settings.distortion, settings.hidden[0]) == (1.5, "conv12:5")


def test_drawings_match_the_framing_of_the_training_images(nnstudio, tmp_path):
    def crop_to_frame(pixels):
        image = Image.fromarray(pixels.reshape(28, 28))
        return np.asarray(image.crop(image.getbbox()).resize((16, 16))).ravel()

    examples = load_mnist().train_validation[:3000]
    examples = examples[examples.targets != 1]  # a cropped 1 would be a solid rectangle
    write_table(
        tmp_path / "full.csv",
        Examples(np.array(list(map(crop_to_frame, examples.inputs))), examples.targets, examples.classes),
    )
    nnstudio("train --data full.csv --epochs 20 --out run.safetensors")
    write_drawings(
        tmp_path / "d.jsonl",
        [
            (digit, [stroke * (0.8, 1) for stroke in strokes])
            for digit, strokes in list_reference_digits()
            if digit != 1
        ],
    )
    assert nnstudio("evaluate --model run.safetensors d.jsonl --json")[0]["accuracy"] > 0.8
    preprocessor = load_run(tmp_path / "run.safetensors").preprocessor
    for pixels in (
        preprocessor.renderer.render_strokes(make_number_strokes("0")),
        preprocessor.render_image(np.asarray(draw_image(SEVEN, mode="L")) / 255),
    ):
        assert (pixels.reshape(16, 16).max(axis=0) > 60).sum() >= 15


def test_non_digits_are_excluded_from_training_metrics(nnstudio):
    command = f"train {SMALL_RUN_FLAGS} --epochs 1 --learning-rate 1e-12 --cost log-likelihood --json"
    baseline, mixed = (nnstudio(f"{command} --scribbles {fraction}")[0] for fraction in (0, 2))
    assert mixed["train_accuracy"] == baseline["train_accuracy"]
    assert mixed["train_loss"] == pytest.approx(baseline["train_loss"], rel=1e-4)


@pytest.mark.parametrize(
    "flags", ["--hidden 256,128 --batch-size 256 --cost cross-entropy --output softmax", "--flip yes"]
)
def test_exported_command_and_preset_reproduce_a_run_on_drawings(nnstudio, tmp_path, flags):
    write_drawings(tmp_path / "set.jsonl", [(n % 2, add_jitter([CROSS, SEVEN][n % 2], n)) for n in range(12)])
    nnstudio(f"train --data set.jsonl --epochs 2 {flags} --out first")
    first = load_run(tmp_path / "first")
    nnstudio(f"{format_train_command(first).removeprefix('nnstudio ')} --out second".replace("\\", "/"))
    assert np.array_equal(first.parameters, load_run(tmp_path / "second").parameters)
    nnstudio("export first mine.toml")
    assert load_preset(str(tmp_path / "mine.toml")).settings == first.settings.with_changes(
        {"train_size": first.split_sizes.train}
    )
