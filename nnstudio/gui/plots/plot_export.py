"""Export a plot as PNG or SVG, in the light theme and at a fixed size."""

import re

from PySide6.QtCore import QBuffer, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QImage, QPaintDevice, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication

from nnstudio.gui.plots.plot import Plot

EXPORT_SIZE = QSize(640, 460)
LEGEND_ROWS = 12
PNG_SCALE = 3
INVALID_XML_CHARACTERS = rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]"  # Qt does not escape these in a run's name


def render_plot_image(plot: Plot) -> QImage:
    image = QImage(EXPORT_SIZE * PNG_SCALE, QImage.Format.Format_RGB32)
    _paint_plot(plot, image, PNG_SCALE)
    return image


def encode_png(image: QImage) -> bytes:
    """Return `image` as PNG. This may be called from any thread."""
    image.save(buffer := QBuffer(), "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def render_plot_svg(plot: Plot) -> bytes:
    svg = QSvgGenerator()
    svg.setOutputDevice(buffer := QBuffer())
    svg.setSize(EXPORT_SIZE)
    svg.setViewBox(QRect(0, 0, EXPORT_SIZE.width(), EXPORT_SIZE.height()))
    svg.setResolution(plot.logicalDpiX())
    svg.setTitle(plot.chart.title)
    _paint_plot(plot, svg, 1)
    return re.sub(INVALID_XML_CHARACTERS, b"", bytes(buffer.data().data()))


def _paint_plot(plot: Plot, device: QPaintDevice, scale: int) -> None:
    copy = Plot(LEGEND_ROWS, is_for_export=True)
    copy.pen_scale = scale
    copy.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    copy.resize(EXPORT_SIZE)
    copy.show()
    copy.copy_view_from(plot)
    QApplication.sendPostedEvents()  # processes the pending layout requests
    copy.scene().prepareForPaint()
    with QPainter(device) as painter:
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)
        target = QRectF(0, 0, EXPORT_SIZE.width() * scale, EXPORT_SIZE.height() * scale)
        painter.fillRect(target, "white")
        copy.scene().render(painter, target, copy.sceneRect())
    copy.hide()
    copy.deleteLater()
