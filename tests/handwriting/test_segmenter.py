"""Segmentation of numbers that are generated from the digit skeletons, as strokes and as simulated photos."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter

from nnstudio.analysis.number_recognition import NumberPrediction
from nnstudio.storage.loading import create_segmenter
from nnstudio.storage.run_file import open_model
from nnstudio.training.evaluation import predict_classes
from tests.helpers import make_number_strokes, to_arrays

MODEL = open_model(None)
RENDERER = MODEL.preprocessor.renderer
RING = np.array([(20 + 20 * np.sin(t), 22 - 22 * np.cos(t)) for t in np.linspace(0, 2 * np.pi, 20)])


def predict_text(number, unsegmented_pixels):
    if number:
        prediction = NumberPrediction(number, predict_classes(MODEL, RENDERER.render_characters(number.characters)))
        return prediction.text, prediction.is_low_confidence
    predictions = predict_classes(MODEL, unsegmented_pixels[None])
    return predictions.get_label(), predictions.is_low_confidence(0)


def predict_strokes(strokes):
    strokes = to_arrays(strokes)
    return predict_text(create_segmenter().segment_strokes(strokes), RENDERER.render_strokes(strokes))


def predict_photo(page):
    shading = np.linspace(1, 0.6, page.width) * np.linspace(0.85, 1, page.height)[:, None]
    image = np.asarray(page.filter(ImageFilter.GaussianBlur(1))) * shading / 255
    image = (image + np.random.default_rng(0).normal(0, 0.01, image.shape)).astype(np.float32)
    return predict_text(create_segmenter().find_number(image), MODEL.preprocessor.render_image(image))


def create_page(text, draw_below=None, draw_above=None, foreground=70, spacing=25):
    page = Image.new("L", (1200, 900), 235)
    painter = ImageDraw.Draw(page)
    if draw_below:
        draw_below(painter)
    for stroke in make_number_strokes(text, spacing):
        painter.line([tuple(point) for point in stroke * 1.4 + (300, 300)], foreground, 7, "curve")
    if draw_above:
        draw_above(painter)
    return page


def draw_ruled_lines(painter, slope=0.0, is_vertical=False):
    for y in range(-100, 1300, 85):
        line = [(0, y), (1200, y + 1200 * slope)]
        painter.line([point[::-1] for point in line] if is_vertical else line, 170, 3)


def draw_show_through(painter):
    for stroke in make_number_strokes("5986\n1234\n7705"):
        painter.line([(1050 - 2 * x, 100 + 1.6 * y) for x, y in stroke], 205, 9)


@settings(max_examples=25)
@given(
    st.lists(st.text("0123456789", min_size=2, max_size=6), min_size=1, max_size=3), st.randoms(), st.floats(0.01, 50)
)
def test_prediction_is_invariant_to_scale_and_stroke_order(lines, random, scale):
    strokes = [stroke * scale for stroke in make_number_strokes("\n".join(lines))]
    random.shuffle(strokes)
    assert predict_strokes(strokes) == ("\n".join(lines), False)


@pytest.mark.parametrize(
    ("strokes", "label"),
    [
        ([[(10, 0), (0, 58), (44, 57)], [(54, 10), (52, 100)]], "4"),
        ([[(12, 10), (6, 48), (32, 42), (54, 56), (52, 84), (28, 100), (0, 90)], [(24, 2), (74, 0)]], "5"),
        ([[(0, 2), (62, 0), (26, 100)], [(14, 52), (74, 49)]], "7"),
        ([[(6, 26), (32, 0), (32, 90)], [(4, 100), (62, 99)]], "1"),
        ([RING, RING * 1.15 + (-3, 48)], "8"),
    ],
)
def test_disconnected_strokes_are_grouped_into_one_digit(strokes, label):
    assert predict_strokes(strokes) == (label, False)
    first, *rest = (stroke + np.array([100, 0]) for stroke in to_arrays(strokes))
    last = [stroke + np.array([205, 0]) for stroke in make_number_strokes("3")]
    assert predict_strokes([*make_number_strokes("2"), first, *last, *rest]) == (f"2{label}3", False)


@pytest.mark.parametrize(
    "strokes",
    [
        [[(0, 90), (30, 0), (65, 95)], [(5, 60), (60, 55)]],
        [[(0, 0), (1, 100)], [(60, 0), (61, 100)], [(2, 50), (59, 49)]],
        [[(0, 0), (70, 80)], [(65, 0), (5, 85)]],
        [[(0, 0), (90, 3)], [(3, 35), (88, 33)]],
        [[(0, 0), (20, 80), (45, 20), (70, 80), (95, 0)]],
        [np.random.default_rng(5).integers(100, size=(30, 2))],
    ],
)
def test_non_digit_is_one_low_confidence_character(strokes):
    label, is_low_confidence = predict_strokes(strokes)
    assert (len(label), is_low_confidence) == (1, True)


def test_punctuation_is_kept_and_stray_dot_is_discarded():
    assert predict_strokes([*make_number_strokes("31", spacing=50), [(88, 99), (89, 100)]]) == ("3.1", False)
    assert predict_strokes([*make_number_strokes("25", spacing=50), [(96, 90), (88, 115)]]) == ("2.5", False)
    assert predict_strokes([[(-60, 50), (-20, 51)], *make_number_strokes("25")]) == ("-25", False)
    assert predict_strokes([[(-20, 98)], *make_number_strokes("5")]) == (".5", False)
    assert predict_strokes([*make_number_strokes("31", spacing=50), [(-200, -150)]]) == ("31", False)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"draw_below": draw_ruled_lines},
        {"draw_below": lambda painter: draw_ruled_lines(painter, 0.06)},
        {"draw_below": lambda painter: draw_ruled_lines(painter, -0.04, is_vertical=True)},
        {"draw_below": draw_show_through},
        {"draw_below": lambda painter: painter.line([(500, 0), (560, 900)], 175, 5)},
        {"draw_above": lambda painter: painter.polygon([(0, 0), (140, 0), (60, 900), (0, 900)], 40), "foreground": 140},
        {
            "draw_above": lambda painter: painter.polygon(
                [(0, 0), (1200, 0), (1200, 900), (1100, 900), (1050, 90), (0, 30)], 60
            )
        },
        {"draw_above": lambda painter: painter.ellipse([950, 560, 1400, 720], 50), "foreground": 150},
        {"draw_above": lambda painter: painter.ellipse([500, 640, 640, 1200], 110)},
        {"foreground": 170},
        {"draw_above": lambda painter: painter.line([(290, 480), (800, 484)], 70, 6)},
    ],
)
def test_background_clutter_is_ignored(options):
    assert predict_photo(create_page("2749", **options)) == ("2749", False)
    assert predict_photo(create_page("3", **options))[0] == "3"


def test_slanted_lines_are_not_merged():
    page = create_page("820356\n471902").rotate(7, Image.Resampling.BILINEAR, fillcolor=235)
    assert predict_photo(page)[0] == "820356\n471902"


def test_touching_digits_are_split():
    assert predict_photo(create_page("206", spacing=2)) == ("206", False)


def test_too_many_strokes_are_not_segmented():
    assert create_segmenter().segment_strokes([np.array([[x, 0.0], [x, 9]]) for x in range(0, 5000, 10)]) is None
