"""Tells photos from images that a pen can draw, since the window shows and edits the two differently."""

from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.data.preprocessing.image import ImagePreprocessor


def has_photo_inputs(preprocessor: Preprocessor) -> bool:
    """Return whether the inputs are colour images, or grey ones that are not a shape on a plain background."""
    if not isinstance(preprocessor, ImagePreprocessor):
        return False
    return preprocessor.is_color or (preprocessor.is_photo and preprocessor.background == "varied")
