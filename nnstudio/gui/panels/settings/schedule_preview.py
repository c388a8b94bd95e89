"""A small plot of the learning rate over a run, with its warm-up and its decay."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.nn.schedules import create_schedule

POINT_COUNT = 200


class SchedulePreview(QWidget):
    def __init__(self, settings: SettingsModel) -> None:
        super().__init__()
        self._settings = settings
        describe_widget(self, "The learning rate over the run", object_name="schedule_preview")
        self.setFixedHeight(56)
        settings.changed.connect(self.update)

    def compute_factors(self) -> list[float]:
        """Return the factor of the learning rate at `POINT_COUNT` evenly spaced steps."""
        values, run = self._settings.values, self._settings.next_run
        schedule = create_schedule(values.schedule, values.warmup, run.total_step_count if run else POINT_COUNT)
        return [schedule(index / (POINT_COUNT - 1)) for index in range(POINT_COUNT)]

    def paintEvent(self, event: QPaintEvent) -> None:
        palette = theme.get_current()
        with QPainter(self) as painter:
            painter.setFont(theme.create_font(0.85))
            painter.setPen(QColor(palette.muted))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignBottom, "The rate, from first step to last.")
            area = self.rect().toRectF().adjusted(1, 4, -1, -painter.fontMetrics().height() - 2)
            painter.setPen(QColor(palette.outline))
            painter.drawLine(area.bottomLeft(), area.bottomRight())
            points = [
                QPointF(area.left() + area.width() * index / (POINT_COUNT - 1), area.bottom() - area.height() * factor)
                for index, factor in enumerate(self.compute_factors())
            ]
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(palette.link), 1.6))
            painter.drawPolyline(QPolygonF(points))
