import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from nnstudio.data.dataset import load_mnist
from nnstudio.data.examples import Examples
from nnstudio.data.images.decoding import decode_image
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.preprocessing.image_conventions import measure_image_conventions
from nnstudio.storage.run_file import open_model
from nnstudio.training.evaluation import predict_classes
from tests.helpers import SEVEN, draw_image, raises_input_error, to_arrays

MODEL = open_model(None)


def predict_label(pixels):
    return predict_classes(MODEL, pixels[None]).get_label()


def predict_encoded_image(image, file_format="PNG", **options):
    image.save(file := io.BytesIO(), file_format, **options)
    file.seek(0)
    return predict_label(ImagePreprocessor().render_image(decode_image(file)))


@pytest.mark.parametrize(
    "style",
    [
        {},
        {"background": "black", "foreground": "white"},
        {"background": "gray", "foreground": "black"},
        {"background": "#f0e0a0", "foreground": "#3040c0"},
        {"background": (0, 0, 0, 0), "foreground": (0, 0, 0, 255), "mode": "RGBA"},
        {"background": (255, 255, 255, 0), "foreground": (255, 255, 255, 255), "mode": "RGBA"},
        {"size": 900, "pen_width": 2},
        {"size": 28, "pen_width": 2},
        {"pen_width": 30},
    ],
)
def test_digit_is_recognized_with_any_colors_and_pen_width(style):
    assert predict_encoded_image(draw_image(SEVEN, **style)) == "7"


@pytest.mark.parametrize(("mode", "file_format"), [("P", "GIF"), ("CMYK", "JPEG"), ("1", "BMP"), ("I;16", "PNG")])
def test_digit_is_recognized_in_any_image_mode(mode, file_format):
    image = draw_image(SEVEN, mode="L")
    image = Image.fromarray(np.asarray(image, np.uint16) * 200 + 5000) if mode == "I;16" else image.convert(mode)
    assert predict_encoded_image(image, file_format) == "7"


def test_small_digit_is_recognized_on_large_shadowed_grid():
    page = Image.new("L", (1600, 1200), 235)
    page.paste(draw_image(SEVEN, 260, 6, 235, 40, "L"), (1000, 300))
    for step in range(0, 1600, 70):
        ImageDraw.Draw(page).line([(step, 0), (step, 1200)], 195, 2)
        ImageDraw.Draw(page).line([(0, step), (1600, step)], 195, 2)
    ImageDraw.Draw(page).ellipse([200, 900, 208, 908], 30)
    shaded = np.asarray(page) * np.linspace(1, 0.5, 1600) + np.random.default_rng(0).normal(0, 3, (1200, 1600))
    assert predict_encoded_image(Image.fromarray(shaded.clip(0, 255).astype(np.uint8)), "JPEG") == "7"


@pytest.mark.parametrize("background", ["white", "black", (0, 0, 0, 0)])
def test_blank_image_has_no_label(background):
    assert predict_encoded_image(draw_image([], background=background, mode="RGBA")) is None


def test_solid_shapes_are_not_detected_as_handwriting():
    images = np.zeros((20, 28, 28), np.uint8)
    images[:, 1:27, 6:22] = 180
    assert not measure_image_conventions(
        Examples.from_inputs(images.reshape(20, -1)).with_image_shape((28, 28))
    ).is_handwriting
    assert measure_image_conventions(load_mnist().test) == ImagePreprocessor()


def test_full_frame_character_is_not_cropped():
    preprocessor, image = (
        ImagePreprocessor(image_shape=(16, 16), character_fraction=1, pen_fraction=0.14),
        np.asarray(draw_image(SEVEN, mode="L")) / 255,
    )
    for pixels in (preprocessor.renderer.render_strokes(to_arrays(SEVEN)), preprocessor.render_image(image)):
        assert (pixels.reshape(16, 16).max(axis=1) > 100).all()


def test_light_background_inverts_rendered_inputs():
    dark, light = ImagePreprocessor(), ImagePreprocessor(background="light")
    image, strokes = np.asarray(draw_image(SEVEN, mode="L")) / 255, to_arrays(SEVEN)
    assert np.array_equal(light.renderer.render_strokes(strokes), 255 - dark.renderer.render_strokes(strokes))
    assert np.array_equal(light.render_image(image), 255 - dark.render_image(image))
    assert np.array_equal(
        light.renderer.overlay_strokes(light.renderer.create_blank(), strokes),
        255 - dark.renderer.overlay_strokes(dark.renderer.create_blank(), strokes),
    )
    assert light.renderer.render_strokes(strokes)[0] == 255


def test_transform_returns_one_scaled_row_for_each_image():
    preprocessor = ImagePreprocessor(image_shape=(2, 2))
    x = preprocessor.transform(np.array([[0, 51, 102, 255]] * 3, np.uint8))
    assert (preprocessor.input_shape, x.dtype) == ((1, 2, 2), np.float32)
    np.testing.assert_allclose(x, [[0, 0.2, 0.4, 1]] * 3, rtol=1e-6)
    with raises_input_error("input-shape-mismatch", "9", "2×2"):
        preprocessor.transform(np.zeros((1, 9), np.uint8))
