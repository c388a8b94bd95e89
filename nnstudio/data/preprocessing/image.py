"""The preprocessor of images. `image_conventions` chooses its fields for a dataset."""

from collections.abc import Collection, Sequence
from math import prod
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from PIL import Image
from pydantic import Field, model_validator

from nnstudio.data.examples import Examples
from nnstudio.data.images.background import Background, measure_border_intensity
from nnstudio.data.images.channels import (
    convert_image_to_row,
    convert_rows_to_images,
    convert_to_grayscale,
    convert_to_rgb,
)
from nnstudio.data.images.pixels import ImageShape, format_image_shape
from nnstudio.data.images.resizing import crop_to_shape, pad_to_shape
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.errors import InputError
from nnstudio.handwriting.framing import Framing
from nnstudio.handwriting.grayscale import to_uint8
from nnstudio.handwriting.rasterization import Strokes
from nnstudio.handwriting.rendering import CharacterRenderer
from nnstudio.handwriting.segmentation.marks import Character
from nnstudio.nn.arrays import Array, Shape

MNIST_SHAPE = (28, 28)
PIXEL_SCALE = np.float32(1 / 255)
MAX_FRACTION_WITH_MARGIN = 0.9  # a character with a larger `character_fraction` fills its image
MAX_FITTED_VALUES = 10_000_000  # the statistics of a larger training split are those of a sample
MIN_STD = 0.01  # keeps a channel that is constant in training from being divided by 0


class ImagePreprocessor(Preprocessor):
    """Scales uint8 pixels to [0, 1], and describes the training images so that new inputs can be made to match them.

    Colour images are then standardised, channel by channel. The defaults are MNIST's conventions.
    """

    supported_settings: ClassVar[tuple[str, ...]] = (
        "distortion",
        "random_flip",
        "random_shift",
        "pen_styles",
        "scribbles",
        "my_drawings",
    )

    kind: Literal["pictures"] = "pictures"
    image_shape: ImageShape = MNIST_SHAPE
    channels: Literal[1, 3] = 1
    mean: tuple[Annotated[float, Field(ge=0, le=1)], ...] = ()  # of each colour channel, once fitted
    std: tuple[Annotated[float, Field(ge=MIN_STD, le=1)], ...] = ()
    is_handwriting: bool = True  # whether the character in an image file is extracted, or the image is only resized
    character_fraction: float = Field(default=20 / 28, gt=0, le=1)  # a character's longer dimension / `image_size`
    pen_fraction: float = Field(default=2.2 / 28, gt=0, le=1)  # the pen width / `image_size`
    background: Background = "dark"
    framing: Framing | None = None  # for characters that fill their image
    blurs_drawings: bool = False  # to match the interpolation of augmented training images

    @model_validator(mode="after")
    def _validate_statistics(self) -> Self:
        if (len(self.mean), len(self.std)) not in ((0, 0), (self.channels, self.channels)):
            raise ValueError(f"mean and std must each have a value for each of the {self.channels} channels")
        return self

    @property
    def example_noun(self) -> str:
        return "images"

    @property
    def image_size(self) -> int:
        """The shorter dimension, which is the size of the square that a character is rendered in."""
        return min(self.image_shape)

    @property
    def is_color(self) -> bool:
        return self.channels == 3

    @property
    def is_photo(self) -> bool:
        return self.is_color or not self.is_handwriting

    @property
    def input_shape(self) -> Shape:
        return self.channels, *self.image_shape

    @property
    def renderer(self) -> CharacterRenderer:
        """Renders drawings and segmented characters in the style of the training images."""
        return CharacterRenderer(
            self.image_size,
            self.character_fraction,
            self.pen_fraction,
            centers_by_mass=self.is_handwriting and self.character_fraction <= MAX_FRACTION_WITH_MARGIN,
            framing=self.framing,
            is_blurred=self.blurs_drawings,
            is_inverted=self.background == "light",
        )

    def describe_input(self) -> str:
        return format_image_shape(self.image_shape, self.channels)

    def is_compatible(self, other: object) -> bool:
        return isinstance(other, ImagePreprocessor) and other.input_shape == self.input_shape

    def fit(self, training: Examples, engineered_features: Collection[str] = ()) -> Self:
        if not (self.is_color and len(training)):
            return self
        sample = training.take_sample(max(1, MAX_FITTED_VALUES // training.inputs.shape[1])).inputs
        channels = sample.reshape(len(sample), self.channels, -1).swapaxes(0, 1)
        mean = tuple(float(channel.mean()) / 255 for channel in channels)
        std = tuple(max(float(channel.std()) / 255, MIN_STD) for channel in channels)
        return self.model_copy(update={"mean": mean, "std": std})

    def transform(self, inputs: Array) -> Array:
        if inputs.shape[1] != prod(self.input_shape):
            raise InputError(
                f"its images have {inputs.shape[1]:,} pixels, but this run takes {self.describe_input()}.",
                code="input-shape-mismatch",
            )
        x = inputs.astype(np.float32, order="C")  # converting and then scaling is twice as fast as a mixed-type product
        x *= PIXEL_SCALE
        if self.mean:
            channels = x.reshape(len(x), self.channels, prod(self.image_shape))
            channels -= np.array(self.mean, np.float32)[:, None]
            channels /= np.array(self.std, np.float32)[:, None]
        return x

    def find_blank_inputs(self, inputs: Array) -> Array:
        """A uniform colour is not blank, because a class may be a colour."""
        is_blank: Array = np.ptp(inputs, axis=1) == 0
        return is_blank

    def to_image(self, row: Array) -> Array:
        """Return a view of one row of inputs, of shape (height, width) or, in colour, (height, width, 3)."""
        return convert_rows_to_images(row, self.image_shape)

    def render_image(self, image: Array) -> Array:
        """Return one row of raw inputs for a decoded `image` of any size, greyscale or RGB, with values in [0, 1].

        A blank image gives a uniform row.
        """
        if not self.is_handwriting:
            return self.resize_to_input(image)
        from nnstudio.handwriting.normalization import find_character_mask  # imports SciPy, which is slow to load

        mask = find_character_mask(convert_to_grayscale(image))
        return self.expand_character(self.renderer.create_blank() if mask is None else self.renderer.render_mask(mask))

    def render_strokes(self, strokes: Strokes) -> Array:
        return self.expand_character(self.renderer.render_strokes(strokes))

    def render_characters(self, characters: Sequence[Character]) -> Array:
        return np.array([self.expand_character(pixels) for pixels in self.renderer.render_characters(characters)])

    def expand_character(self, pixels: Array) -> Array:
        """Return one row of raw inputs for the square greyscale `pixels` of `renderer`, which are centred in it."""
        size = self.image_size
        if self.input_shape == (1, size, size):
            return pixels
        pad_widths = [((length - size) // 2, (length - size + 1) // 2) for length in self.image_shape]
        image = np.pad(pixels.reshape(size, size), pad_widths, constant_values=255 * (self.background == "light"))
        return np.tile(image.ravel(), self.channels)

    def resize_to_input(self, image: Array) -> Array:
        """Crop or pad `image`, and resize it. If greyscale, it is inverted if its background opposes `background`."""
        if self.is_color:
            cropped = crop_to_shape(Image.fromarray(to_uint8(convert_to_rgb(image))), self.image_shape)
            return convert_image_to_row(np.asarray(cropped))
        image = convert_to_grayscale(image)
        border_intensity = float(measure_border_intensity(image))
        resized = pad_to_shape(image, self.image_shape, border_intensity).ravel()
        is_opposite = {"dark": border_intensity > 0.5, "light": border_intensity < 0.5, "varied": False}
        return to_uint8(1 - resized if is_opposite[self.background] else resized)


def require_image_preprocessor(preprocessor: Preprocessor) -> ImagePreprocessor:
    """Return `preprocessor`, or raise `InputError` if it is not for images."""
    if not isinstance(preprocessor, ImagePreprocessor):
        raise InputError("This network takes rows of features, not images.", code="wrong-input-kind")
    return preprocessor
