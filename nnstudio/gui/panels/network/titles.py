"""The texts above and below the columns of the network diagram, and the choice of those that fit."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from nnstudio.analysis.trace import LayerActivations
from nnstudio.formatting import format_count
from nnstudio.gui.panels.network.geometry import LayerColumn

LABEL_SPACING = 3  # the minimum number of pixels between adjacent labels


class Title(NamedTuple):
    text: str
    short_text: str
    subtitle: str


def format_title(
    column: LayerColumn, layers: Sequence[LayerActivations], output_name: str, is_single_neuron: bool
) -> Title:
    """`output_name` is the name of the output function."""
    first, *others = (layers[index] for index in column.layer_indices)
    if column.style == "folded":
        block_count = sum(layer.skip is not None for layer in (first, *others))
        return Title("", "", format_count(block_count, "block") if block_count else "")
    if column.style == "image":
        return Title("", "", f"{first.a.shape[1]}×{first.a.shape[2]} pixels")
    if column.layer_index == 0:
        return Title("Input", "In", format_count(len(first.a), "feature"))
    if column.layer_index == len(layers) - 1:
        if is_single_neuron:
            return Title("Neuron", "Neuron", output_name)
        return Title(output_name.capitalize(), "Out", format_count(len(first.a), "output"))
    view = first.view
    name = "Conv" if view.kernels is not None else "Dense" if view.has_weights else view.label
    name = name[:1].upper() + name[1:]
    text = " + ".join([name, *["BN"] * bool(first.batch_norm), *(layer.view.label for layer in others)])
    return Title(text, name, format_count(len(first.a), "map" if first.has_feature_maps else "unit"))


def fit_labels(
    variants: Sequence[Sequence[str]], centers: Sequence[float], measure_width: Callable[[str], float], width: float
) -> list[tuple[str, float]]:
    """Return each label's text and its centre within `width`, from the first of `variants` that has no overlap.

    Each variant has a text for each of `centers`. If all overlap, the last is used, with "" for the overlapping texts.
    """
    for texts in variants:
        labels, occupied_right = [], -float(LABEL_SPACING)
        for text, center in zip(texts, centers, strict=True):
            half_width = measure_width(text) / 2
            x = min(max(center, half_width), width - half_width)
            is_shown = bool(text) and x - half_width >= occupied_right + LABEL_SPACING
            labels.append((text if is_shown else "", x))
            occupied_right = x + half_width if is_shown else occupied_right
        if [text for text, _ in labels] == list(texts):
            break
    return labels
