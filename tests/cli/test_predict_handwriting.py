import numpy as np

from tests.helpers import (
    CROSS,
    SEVEN,
    SMALL_RUN_FLAGS,
    draw_image,
    make_number_strokes,
    write_drawings,
)


def test_predict_segments_numbers_and_reports_low_confidence(nnstudio, tmp_path):
    write_drawings(
        tmp_path / "d.jsonl", [(None, strokes) for strokes in (make_number_strokes("27\n405"), SEVEN, CROSS)]
    )
    draw_image([stroke / 400 + 0.2 for stroke in make_number_strokes("27")], size=400, pen_width=6).save(
        tmp_path / "27.png"
    )
    number, seven, cross, photo = nnstudio("predict d.jsonl 27.png --json")
    assert (number["label"], number["probabilities"], number["doubtful"]) == ("27\n405", None, False)
    assert [(item["label"], np.argmax(item["probabilities"]), item["doubtful"]) for item in number["characters"]] == [
        (digit, int(digit), False) for digit in "27405"
    ]
    assert (seven["label"], seven["doubtful"], "characters" in seven) == ("7", False, False)
    assert (cross["label"].isdigit(), cross["doubtful"], photo["label"]) == (True, True, "27")
    assert "#1: 27 / 405\n" in nnstudio("predict d.jsonl")
    nnstudio("predict 27.png --out predictions.csv")
    assert (tmp_path / "predictions.csv").read_text().endswith("27.png,27\n")

    [unsegmented] = nnstudio("predict 27.png --no-cutting --json")
    assert (len(unsegmented["label"]), unsegmented["doubtful"]) == (1, True)


def test_untrained_mnist_run_segments_in_predict_but_not_in_evaluate(nnstudio, tmp_path):
    write_drawings(tmp_path / "d.jsonl", [(1, make_number_strokes("10"))])
    nnstudio(f"train {SMALL_RUN_FLAGS} --learning-rate 1e-9 --out run.safetensors")
    assert len(nnstudio("predict --model run.safetensors d.jsonl --json")[0]["characters"]) == 2
    assert nnstudio("evaluate d.jsonl --json")[0]["count"] == 1
