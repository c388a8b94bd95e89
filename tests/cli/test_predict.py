import json
from pathlib import Path

import numpy as np
import pytest

from nnstudio.data.dataset import load_mnist
from tests.helpers import (
    ONE,
    SEVEN,
    draw_image,
    write_idx,
)


def test_predict_accepts_images_strokes_and_tables(nnstudio, tmp_path):
    draw_image(SEVEN).save(tmp_path / "seven.png")
    draw_image([]).save(tmp_path / "blank.png")
    (tmp_path / "pen.jsonl").write_text(json.dumps({"strokes": ONE}))
    np.savetxt(tmp_path / "rows.csv", load_mnist().test.inputs[:2], "%d", ",")
    lines = nnstudio("predict seven.png blank.png pen.jsonl rows.csv --json")
    assert [(line["file"], line["label"]) for line in lines] == [
        ("seven.png", "7"),
        ("blank.png", None),
        ("pen.jsonl", "1"),
        ("rows.csv", "7"),
        ("rows.csv", "2"),
    ]
    assert sum(lines[0]["probabilities"]) == pytest.approx(1)


def test_commands_read_exactly_the_given_path(nnstudio, tmp_path):
    write_idx(tmp_path / "idx", "train", load_mnist().train_validation[:50])
    write_idx(tmp_path / "idx", "t10k", load_mnist().test[:20])
    assert nnstudio("evaluate idx/train-images-idx3-ubyte --json")[0]["seen_count"] == 50
    for split, strokes in (("train", SEVEN), ("test", ONE)):
        (tmp_path / "set" / split / "any").mkdir(parents=True)
        draw_image(strokes).save(tmp_path / "set" / split / "any" / f"{split}.png")
    actual = {Path(line["file"]).name: line["label"] for line in nnstudio("predict set --json")}
    assert actual == {"train.png": "7", "test.png": "1"}


@pytest.mark.parametrize(("white", "outlier"), [(1, 1.0000001), (1, 1.2), (1, -0.01), (1, 9), (16, 17)])
def test_one_outlier_pixel_does_not_change_the_range(nnstudio, small_mnist, white, outlier):
    x = small_mnist.test.inputs * (white / 255)
    np.savez("clean.npz", x=x, y=small_mnist.test.targets)
    x[0, 400] = outlier
    np.savez("outlier.npz", x=x, y=small_mnist.test.targets)
    clean, with_outlier = (nnstudio(f"predict {name}.npz --json")[1:] for name in ("clean", "outlier"))
    assert [line["probabilities"] for line in with_outlier] == [line["probabilities"] for line in clean]


def test_run_on_dark_on_light_data_predicts_image_files(nnstudio, tmp_path):
    examples = load_mnist().train_validation[:3000]
    np.savez("light.npz", x=255 - examples.inputs, y=examples.targets)
    nnstudio("train --data light.npz --handwriting yes --epochs 15 --batch-size 50 --learning-rate 0.001 --out run")
    for name, strokes in (("7", SEVEN), ("1", ONE)):
        draw_image(strokes).save(f"{name}.png")
    assert [line["label"] for line in nnstudio("predict --model run 7.png 1.png --json")] == ["7", "1"]
