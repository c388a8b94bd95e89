import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from nnstudio.data.images.decoding import decode_image, decode_photo, read_image
from tests.helpers import SEVEN, draw_image, raises_input_error


def test_exif_rotation_is_applied_to_jpeg():
    (tags := Image.Exif())[0x0112] = 6
    upright = draw_image(SEVEN, mode="L")
    upright.rotate(90).save(file := io.BytesIO(), "JPEG", exif=tags, quality=95)
    np.testing.assert_allclose(decode_image(file), np.asarray(upright) / 255, atol=0.1)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("file_format", ["PNG", "TIFF"])
def test_exif_orientation_matches_pillow(orientation, file_format):
    (tags := Image.Exif())[0x0112] = orientation
    Image.fromarray(np.arange(12, dtype=np.uint8).reshape(3, 4)).save(file := io.BytesIO(), file_format, exif=tags)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(file)))
    np.testing.assert_allclose(decode_image(file) * 255, expected, atol=1e-4)


@pytest.mark.parametrize("file_format", ["PNG", "TIFF"])
def test_exif_orientation_of_a_color_photo_matches_pillow(file_format):
    for orientation in range(1, 9):
        (tags := Image.Exif())[0x0112] = orientation
        image = Image.fromarray(np.arange(36, dtype=np.uint8).reshape(3, 4, 3))
        image.save(file := io.BytesIO(), file_format, exif=tags)
        expected = np.asarray(ImageOps.exif_transpose(Image.open(file)))
        assert np.array_equal(decode_photo(file, expected.shape[:2]), expected)


def test_exif_rotation_is_applied_despite_mistyped_tag():
    entries = struct.pack("<HHIHH", 0x0112, 3, 1, 6, 0) + struct.pack("<HHI4s", 0x011A, 2, 3, b"72")  # rational as text
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4)
    upright = draw_image(SEVEN, mode="L")
    upright.rotate(90).save(file := io.BytesIO(), "JPEG", exif=exif, quality=95)
    np.testing.assert_allclose(decode_image(file), np.asarray(upright) / 255, atol=0.1)


def test_invalid_truncated_and_oversized_files_are_rejected(tmp_path):
    draw_image(SEVEN).save(path := tmp_path / "digit.png")
    png = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + png[24:29]
    huge = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    for content, code, expected_values in (
        (b"hello", "unsupported-format", []),
        (png[:200], "corrupt-file", []),
        (huge, "too-large", ["60,000×60,000"]),
    ):
        path.write_bytes(content)
        with raises_input_error(code, "digit.png: ", *expected_values):
            read_image(path)
