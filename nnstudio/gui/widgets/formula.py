"""Typeset formulas, with italic variables, subscripts, superscripts and fractions.

In the source text, a_{label} is a subscript, a^{2} a superscript, and {1/2} a fraction.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import ceil

from PySide6.QtCore import QLineF, QPointF, QSize
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from nnstudio.gui.widgets import theme
from nnstudio.lessons.formula_text import to_plain_text

FONT_FAMILIES = ["STIX Two Text", "Cambria", "Times New Roman", "Liberation Serif", "Noto Serif", "DejaVu Serif"]
TOKEN_PATTERN = re.compile(r"(?P<script>[_^])\{(?P<small>.*?)\}|\{(?P<over>.*?)/(?P<under>.*?)\}|[A-Za-z]+|.")
DEFAULT_SCALE, MIN_SCALE = 1.2, 0.7
SCRIPT_SCALE, FRACTION_SCALE = 0.68, 0.8  # relative to the surrounding text
EQUATION_SPACING = 1.2  # between equations on one line, in multiples of the ascent


@dataclass
class Box:
    """Glyphs and fraction bars, positioned relative to the left end of the baseline."""

    width: float = 0
    ascent: float = 0
    descent: float = 0
    glyphs: list[tuple[QPointF, QFont, str]] = field(default_factory=list)
    rules: list[QLineF] = field(default_factory=list)

    def add_box(self, other: Box, x: float, y: float) -> None:
        offset = QPointF(x, y)
        self.glyphs += [(position + offset, font, text) for position, font, text in other.glyphs]
        self.rules += [rule.translated(offset) for rule in other.rules]
        self.width = max(self.width, x + other.width)
        self.ascent, self.descent = max(self.ascent, other.ascent - y), max(self.descent, other.descent + y)


def typeset_formula(text: str, scale: float) -> Box:
    """Return a cached box, which the caller must not modify. A layout tries the same terms at many widths."""
    return _typeset_formula(text, scale, theme.create_font().key())


@lru_cache(maxsize=512)
def _typeset_formula(text: str, scale: float, font_key: str) -> Box:
    """`font_key` identifies the application's font, and serves only as a part of the cache key."""
    box, em = Box(), QFontMetricsF(_create_font(scale)).capHeight() / 0.68
    for token in TOKEN_PATTERN.finditer(text):
        if token["script"]:
            offset = em * (0.22 if token["script"] == "_" else -0.4)
            box.add_box(typeset_formula(token["small"], scale * SCRIPT_SCALE), box.width, offset)
        elif token["over"]:
            numerator = typeset_formula(token["over"], scale * FRACTION_SCALE)
            denominator = typeset_formula(token["under"], scale * FRACTION_SCALE)
            left, width, bar_y = box.width, max(numerator.width, denominator.width) + 0.2 * em, -0.28 * em
            box.add_box(numerator, left + (width - numerator.width) / 2, bar_y - numerator.descent - 1)
            box.add_box(denominator, left + (width - denominator.width) / 2, bar_y + denominator.ascent)
            box.rules.append(QLineF(left, bar_y, left + width, bar_y))
            box.width = left + width
        else:
            font = _create_font(scale, italic=len(token[0]) == 1 and token[0].isalpha() and token[0] != "Σ")
            width = QFontMetricsF(font).horizontalAdvance(token[0])
            box.add_box(Box(width, 0.85 * em, 0.25 * em, [(QPointF(), font, token[0])]), box.width, 0)
    return box


def split_terms(equation: str) -> list[str]:
    """Split `equation` at its permitted line breaks: before each + or − that is outside all brackets."""
    terms, depth = [""], 0
    for index, character in enumerate(equation):
        if depth == 0 and equation[index : index + 3] in (" + ", " − "):
            terms.append("")
        depth += (character in "([{") - (character in ")]}")
        if character == "‖":
            depth += 1 if equation[:index].count("‖") % 2 == 0 else -1
        terms[-1] += character
    return terms


def layout_equations(equations: Sequence[str], width: float) -> list[Box]:
    """Return a box for each line. An equation wraps only if it must; the font shrinks if a term exceeds `width`."""
    terms = [term for equation in equations for term in split_terms(equation)]
    scale = DEFAULT_SCALE
    while scale > MIN_SCALE and any(typeset_formula(term, scale).width > width for term in terms):
        scale -= 0.05
    lines: list[Box] = []
    for equation in equations:
        equation_box = typeset_formula(equation, scale)
        spacing = EQUATION_SPACING * equation_box.ascent
        if lines and lines[-1].width + spacing + equation_box.width <= width:
            lines[-1].add_box(equation_box, lines[-1].width + spacing, 0)
            continue
        lines.append(Box())
        for term in split_terms(equation):
            box = typeset_formula(term, scale)
            if lines[-1].width and lines[-1].width + box.width > width:
                lines.append(Box())
            lines[-1].add_box(box, lines[-1].width, 0)
    return lines


class FormulaView(QWidget):
    LEADING = 4

    def __init__(self) -> None:
        super().__init__()
        self.equations: Sequence[str] = ()
        self._line_cache: dict[tuple[int, str], list[Box]] = {}  # by (width, font key); the latest four
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def show_equations(self, equations: Sequence[str]) -> None:
        if equations != self.equations:
            self.equations, self._line_cache = equations, {}
            self.setAccessibleName("; ".join(map(to_plain_text, equations)))
            self.updateGeometry()
            self.update()

    def get_lines(self, width: int) -> list[Box]:
        key = width, theme.create_font().key()
        if key not in self._line_cache:
            recent_layouts = dict(list(self._line_cache.items())[:3])
            self._line_cache = {key: layout_equations(self.equations, width), **recent_layouts}
        return self._line_cache[key]

    def heightForWidth(self, width: int) -> int:
        return ceil(sum(line.ascent + line.descent + self.LEADING for line in self.get_lines(width)))

    def sizeHint(self) -> QSize:
        return QSize(100, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setPen(QPen(QColor(theme.get_current().text), 1))
            for line in self.get_lines(self.width()):
                painter.translate(0, round(line.ascent + self.LEADING / 2))
                for position, font, text in line.glyphs:
                    painter.setFont(font)
                    painter.drawText(position, text)
                for rule in line.rules:
                    painter.drawLine(rule)
                painter.translate(0, round(line.descent + self.LEADING / 2))


def _create_font(scale: float, italic: bool = False) -> QFont:
    font = theme.create_font(scale)
    font.setFamilies(FONT_FAMILIES)
    font.setStyleHint(QFont.StyleHint.Serif)
    font.setItalic(italic)
    return font
