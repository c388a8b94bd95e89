"""Sample images for the settings that augment the data or add synthetic examples."""

from collections.abc import Callable

import numpy as np
from PySide6.QtWidgets import QWidget

from nnstudio.data.augmentation import distort_images, flip_images, shift_images
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.synthetic.non_digits import generate_reference_non_digits
from nnstudio.data.synthetic.pen_styles import generate_pen_style_digits
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.panels.settings.schedule_preview import SchedulePreview
from nnstudio.gui.widgets.images import ImageView, render_colors, render_pixels
from nnstudio.gui.widgets.labels import MUTED, Label
from nnstudio.gui.widgets.layout import create_column
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.gui.widgets.weight_colors import pack_rgb
from nnstudio.nn.arrays import Array, Shape

COLUMN_COUNT = 10
SYNTHETIC_IMAGE_SHAPE = (28, 28)


class _Preview(LazyPanel):
    """Two rows of images, and a caption."""

    def __init__(self, settings: SettingsModel, data: DataModel, name: str) -> None:
        super().__init__()
        self._settings, self._data = settings, data
        self.view, self.caption = ImageView(name), Label(role=MUTED, scale=0.85)
        self.view.setFixedHeight(52)
        create_column(self.view, self.caption, parent=self, spacing=2)
        settings.changed.connect(self.schedule_refresh)

    def _show_images(self, pixels: Array, image_shape: Shape) -> None:
        """Show `pixels`, of shape (2 * COLUMN_COUNT, channels * height * width), row by row."""
        height, width = image_shape
        images = pixels.reshape(2, COLUMN_COUNT, -1, height, width)
        grid = images.transpose(2, 0, 3, 1, 4).reshape(-1, 2 * height, COLUMN_COUNT * width)
        self.view.set_image(render_colors(pack_rgb(grid)) if len(grid) == 3 else render_pixels(grid[0]))


class _AugmentationPreview(_Preview):
    def _show_augmentation(self, augment: Callable[[Array, Shape, np.random.Generator], Array], caption: str) -> None:
        dataset = self._data.current
        if dataset is None or not isinstance(dataset.preprocessor, ImagePreprocessor):
            return
        originals = dataset.train_validation.inputs[np.arange(COLUMN_COUNT) % len(dataset.train_validation)]
        shape = dataset.preprocessor.image_shape
        self._show_images(np.vstack([originals, augment(originals, shape, np.random.default_rng(0))]), shape)
        self.caption.setText(caption)


class DistortionPreview(_AugmentationPreview):
    def __init__(self, settings: SettingsModel, data: DataModel) -> None:
        super().__init__(settings, data, "Augmented images")

    def refresh(self) -> None:
        strength = self._settings.values.distortion
        self._show_augmentation(
            lambda pixels, shape, rng: distort_images(pixels, shape, strength or 1, rng),
            "Before and after." if strength else "Off. At 1 it would do this.",
        )


class FlipAndShiftPreview(_AugmentationPreview):
    def __init__(self, settings: SettingsModel, data: DataModel) -> None:
        super().__init__(settings, data, "Flipped and shifted images")

    def refresh(self) -> None:
        flips, shift = self._settings.values.random_flip, self._settings.values.random_shift
        caption = "Before and after."
        if not (flips or shift):
            flips, shift, caption = True, 0.1, "Off. Flips and shifts of 0.1 would do this."

        def augment_images(pixels: Array, shape: Shape, rng: np.random.Generator) -> Array:
            pixels = flip_images(pixels, shape, rng) if flips else pixels
            return shift_images(pixels, shape, shift, rng) if shift else pixels

        self._show_augmentation(augment_images, caption)


class _ExtraExamplesPreview(_Preview):
    def _show_extra_examples(self, pixels: Array, count: int) -> None:
        self._show_images(pixels, SYNTHETIC_IMAGE_SHAPE)
        self.caption.setText(f"Adds {count:,} images like these." if count else "Off. It would add images like these.")


class PenStylePreview(_ExtraExamplesPreview):
    def __init__(self, settings: SettingsModel, data: DataModel) -> None:
        super().__init__(settings, data, "Pen-style images")

    def build_widgets(self) -> None:
        batches = generate_pen_style_digits(2 * COLUMN_COUNT, np.random.default_rng(3))
        pixels = np.vstack([examples.inputs for examples in batches])
        self._pixels = np.vstack([pixels[::2], pixels[1::2]])

    def refresh(self) -> None:
        run = self._settings.next_run
        self._show_extra_examples(self._pixels, run.split_sizes.pen_styles if run else 0)


class OutOfDistributionPreview(_ExtraExamplesPreview):
    def __init__(self, settings: SettingsModel, data: DataModel) -> None:
        super().__init__(settings, data, "Scribbles")

    def build_widgets(self) -> None:
        self._pixels = generate_reference_non_digits(2 * COLUMN_COUNT)

    def refresh(self) -> None:
        run = self._settings.next_run
        self._show_extra_examples(self._pixels, run.split_sizes.scribbles if run else 0)


PREVIEWS: dict[str, Callable[[SettingsModel, DataModel], QWidget]] = {  # by the setting that each follows
    "warmup": lambda settings, _: SchedulePreview(settings),
    "distortion": DistortionPreview,
    "random_shift": FlipAndShiftPreview,
    "pen_styles": PenStylePreview,
    "scribbles": OutOfDistributionPreview,
}
