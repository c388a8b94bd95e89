import numpy as np
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication


def test_pen_widths_follow_the_device_pixel_ratio(user, monkeypatch):
    user.train_small_run(epochs=1)
    plot = user.window.curves.plots["accuracy"]

    def get_pen_widths():
        return np.array([curve.opts["pen"].widthF() for _, curve, _ in plot._line_items])

    widths, pixel_ratio = get_pen_widths(), plot.devicePixelRatioF()
    monkeypatch.setattr(plot, "devicePixelRatioF", lambda: 2 * pixel_ratio)
    QApplication.sendEvent(plot, QEvent(QEvent.Type.DevicePixelRatioChange))
    assert len(widths) and (get_pen_widths() == 2 * widths).all()
