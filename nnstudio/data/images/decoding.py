"""Decoding of image files to greyscale or RGB arrays."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from nnstudio.data.images.resizing import crop_to_shape
from nnstudio.data.readers.unsupported import reject_unsupported_format
from nnstudio.errors import InputError, report_file_errors
from nnstudio.handwriting.grayscale import to_uint8
from nnstudio.nn.arrays import Array

IMAGE_SUFFIXES: tuple[str, ...] = (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp")
IMAGE_SUFFIXES += (".pgm", ".ppm", ".pbm", ".heic", ".heif", ".avif")
IMAGE_SIGNATURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8|II\*\0|MM\0\*|RIFF....WEBP|....ftyp(hei|mif1|avif)", re.DOTALL
)
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")  # not EPS, for which Pillow runs Ghostscript
MAX_MEGAPIXELS = 120
MAX_DECODED_SIZE = 2000  # in pixels; a larger image is reduced
THUMBNAIL_SIZE = 128
TRANSPOSED_ORIENTATIONS = (5, 6, 7, 8)  # of EXIF's eight

Image.MAX_IMAGE_PIXELS = None  # MAX_MEGAPIXELS replaces Pillow's limit, which only warns up to twice its value


def read_image(path: Path, color: bool = False) -> Array:
    with report_file_errors(path), path.open("rb") as file:
        return decode_image(file, color)


def decode_image(file: BinaryIO, color: bool = False) -> Array:
    """Return an opaque, upright image of shape (height, width), with values from 0 (black) to 1 (white).

    With `color`, its shape is (height, width, 3).
    """
    with _open_image(file) as image:
        if color:
            image.draft("RGB", (MAX_DECODED_SIZE // 2, MAX_DECODED_SIZE // 2))
            reduced = _convert_to_rgb(image).reduce(-(-max(image.size) // MAX_DECODED_SIZE))
            return _apply_exif_orientation(np.asarray(reduced, np.float32) / 255, _read_exif_orientation(image))
        image.draft("L", (MAX_DECODED_SIZE // 2, MAX_DECODED_SIZE // 2))
        return _apply_exif_orientation(_convert_to_grayscale(image), _read_exif_orientation(image))


def decode_photo(file: BinaryIO, image_shape: tuple[int, int]) -> Array:
    """Return the upright image's centre, as uint8 of shape (*image_shape, 3). A JPEG is decoded at a reduced scale."""
    with _open_image(file) as image:
        image.draft("RGB", (2 * max(image_shape),) * 2)
        rgb, orientation = _convert_to_rgb(image), _read_exif_orientation(image)
        cropped = crop_to_shape(rgb, image_shape[::-1] if orientation in TRANSPOSED_ORIENTATIONS else image_shape)
        return _apply_exif_orientation(np.asarray(cropped), orientation)


def read_thumbnail(path: Path) -> Array:
    """Return the whole upright image in RGB, with values from 0 to 1, reduced to fit THUMBNAIL_SIZE if it is larger."""
    with report_file_errors(path), path.open("rb") as file, _open_image(file) as image:
        image.draft("RGB", (THUMBNAIL_SIZE, THUMBNAIL_SIZE))
        rgb, orientation = _convert_to_rgb(image), _read_exif_orientation(image)
        rgb.thumbnail((THUMBNAIL_SIZE, THUMBNAIL_SIZE))
        return _apply_exif_orientation(np.asarray(rgb, np.float32) / 255, orientation)


@contextmanager
def _open_image(file: BinaryIO) -> Iterator[Image.Image]:
    """Open `file`, and convert Pillow's exceptions, also those of the `with` block, to `InputError`."""
    header, formats = file.read(200), list(FORMATS)
    file.seek(0)
    reject_unsupported_format(header)
    if header[4:8] == b"ftyp":
        formats += _register_heif_formats(header)
    try:
        image = Image.open(file, formats=formats)
        if image.width * image.height > MAX_MEGAPIXELS * 1e6:
            raise InputError(
                f"the image is {image.width:,}×{image.height:,} pixels; the maximum is {MAX_MEGAPIXELS} megapixels.",
                code="too-large",
            )
        yield image
    except UnidentifiedImageError as error:
        raise InputError(
            "it is not an image in a supported format (PNG, JPEG, HEIC, AVIF, BMP, GIF, TIFF, WebP, PGM).",
            code="unsupported-format",
        ) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError(f"the image is corrupt or truncated ({error}).", code="corrupt-file") from error


def _register_heif_formats(header: bytes) -> list[str]:
    """Register the optional HEIF decoder with Pillow, and return the format names that it adds."""
    try:
        import pillow_heif
    except ImportError:  # the bundle omits it, because its wheels contain x265, which is under the GPL
        if b"avif" in header:  # Pillow has its own AVIF decoder
            return []
        raise InputError(
            "it is a HEIC photo, and this build has no HEIC decoder (pillow-heif). "
            "Export it as JPEG, or install NN Studio with pip.",
            code="missing-dependency",
        ) from None
    pillow_heif.register_heif_opener()
    return ["HEIF"]


def _read_exif_orientation(image: Image.Image) -> object:
    """Read only this tag. Pillow's `exif_transpose` rewrites every tag, and fails if one has the wrong type."""
    return image.getexif().get(ExifTags.Base.Orientation)


def _apply_exif_orientation(image: Array, orientation: object) -> Array:
    """Return `image` upright. EXIF numbers the eight orientations from 1, which is upright."""
    if orientation in TRANSPOSED_ORIENTATIONS:
        image = image.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        image = image[:, ::-1]
    if orientation in (3, 4, 7, 8):
        image = image[::-1]
    return np.ascontiguousarray(image)


def _has_high_bit_depth(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _convert_to_grayscale(image: Image.Image) -> Array:
    reduction = -(-max(image.size) // MAX_DECODED_SIZE)
    if _has_high_bit_depth(image):
        values = np.nan_to_num(np.asarray(image.convert("F").reduce(reduction)), posinf=0, neginf=0)
        # The maximum shows how many bits are used, except in a uniform image, which keeps its 16-bit brightness.
        min_white_level = 2**16 - 1 if image.mode.startswith("I") and _is_uniform(values) else 1
        scaled: Array = np.clip(values / max(float(values.max()), min_white_level), 0, 1)
        return scaled
    if image.mode == "LAB":  # Pillow converts it only to RGB
        image = image.convert("RGB")
    if not image.has_transparency_data:
        return np.asarray(image.convert("L").reduce(reduction), np.float32) / 255
    bands = image.convert("RGBA").convert("LA").reduce(reduction).split()
    return _remove_transparency(*(np.asarray(band, np.float32) / 255 for band in bands))


def _convert_to_rgb(image: Image.Image) -> Image.Image:
    image.load()  # which applies a TIFF's orientation, and removes the tag
    if _has_high_bit_depth(image):
        return Image.fromarray(to_uint8(_convert_to_grayscale(image))).convert("RGB")
    if image.has_transparency_data:
        rgba = image.convert("RGBA")
        thumbnail = np.asarray(rgba.resize((32, 32), Image.Resampling.BOX))
        is_white = (thumbnail[thumbnail[..., 3] > 0, :3] > 230).all()  # so it would be invisible on white
        background = Image.new("RGBA", image.size, "black" if is_white else "white")
        return Image.alpha_composite(background, rgba).convert("RGB")
    return image if image.mode == "RGB" else image.convert("RGB")


def _remove_transparency(gray: Array, alpha: Array) -> Array:
    """Composite `gray` over a background that leaves the writing visible."""
    opaque_values = gray[alpha >= alpha.max() * 0.9]
    if alpha.mean() > 0.6 or (np.ptp(opaque_values) > 0.5 and np.median(opaque_values) > 0.5):
        background = float(np.median(opaque_values))  # the page is opaque: extend it
    else:
        background = float(np.median(opaque_values) < 0.6)  # only the strokes are opaque: contrast with them
    composite: Array = (alpha * gray + (1 - alpha) * background).astype(np.float32)
    return composite


def _is_uniform(values: Array) -> bool:
    """Return whether `values` is one level plus noise: adjacent pixels have a correlation of at most 0.25."""
    centered = values - values.mean(dtype=float)
    covariance = max(np.vdot(centered[1:], centered[:-1]), np.vdot(centered[:, 1:], centered[:, :-1]))
    return bool(covariance <= 0.25 * np.vdot(centered, centered))
