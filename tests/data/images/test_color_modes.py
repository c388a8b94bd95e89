import sys

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from nnstudio.data.images.decoding import read_image
from tests.helpers import SEVEN, draw_image


@pytest.mark.parametrize("suffix", ["png", "tiff", "pgm"])
@pytest.mark.parametrize(("level", "noise"), [(0, 0), (300, 0), (300, 40), (3000, 0), (60000, 40)])
def test_uniform_16_bit_image_keeps_its_brightness(tmp_path, suffix, level, noise):
    values = np.random.default_rng(0).normal(level, noise, (40, 40))
    Image.fromarray(values.astype(np.uint16)).save(tmp_path / f"a.{suffix}")
    assert read_image(tmp_path / f"a.{suffix}").mean() == pytest.approx(level / 65535, abs=0.001)


def test_12_bit_digit_in_a_16_bit_file_is_read(nnstudio, tmp_path):
    Image.fromarray(np.asarray(draw_image(SEVEN, mode="L"), np.uint16) * 16).save(tmp_path / "a.png")
    assert read_image(tmp_path / "a.png").max() == 1
    assert nnstudio("predict a.png --json")[0]["label"] == "7"


def test_lab_tiff_is_read(nnstudio, tmp_path):
    neutral = Image.new("L", (200, 200), 128)
    Image.merge("LAB", [draw_image(SEVEN, mode="L"), neutral, neutral]).save(tmp_path / "a.tiff")
    assert nnstudio("predict a.tiff --json")[0]["label"] == "7"


def test_heic_needs_its_decoder_and_avif_does_not(nnstudio, tmp_path, monkeypatch):
    pillow_heif.from_pillow(draw_image(SEVEN)).save(tmp_path / "a.heic")
    draw_image(SEVEN).save(tmp_path / "a.avif")
    assert nnstudio("predict a.heic --json")[0]["label"] == "7"
    monkeypatch.setitem(sys.modules, "pillow_heif", None)  # as in the bundle
    assert "Export it as JPEG" in nnstudio("predict a.heic", error_code="missing-dependency")
    assert nnstudio("predict a.avif --json")[0]["label"] == "7"
