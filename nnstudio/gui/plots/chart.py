"""The contents of a plot, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import Qt

from nnstudio.formatting import format_number
from nnstudio.nn.arrays import Array

SOLID, DASHED, DOTTED = Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine, Qt.PenStyle.DotLine
DASH_DOTTED = Qt.PenStyle.DashDotLine


@dataclass(frozen=True)
class LegendKey:
    label: str
    color_index: int | None  # selects the series colour and the marker shape; None is grey, with no marker
    style: Qt.PenStyle = SOLID


@dataclass(frozen=True, eq=False)
class Line:
    key: LegendKey
    x: Array
    y: Array
    band: Array | None = None  # (2, point_count): the lower and upper edge of a shaded region
    is_reference: bool = False  # such as a published result; drawn with a thin pen
    end_label: str = ""  # if set, the last point gets a marker, and this label where there is room
    is_faded: bool = False  # drawn thin and pale
    is_noisy: bool = False  # drawn thin, so that neighbouring points stay distinct

    def has_same_content(self, other: Line) -> bool:
        # The values of `band` are not compared, because they never change without `y`.
        is_same_style = (self.key, self.is_faded, self.band is None) == (other.key, other.is_faded, other.band is None)
        return is_same_style and (self.x.tobytes(), self.y.tobytes()) == (other.x.tobytes(), other.y.tobytes())


@dataclass(frozen=True)
class Annotation:
    """A labelled vertical line (only `x` is set), horizontal line (only `y`) or point (both)."""

    text: str
    x: float | None = None
    y: float | None = None
    color_index: int | None = None
    has_line: bool = True  # if False, a horizontal annotation draws only its text


@dataclass(frozen=True, eq=False)
class Chart:
    title: str = ""
    lines: Sequence[Line] = ()
    legend: Sequence[LegendKey] = ()
    annotations: Sequence[Annotation] = ()
    x_max: float = 1
    x_label: str = "Epoch"
    is_fraction: bool = False  # y lies in [0, 1], and is displayed as a percentage
    fit_from: float = 0  # points before this x, where curves are steep, are ignored when fitting the y range
    required_values: tuple[float, ...] = ()  # always within the y range
    ceiling: float = np.inf  # the y range stops here, so that a diverged line does not flatten the others
    note: str = ""  # printed below an exported plot
    subtitle: str = ""  # follows the title, if it fits

    def format_value(self, value: float) -> str:
        return f"{value:.2%}" if self.is_fraction else format_number(value)

    def collect_visible_values(self) -> Array:
        """Return the values that the y range must include."""
        arrays = [np.array(self.required_values, float)]
        for line in self.lines:
            # Lines that are not solid are secondary, so more of their start is ignored.
            start = self.fit_from if line.key.style == SOLID else min(1, 4 * self.fit_from)
            mask = line.x >= min(start, line.x[-1])
            arrays += [line.y[mask], *(line.band[:, mask] if line.band is not None else ())]
        return np.concatenate(arrays).clip(max=self.ceiling)
