"""The steps from a weighted sum to z, as rows of the sum table and as lines below the kernel view."""

import numpy as np

from nnstudio.analysis.contributions import CellSum, Normalization, UnitSum, decompose_normalization
from nnstudio.analysis.trace import LayerActivations, Skip
from nnstudio.gui.panels.network.sum_table import SumRow
from nnstudio.gui.widgets.labels import format_signed


def build_adjustment_rows(layer: LayerActivations, unit_index: int, unit_sum: UnitSum) -> list[SumRow]:
    """Return the rows for the batch normalisation and the skip connection, which follow the terms of the sum."""
    rows: list[SumRow] = []
    if norm := decompose_normalization(layer, unit_index, unit_sum.total):
        rows.append(("sum s", "", norm.x))
        rows.append(("ŝ = (s − μ) / σ", _format_standardization(norm), norm.standardized))
        rows.append(("γ ŝ + β", _format_scaling(norm), norm.output))
    if layer.skip:
        rows.append((f"+ {_format_skip(layer.skip)}", "", float(layer.skip.values[unit_index])))
    return rows


def format_cell_sum(
    layer: LayerActivations, channel: int, cell: tuple[int, int], cell_sum: CellSum, other_channels: str
) -> str:
    """Return the lines that end with the z of `cell`. `other_channels` names the other input channels, if any."""
    assert cell_sum.kernel is not None
    products = float(np.sum(cell_sum.patch * cell_sum.kernel))
    lines, terms = [], [f"products {format_signed(products)}"]
    if other_channels:
        terms.append(f"{other_channels} {format_signed(cell_sum.remainder)}")
    if cell_sum.bias is not None:
        terms.append(f"bias {format_signed(cell_sum.bias)}")
    if norm := decompose_normalization(layer, channel, products + cell_sum.remainder + (cell_sum.bias or 0)):
        lines.append(f"s = {' + '.join(terms)}" + f" = {format_signed(norm.x)}" * (len(terms) > 1))
        lines.append(f"batch norm: ŝ = {_format_standardization(norm)} = {format_signed(norm.standardized)}")
        terms = [f"γ ŝ + β = {_format_scaling(norm)}"]
    if layer.skip:
        terms = [_format_scaling(norm)] if norm else terms
        terms.append(f"skip {format_signed(float(layer.skip.values[channel, *cell]))}")
    return "\n".join([*lines, f"z = {' + '.join(terms)} = {format_signed(float(layer.z[channel, *cell]))}"])


def _format_skip(skip: Skip) -> str:
    source = f"layer {skip.source_index}" if skip.source_index else "the input"
    return f"skip, projected from {source}" if skip.is_projected else f"skip from {source}"


def _format_standardization(norm: Normalization) -> str:
    return f"({format_signed(norm.x)} {_format_addend(-norm.mean)}) / {format_signed(norm.sigma)}"


def _format_scaling(norm: Normalization) -> str:
    return f"{format_signed(norm.gamma)} × {format_signed(norm.standardized)} {_format_addend(norm.beta)}"


def _format_addend(value: float) -> str:
    return f"{'−' if value < 0 else '+'} {format_signed(abs(value))}"
