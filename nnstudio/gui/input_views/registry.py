"""The input views. A new kind of input is a subclass of `InputView` and an entry here."""

from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.gui.input_views.base import InputView
from nnstudio.gui.input_views.colored_digit import ColoredDigitInputView
from nnstudio.gui.input_views.curve.view import CurveInputView
from nnstudio.gui.input_views.image import ImageInputView
from nnstudio.gui.input_views.photo import PhotoInputView
from nnstudio.gui.input_views.points.view import PointsInputView
from nnstudio.gui.input_views.table import TableInputView
from nnstudio.gui.input_views.text.view import TextInputView
from nnstudio.gui.models.input_model import is_suitable

# The first view that supports a preprocessor is used, so a special case goes before the general one.
VIEW_TYPES: list[type[InputView]] = [
    ImageInputView,
    ColoredDigitInputView,
    PhotoInputView,
    PointsInputView,
    CurveInputView,
    TableInputView,
    TextInputView,
]


def get_view_type(preprocessor: Preprocessor, is_regression: bool = False) -> type[InputView]:
    return next(view_type for view_type in VIEW_TYPES if is_suitable(view_type, preprocessor, is_regression))
