"""Signs, decimal points, form lines, slants and non-digits, through `predict`, as drawings and as images."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.helpers import CROSS, SEVEN, make_number_strokes, write_drawings

# Each symbol's strokes, in the coordinates of `make_number_strokes`: digits are 100 high.
SYMBOL_STROKES = {
    "-": [[(0, 52), (45, 50)]],
    ".": [[(0, 96), (3, 99)]],
    ",": [[(10, 85), (8, 105), (0, 125)]],
    "+": [[(0, 50), (50, 50)], [(25, 25), (25, 75)]],
    "=": [[(0, 40), (45, 40)], [(0, 62), (45, 62)]],
}


def create_strokes(text, slope=0.0):
    """Return the strokes of `text`, with each character offset vertically by `slope` times its x coordinate."""
    strokes, left = [], 0
    for character in text:
        shapes = SYMBOL_STROKES.get(character) or make_number_strokes(character)
        strokes += [np.array(shape, float) + np.array([left, slope * left]) for shape in shapes]
        left = max(stroke[:, 0].max() for stroke in strokes) + 28
    return strokes


def render_image(strokes, form_line=None):
    points = np.concatenate(strokes)
    origin = points.min(axis=0) - 80
    image = Image.new("L", tuple(int(length) + 160 for length in np.ptp(points, axis=0)), 230)
    painter = ImageDraw.Draw(image)
    for stroke in strokes:
        painter.line([tuple(point) for point in stroke - origin], 50, 7, "curve")
        for x, y in stroke[[0, -1]] - origin:
            painter.circle((x, y), 3.5, 50)
    if form_line:
        painter.line([tuple(point - origin) for point in np.array(form_line)], 50, 4)
    return image


@pytest.fixture(params=["drawing", "image"])
def predict_strokes(request, nnstudio, tmp_path):
    """Return a function from strokes to their (label, doubtful), read from a stroke file or from an image."""

    def predict(strokes):
        if request.param == "drawing":
            path = write_drawings(tmp_path / "input.jsonl", [(None, strokes)])
        else:
            render_image(strokes).save(path := tmp_path / "input.png")
        [result] = nnstudio(f"predict {path.name} --json")
        return result["label"], result["doubtful"]

    return predict


@pytest.mark.parametrize("text", ["-7", "9.5", "42.5", "-0.36", "3,14", ".5"])
def test_signs_and_decimal_separators_are_read(predict_strokes, text):
    assert predict_strokes(create_strokes(text)) == (text.replace(",", "."), False)


@pytest.mark.parametrize("text", ["3+5", "9-2", "7=7", "12+30=42", "2.5.6"])
def test_equation_has_low_confidence(predict_strokes, text):
    assert predict_strokes(create_strokes(text))[1]


def test_arrow_is_not_a_negative_number(predict_strokes):
    assert predict_strokes([np.array([(0, 50), (90, 50)]), np.array([(80, 0), (130, 50), (80, 100)])])[1]


@pytest.mark.parametrize("slope", [-0.9, 0.9])
def test_slanted_number_is_one_line(predict_strokes, slope):
    assert predict_strokes(create_strokes("720", slope)) == ("720", False)


def test_open_four_with_offset_stem_is_one_digit(predict_strokes):
    strokes = [np.array([(5, 0), (0, 55), (38, 55)]), np.array([(48, 35), (46, 110)])]
    assert predict_strokes(strokes)[0] == "4"


@pytest.mark.parametrize("text", ["450", "73.6", "7"])
@pytest.mark.parametrize(("left_y", "right_y"), [(101, 101), (90, 90), (103, 92)])
def test_digits_that_touch_a_form_line_are_read(nnstudio, tmp_path, text, left_y, right_y):
    strokes = [
        stroke - (0, 20) if len(stroke) == 2 and np.ptp(stroke, axis=0).max() < 5 else stroke
        for stroke in create_strokes(text)
    ]
    right = np.concatenate(strokes)[:, 0].max()
    render_image(strokes, [(-55, left_y), (right + 55, right_y)]).save(tmp_path / "form.png")
    assert nnstudio("predict form.png --json")[0]["label"] == text


def test_output_file_names_low_confidence_rows_on_standard_error(tmp_path):
    drawings = [SEVEN, CROSS, create_strokes("-2.5"), create_strokes("9-2")]
    write_drawings(tmp_path / "input.jsonl", [(None, strokes) for strokes in drawings])
    arguments = ["predict", tmp_path / "input.jsonl", "--out", tmp_path / "output.csv"]
    process = subprocess.run([sys.executable, "-m", "nnstudio", *arguments], capture_output=True, text=True, check=True)
    assert "Low confidence: 2 rows (2, 4)" in process.stderr
    assert (tmp_path / "output.csv").read_text().splitlines()[3] == "3,-2.5"


@pytest.mark.parametrize(
    "transpose", [Image.Transpose.ROTATE_90, Image.Transpose.ROTATE_180, Image.Transpose.TRANSPOSE]
)
def test_number_in_rotated_directory_is_read_whole(nnstudio, tmp_path, transpose):
    for name in [*"2345679", "22", "33", "44", "55", "720"]:
        (directory := tmp_path / "images" / name[0]).mkdir(parents=True, exist_ok=True)
        text = name if name == "720" else name[0]
        render_image(create_strokes(text)).transpose(transpose).save(directory / f"{name}.png")
    labels = {result["file"][-7:]: result["label"] for result in nnstudio("predict images --json")}
    assert (labels["720.png"], labels[next(name for name in labels if name.endswith("55.png"))]) == ("720", "5")


def test_non_digit_is_reported_as_no_digit(nnstudio, tmp_path):
    write_drawings(tmp_path / "input.jsonl", [(None, CROSS), (None, SEVEN)])
    cross_line, seven_line = nnstudio("predict input.jsonl").splitlines()
    assert "#1: sees no digit" in cross_line
    assert "close call" not in cross_line
    assert "#2: 7 (" in seven_line
