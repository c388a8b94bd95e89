import numpy as np
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath

from nnstudio.gui.widgets.thick_lines import paint_thick_path


@pytest.mark.parametrize(("width", "pixel_ratio"), [(2, 1), (4, 1), (4, 2)])
@pytest.mark.parametrize("angle", [0, 0.4, 0.8, 1.57])
def test_a_thick_line_covers_its_width_in_every_direction(qapp, width, pixel_ratio, angle):
    image = QImage(120 * pixel_ratio, 120 * pixel_ratio, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(pixel_ratio)
    image.fill("black")
    path = QPainterPath(QPointF(10, 10))
    path.lineTo(10 + 100 * np.cos(angle), 10 + 100 * np.sin(angle))
    with QPainter(image) as painter:
        paint_thick_path(painter, path, QColor("white"), width)
    area = np.array(image.constBits())[::4].sum() / 255 / pixel_ratio**2
    assert area / 100 == pytest.approx(width, abs=0.75)
