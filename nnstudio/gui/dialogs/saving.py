"""Saving and copying runs, plots and tables, to a file or to the clipboard."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from uuid import uuid4

from PySide6.QtWidgets import QApplication, QMenu, QWidget

from nnstudio.export.formats import EXPORT_FORMATS, export_run
from nnstudio.export.reproduction import format_train_command
from nnstudio.export.tables import format_csv
from nnstudio.gui.dialogs.files import ask_to_save
from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.plots import plot_export
from nnstudio.gui.plots.plot import Plot
from nnstudio.gui.widgets.controls import create_action
from nnstudio.parallel.worker_process import call_in_process
from nnstudio.storage import run_file
from nnstudio.storage.files import write_atomically
from nnstudio.training.run import Run

PLOT_FORMATS = {".png": "PNG image", ".svg": "SVG drawing"}
PLOT_TITLES = {"cost": "loss", "batch": "loss per batch", "speed": "gradient norm", "stuck": "saturation"}  # by key


class Saver:
    def __init__(self, window: QWidget, jobs: BackgroundJobs, notifier: Notifier) -> None:
        self._window, self._jobs, self._notifier = window, jobs, notifier

    def write_file(self, path: Path, write: Callable[[Path], object], on_saved: Callable[[], object] = tuple) -> None:
        """Call `write(path)` on a background thread. Once it has succeeded, notify the user and call `on_saved`."""

        def on_written(_: object) -> None:
            self._notifier.show_message(f"Saved {path}")
            on_saved()

        self._jobs.start(f"write {uuid4()}", lambda _: write(path), on_written, self._notifier.show_error)

    def save_run(self, run: Run, name: str, on_saved: Callable[[], object] = tuple) -> None:
        def save_to_path(path: Path) -> None:
            self.write_file(path, lambda path: run_file.save_run(run, path), on_saved)

        ask_to_save(self._window, "Save the run", name, {run_file.SUFFIX: "NN Studio run"}, save_to_path)

    def export_run(self, run: Run, name: str, suffix: str) -> None:
        descriptions = {suffix: EXPORT_FORMATS[suffix].description}
        ask_to_save(self._window, "Export the run", name, descriptions, lambda path: self.export_to_path(run, path))

    def export_to_path(self, run: Run, path: Path) -> None:
        if path.suffix.lower() == ".onnx":  # importing onnx holds the interpreter lock for most of a second
            self.write_file(path, lambda path: call_in_process(export_run, run, path))
        else:
            self.write_file(path, lambda path: export_run(run, path))

    def copy_command(self, run: Run) -> None:
        with self._notifier.report_errors():
            QApplication.clipboard().setText(command := format_train_command(run))
            self._notifier.show_message(f"Copied: {command}")

    def save_table(self, rows: Sequence[Sequence[str]]) -> None:
        content = format_csv(rows).encode("utf-8-sig")  # without the byte-order mark, Excel misreads ± and λ

        def save_to_path(path: Path) -> None:
            self.write_file(path, lambda path: write_atomically(path, content))

        ask_to_save(self._window, "Save the table", "runs", {".csv": "Table"}, save_to_path)

    def copy_table(self, rows: Sequence[Sequence[str]]) -> None:
        QApplication.clipboard().setText(format_csv(rows, "\t"))
        self._notifier.show_message("Copied the table. Paste it into a spreadsheet or a report.")

    def create_plot_menu(self, parent: QWidget, plots: Mapping[str, Plot]) -> QMenu:
        """Return a menu with copy and save actions for `plots`. Each plot also gets its actions as a context menu."""
        menu = QMenu(parent)
        for name, plot in plots.items():
            self._add_plot_actions(menu, name, plot)
        return menu

    def save_plot(self, plot: Plot, path: Path) -> None:
        """Render `plot` on the GUI thread, which alone may paint, and compress and write it in the background."""
        if path.suffix.lower() == ".png":
            image = plot_export.render_plot_image(plot)
            self.write_file(path, lambda path: write_atomically(path, plot_export.encode_png(image)))
        elif path.suffix.lower() == ".svg":
            content = plot_export.render_plot_svg(plot)
            self.write_file(path, lambda path: write_atomically(path, content))
        else:
            self._notifier.show_error(f"{path}: the name must end in {' or '.join(PLOT_FORMATS)}.")

    def _add_plot_actions(self, menu: QMenu, name: str, plot: Plot) -> None:
        def copy_plot() -> None:
            QApplication.clipboard().setImage(plot_export.render_plot_image(plot))
            self._notifier.show_message("Copied the plot.")

        def ask_for_path() -> None:
            ask_to_save(
                self._window, "Save the plot", plot.export_name, PLOT_FORMATS, lambda path: self.save_plot(plot, path)
            )

        actions = [
            create_action(menu, "", copy_plot, object_name=f"copy_{name}"),
            create_action(menu, "", ask_for_path, object_name=f"save_{name}"),
        ]
        menu.addActions(actions)
        plot.addActions(actions)
        set_export_name(plot, PLOT_TITLES.get(name, name))


def set_export_name(plot: Plot, name: str) -> None:
    """Set the name of `plot` in the actions of `Saver.create_plot_menu`, which is also its default file name."""
    plot.export_name = name
    copy_action, save_action = plot.actions()
    copy_action.setText(f"Copy the {name} plot")
    save_action.setText(f"Save the {name} plot…")
