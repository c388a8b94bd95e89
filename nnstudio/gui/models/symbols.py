"""The open symbol set: its classes, its drawings, and the class that is being drawn."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QObject, QSettings, Signal

from nnstudio.data.labels import normalize_class_name
from nnstudio.data.readers.stroke_files import MAX_EMBEDDED_DRAWINGS, Drawing
from nnstudio.errors import InputError
from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.notifier import Notifier
from nnstudio.nn.arrays import Array
from nnstudio.storage import symbols
from nnstudio.storage.drawing_metadata import UndoRecord
from nnstudio.storage.drawings import (
    add_drawings,
    add_empty_class,
    delete_class,
    delete_drawings,
    load_drawings,
    read_metadata,
    rename_class,
    undo_last_change,
)
from nnstudio.storage.symbols import MAX_CLASSES
from nnstudio.training.run import Run

MAX_NAME_LENGTH = 40
MIN_DRAWINGS_PER_CLASS = 3  # one each for training, validation and testing
INITIAL_CLASS_COUNT = 2


class SymbolsModel(QObject):
    changed = Signal()
    drawings_changed = Signal()  # also emitted when another set is opened
    drawing_added = Signal()
    opened = Signal()  # the user has opened a set, so the window shows it

    def __init__(self, parent: QObject, qsettings: QSettings, jobs: BackgroundJobs, notifier: Notifier) -> None:
        super().__init__(parent)
        self._qsettings, self._jobs, self._notifier = qsettings, jobs, notifier
        stored_name = str(qsettings.value("symbols/set") or f"My symbols{symbols.SUFFIX}")
        self.path = symbols.get_sets_directory() / Path(stored_name).name
        self.class_names: list[str] = []  # empty until the set has been read
        self.current_class = ""
        self.drawings: list[Drawing] = []
        self.undo_records: list[UndoRecord] = []  # deletions and merges, oldest first
        self.is_collecting = False  # True while the symbols page is visible; the canvas then adds drawings to the set

    def get_class_drawings(self, name: str) -> list[Drawing]:
        return [drawing for drawing in self.drawings if drawing.label == name]

    def is_source_of(self, run: Run) -> bool:
        return run.source.path == self.path.absolute()

    def check_trainable(self) -> None:
        counts = {name: len(self.get_class_drawings(name)) for name in self.class_names}
        if incomplete := [name for name, count in counts.items() if 0 < count < MIN_DRAWINGS_PER_CLASS]:
            raise InputError(
                f"Draw “{incomplete[0]}” at least {MIN_DRAWINGS_PER_CLASS} times: "
                "each class needs training, validation and test examples.",
                code="too-few-examples",
            )
        if sum(map(bool, counts.values())) < 2:
            raise InputError("Draw at least two classes: a classifier needs more than one.", code="single-class")

    def select_set(self, path: Path) -> None:
        self._load_set(path)
        self._qsettings.setValue("symbols/set", path.name)

    def open_current_set(self) -> None:
        with self._notifier.report_errors():
            self.reload_set()
            self.opened.emit()

    def reload_set(self) -> None:
        self._load_set(self.path)

    def create_set(self) -> None:
        self.select_set(symbols.create_set_file())

    def delete_set(self) -> None:
        """Move the open set to the trash directory, and open another."""
        symbols.move_set(self.path, symbols.get_trash_directory())
        self.select_set(next(iter(symbols.list_stored_sets()), None) or symbols.create_set_file())

    def restore_set(self, deleted_path: Path) -> None:
        self.select_set(symbols.move_set(deleted_path, symbols.get_sets_directory()))

    def open_files(self, paths: Sequence[Path]) -> None:
        def show_set(path: Path) -> None:
            self.select_set(path)
            self.opened.emit()

        if (
            len(paths) == 1
            and paths[0].absolute().parent == symbols.get_sets_directory().absolute()
            and load_drawings(paths[0])
        ):
            show_set(paths[0])
        else:
            self._jobs.start("symbols", lambda _: symbols.merge_sets(paths), show_set)

    def select_class(self, name: str) -> None:
        self.current_class = name
        self.changed.emit()

    def add_class(self) -> None:
        if len(self.class_names) >= MAX_CLASSES:
            raise InputError(f"A set holds at most {MAX_CLASSES} classes.", code="too-many-classes")
        self.current_class = add_empty_class(self.path)
        self.reload_set()

    def is_merge(self, old_name: str, text: str) -> bool:
        """Return whether renaming `old_name` to `text` would merge it into another class."""
        new_name = normalize_class_name(text)
        return new_name != old_name and new_name in read_metadata(self.path).class_names

    def rename_class(self, old_name: str, text: str) -> None:
        """Rename a class. If another class has the new name, merge the two."""
        new_name = normalize_class_name(text)
        if new_name and new_name != old_name:
            rename_class(old_name, new_name, self.path)
            self.current_class = new_name if self.current_class == old_name else self.current_class
        self.reload_set()

    def remove_class(self, name: str) -> None:
        delete_class(name, self.path)
        self.reload_set()

    def add_drawing(self, strokes: tuple[Array, ...], name: str) -> None:
        if len(self.drawings) >= MAX_EMBEDDED_DRAWINGS:
            raise InputError(f"A set holds at most {MAX_EMBEDDED_DRAWINGS:,} drawings.", code="too-large")
        add_drawings([Drawing(name, strokes)], self.path)
        self.drawing_added.emit()
        self.reload_set()

    def remove_drawings(self, drawings: list[Drawing]) -> None:
        if drawings:
            delete_drawings(drawings, self.path)
            self.reload_set()

    def undo_delete(self) -> None:
        undo_last_change(self.path)
        self.reload_set()

    def _load_set(self, path: Path) -> None:
        """Load the set at `path`. An empty set gets its initial classes, which also creates its file."""
        if not read_metadata(path).class_names:
            for _ in range(INITIAL_CLASS_COUNT):
                add_empty_class(path)
        drawings, metadata = load_drawings(path), read_metadata(path)
        has_changed = (path, drawings) != (self.path, self.drawings)
        self.path, self.drawings = path, drawings
        self.class_names, self.undo_records = metadata.class_names, metadata.undo_records
        if has_changed:
            self.drawings_changed.emit()
        self.select_class(self.current_class if self.current_class in self.class_names else self.class_names[0])
