"""A table of one unit's sum: its largest terms, its bias, z and a."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from nnstudio.analysis.contributions import UnitSum
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.labels import format_signed

COLOR_NAMES = ("red", "green", "blue")  # of an image's channels
FONT_SCALE = 0.88
TOTAL_ROW_COUNT = 2  # z and a, which are shown below a separator

SumRow = tuple[str, str, float]  # the name, the calculation and the value


def build_term_rows(unit_sum: UnitSum, names: Sequence[str], is_color: bool = False) -> list[SumRow]:
    """Return the rows above z. If `names` is empty, the sources are named by their positions."""
    shape = unit_sum.weights.shape
    rows = [
        (
            names[source] if names else _format_source_name(source, shape, is_color),
            f"{format_signed(weight)} × {format_signed(activation)}",
            weight * activation,
        )
        for source, weight, activation in unit_sum.largest_terms
    ]
    if other_count := unit_sum.weights.size - len(rows):
        rows.append((f"the other {other_count:,}", "", unit_sum.remainder))
    return rows if unit_sum.bias is None else [*rows, ("bias", "", unit_sum.bias)]


def _format_source_name(source: int, shape: tuple[int, ...], is_color: bool) -> str:
    if len(shape) == 1:
        return f"unit {source + 1}"
    channel, offset = divmod(source, shape[1] * shape[2])
    row, column = divmod(offset, shape[2])
    if is_color:
        return f"{COLOR_NAMES[channel]} {row + 1}, {column + 1}"
    return f"pixel {row + 1}, {column + 1}" if shape[0] == 1 else f"map {channel + 1}: {row + 1}, {column + 1}"


class SumTable(QWidget):
    def __init__(self) -> None:
        super().__init__()
        describe_widget(self, "The sum", object_name="sums")
        self.rows: Sequence[SumRow] = ()

    def show_rows(self, rows: Sequence[SumRow]) -> None:
        if len(rows) != len(self.rows):
            self.updateGeometry()
        self.rows = rows
        self.setAccessibleDescription(
            "; ".join(f"{name} {calculation} {format_signed(value)}" for name, calculation, value in rows)
        )
        self.update()

    def minimumSizeHint(self) -> QSize:
        return QSize(100, round(len(self.rows) * self._line_height + 6))

    def sizeHint(self) -> QSize:
        return self.minimumSizeHint()

    @property
    def _line_height(self) -> float:
        return 1.02 * QFontMetricsF(theme.create_font(FONT_SCALE)).height()

    def paintEvent(self, event: QPaintEvent) -> None:
        palette, line_height = theme.get_current(), self._line_height
        left, right = (
            alignment | Qt.AlignmentFlag.AlignVCenter
            for alignment in (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight)
        )
        with QPainter(self) as painter:
            result_width = QFontMetricsF(theme.create_font(FONT_SCALE, bold=True)).horizontalAdvance("−000.00")
            for index, (name, calculation, value) in enumerate(self.rows):
                is_total = index >= len(self.rows) - TOTAL_ROW_COUNT
                rect = QRectF(0, index * line_height + 5 * is_total, self.width(), line_height)
                painter.setFont(theme.create_font(FONT_SCALE, bold=is_total))
                painter.setPen(QColor(palette.text if is_total else palette.muted))
                metrics = painter.fontMetrics()
                calculation_width = metrics.horizontalAdvance(calculation and f"{calculation} = ")
                name_width = self.width() - result_width - calculation_width
                painter.drawText(rect, left, metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, int(name_width)))
                painter.setPen(QColor(palette.text))
                painter.drawText(rect.adjusted(0, 0, -result_width, 0), right, calculation and f"{calculation} =")
                is_neutral = is_total or not round(value, 2)
                painter.setPen(QColor(palette.text) if is_neutral else palette.get_sign_color(value))
                painter.drawText(rect, right, format_signed(value))
            painter.setPen(QColor(palette.outline))
            separator_y = round((len(self.rows) - TOTAL_ROW_COUNT) * line_height + 2)
            painter.drawLine(0, separator_y, self.width(), separator_y)
