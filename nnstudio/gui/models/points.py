"""Points in the plane or along a curve: selecting a built-in set, and adding, moving and erasing points."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from nnstudio.data.dataset import DataSource, load_dataset
from nnstudio.data.synthetic import curves, points
from nnstudio.data.synthetic.points import Point
from nnstudio.errors import InputError
from nnstudio.gui.models.data import DataModel, is_same_point_kind
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.runs import RunsModel
from nnstudio.storage.custom_points import PointsState, PointsStore, trim_history

SAVE_DELAY_MILLISECONDS = 500  # a drag changes the points at every mouse event


class PointKind(NamedTuple):
    titles: Mapping[str, str]  # of the built-in sets and the custom set, by name
    parse_dataset_name: Callable[[Path | None], str | None]
    create_dataset_path: Callable[[str], Path]
    file_name: str  # of the custom set, in the data directory


PLANE = PointKind(points.TITLES, points.parse_dataset_name, points.create_dataset_path, "own-points.json")
CURVE = PointKind(curves.TITLES, curves.parse_dataset_name, curves.create_dataset_path, "own-curve.json")


class PointsModel(QObject):
    """Each edit immediately creates a new dataset. The first edit turns a built-in set into the custom set."""

    loaded = Signal()

    def __init__(
        self,
        parent: QObject,
        data: DataModel,
        runs: RunsModel,
        notifier: Notifier,
        kind: PointKind,
        is_temporary: bool = False,
    ) -> None:
        """A model that `is_temporary` saves nothing, and every point that it adds is a training point."""
        super().__init__(parent)
        self._data, self._runs, self._notifier = data, runs, notifier
        self.kind, self._is_temporary = kind, is_temporary
        self.restores_run_points = not is_temporary  # whether selecting a run loads its points
        self.undo_stack: list[DataSource] = []
        self.custom_source: DataSource | None = None  # the latest custom points
        self._store, self._is_dirty = PointsStore(kind.file_name), False
        self._save_timer = QTimer(self, singleShot=True, interval=SAVE_DELAY_MILLISECONDS)
        self._save_timer.timeout.connect(self.save_points)
        runs.selected_changed.connect(self._restore_run_points)

    @property
    def source(self) -> DataSource | None:
        """The source of the current dataset, or None if that is not points of this kind."""
        dataset = self._data.current
        return dataset.source if dataset and self.kind.parse_dataset_name(dataset.source.path) else None

    @property
    def current_points(self) -> list[Point]:
        return self.source.list_points() if self.source else []

    def load_points(self) -> None:
        state = self._store.load_state()
        self.custom_source, self.undo_stack = state.own, state.history
        self.loaded.emit()

    def save_points(self) -> None:
        """Save any changes. A failed save is reported, and retried after the next change and on closing."""
        self._save_timer.stop()
        if self._is_dirty:
            with self._notifier.report_errors():
                state = PointsState(own=self.custom_source, history=self.undo_stack)
                self.undo_stack = list(self._store.save_state(state).history)
                self._is_dirty = False

    def select_point_set(self, name: str) -> None:
        self.push_undo_state()
        if name == points.CUSTOM_NAME and self.custom_source:
            self._data.open_source(self.custom_source)
        else:
            placed_points = () if name == points.CUSTOM_NAME else None
            self._data.open_source(DataSource(path=self.kind.create_dataset_path(name), points=placed_points))

    def set_generator_options(self, **options: object) -> None:
        """Set `noise` or `point_count` of the current built-in set, of either kind."""
        if (dataset := self._data.current) and dataset.source.is_points:
            self._load_source(dataset.source.model_copy(update=options))

    def push_undo_state(self) -> None:
        """Record the current points. Call this before a gesture, so that one undo reverts all of it."""
        self._push_custom_points()
        if self.source and (not self.undo_stack or self.undo_stack[-1] != self.source):
            self.undo_stack = trim_history([*self.undo_stack, self.source])

    def undo(self) -> None:
        self._push_custom_points()
        while self.undo_stack and self.undo_stack[-1] == self.source:  # a gesture that changed nothing
            self.undo_stack.pop()
        if self.undo_stack:
            custom_sources = [source for source in self.undo_stack if source.points is not None]
            self.custom_source = custom_sources[-1] if custom_sources else None
            self._schedule_save()
            self._load_source(self.undo_stack.pop())

    def _push_custom_points(self) -> None:
        """Push the custom points while another set is shown, because an edit would then replace them."""
        if self.custom_source and self.custom_source != self.source and self.custom_source not in self.undo_stack:
            self.undo_stack.append(self.custom_source)

    def _schedule_save(self) -> None:
        if not self._is_temporary:
            self._is_dirty = True
            self._save_timer.start()

    def add_point(self, x: float, y: float, label: int) -> None:
        self.add_points([(x, y)], label)

    def add_points(self, positions: Sequence[tuple[float, float]], label: int = 0) -> None:
        if self._is_temporary:  # they go first, as a lesson may train on only the first points
            self._set_points([*(Point(x, y, label) for x, y in positions), *self.current_points])
            return
        new_points = points.ensure_validation_points(self.current_points)
        for x, y in positions:
            new_points.append(points.create_point(new_points, x, y, label))
        self._set_points(new_points)

    def move_point(self, index: int, x: float, y: float) -> None:
        self._set_points(
            [point._replace(x=x, y=y) if i == index else point for i, point in enumerate(self.current_points)]
        )

    def erase_point(self, index: int) -> None:
        self._set_points([point for position, point in enumerate(self.current_points) if position != index])

    def clear(self) -> None:
        self.push_undo_state()
        self._set_points([])

    def _set_points(self, new_points: list[Point]) -> None:
        if len(new_points) > points.MAX_CUSTOM_POINTS:
            raise InputError(f"At most {points.MAX_CUSTOM_POINTS:,} points can be placed by hand.", code="too-large")
        if self.source:
            path = self.kind.create_dataset_path(points.CUSTOM_NAME)
            self.custom_source = DataSource(path=path, points=tuple(new_points))
            self._schedule_save()
            self._load_source(self.custom_source)

    def _load_source(self, source: DataSource) -> None:
        self._data.set_dataset(load_dataset(source))

    def _restore_run_points(self) -> None:
        """Load the points that the selected run was trained on."""
        run, source = self._runs.selected, self.source
        if not (run and source and self.restores_run_points):
            return
        if is_same_point_kind(run.source, source) and run.source != source and not run.is_active:
            self.push_undo_state()
            self._load_source(run.source)
