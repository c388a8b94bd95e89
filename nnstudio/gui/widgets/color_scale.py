"""A sequential colour scale for amounts. Its lightness rises with the value, so it also reads without colour vision."""

import numpy as np
from PySide6.QtGui import QColor, QImage

from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.images import render_colors
from nnstudio.nn.arrays import Array

ANCHOR_COLORS = np.array([(84, 44, 140), (52, 104, 168), (30, 156, 146), (120, 198, 84), (240, 214, 48)])  # RGB


def map_to_rgb(fractions: Array) -> Array:
    """Return uint8 RGB of shape (…, 3) for `fractions` of the scale, which are clipped to [0, 1]."""
    stops = np.linspace(0, 1, len(ANCHOR_COLORS))
    channels = [np.interp(np.nan_to_num(fractions), stops, channel) for channel in ANCHOR_COLORS.T]
    return np.stack(channels, axis=-1).round().astype(np.uint8)


def get_scale_color(fraction: float) -> QColor:
    return QColor(*map_to_rgb(np.array(fraction)).tolist())


def render_scale_image(fractions: Array) -> QImage:
    """Render (height, width) `fractions` of the scale. NaN takes the card's colour."""
    red, green, blue = np.moveaxis(map_to_rgb(fractions).astype(np.uint32), -1, 0)
    colors = 0xFF000000 | red << 16 | green << 8 | blue
    return render_colors(np.where(np.isnan(fractions), np.uint32(QColor(theme.get_current().card).rgb()), colors))
