"""Colours for the weights that a unit or a kernel applies to the channels of an image."""

import numpy as np

from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.images import map_to_colors
from nnstudio.nn.arrays import Array


def pack_rgb(pixels: Array) -> Array:
    """Return uint32 ARGB colours (..., height, width) for `pixels` (..., 3, height, width), from 0 to 255."""
    red, green, blue = np.moveaxis(np.nan_to_num(pixels).clip(0, 255).astype(np.uint32), -3, 0)
    colors: Array = 0xFF000000 | red << 16 | green << 8 | blue
    return colors


def map_weights_to_colors(weights: Array, is_color: bool) -> Array:
    """Return colours (count, rows, width) for `weights` (count, channels, height, width), each scaled by its largest.

    With `is_color`, the channels are red, green and blue, and 0 is mid-grey. Otherwise they are stacked vertically.
    """
    with np.errstate(all="ignore"):
        scaled = weights / np.maximum(np.abs(weights).max(axis=(1, 2, 3), keepdims=True), 1e-30)
    if is_color:
        return pack_rgb(128 + 127 * scaled)
    return map_to_colors(scaled.reshape(len(scaled), -1, scaled.shape[-1]), theme.get_current().series[0], 0.8)
