"""The dialog that lists the user's labelled drawings with their predictions, and can delete them."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.image import ImagePreprocessor, require_image_preprocessor
from nnstudio.data.readers.stroke_files import Drawing, convert_drawings_to_examples
from nnstudio.formatting import format_count
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.models.sketch_model import SketchModel
from nnstudio.gui.widgets.controls import create_button, create_check_box, describe_widget
from nnstudio.gui.widgets.images import ImageList, render_pixels
from nnstudio.gui.widgets.labels import MUTED, Label
from nnstudio.gui.widgets.layout import STRETCH, create_column, create_row
from nnstudio.nn.arrays import Array
from nnstudio.storage.drawings import delete_drawings, load_drawings, read_metadata, undo_last_change
from nnstudio.storage.training_records import read_training_hashes
from nnstudio.tasks.classification import ClassificationTask
from nnstudio.training.evaluation import evaluate_classes, predict_classes
from nnstudio.training.leakage import drop_seen_examples
from nnstudio.training.run import Run


def _format_score(run: Run, drawings: Examples) -> str:
    """Return the result of `run` on those of `drawings` that it was not trained on."""
    training_hashes = read_training_hashes(run)
    unseen = drawings if training_hashes is None else drop_seen_examples(run, drawings, training_hashes)
    if not len(unseen):
        return "no score, because it was trained on all these drawings."
    summary = evaluate_classes(run, unseen).format_summary()
    if seen_count := len(drawings) - len(unseen):
        summary += f", without {format_count(seen_count, 'drawing')} that it was trained on"
    return summary


class DrawingsDialog(QDialog):
    """Modeless, so that selecting another run in the main window evaluates that run here."""

    def __init__(
        self,
        parent: QWidget,
        sketch_model: SketchModel,
        active_network: ActiveNetworkModel,
        settings: SettingsModel,
        notifier: Notifier,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("My drawings")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._sketch_model, self._active_network, self._notifier = sketch_model, active_network, notifier
        self._drawings: list[Drawing] = []  # newest first
        self._evaluated_key: object = None
        self.summary = describe_widget(Label(bold=True), "", object_name="score")
        self.image_list = ImageList("My drawings")
        self.image_list.setSelectionMode(ImageList.SelectionMode.ExtendedSelection)
        self._undo_button = create_button("Undo delete", self._undo_delete, object_name="undo_delete_drawings")
        train_box = create_check_box(
            "Train on them too",
            settings.get_display_value("my_drawings") == "yes",
            lambda checked: settings.edit_setting("my_drawings", "yes" if checked else "no"),
            object_name="train_on_drawings",
        )
        buttons = create_row(
            create_button("Delete", self._delete_selected, object_name="delete_drawings"),
            self._undo_button,
            train_box,
            STRETCH,
            create_button("Close", self.close),
        )
        hint = Label(
            "“7 ≠ 1” is a 7 that was predicted as 1. Select another run in the window to score that one.", MUTED
        )
        create_column(self.summary, self.image_list, hint, buttons, parent=self, margin=10, expanding=self.image_list)
        self.resize(36 * self.fontMetrics().height(), 24 * self.fontMetrics().height())
        sketch_model.drawings_changed.connect(self._reload_drawings)
        active_network.changed.connect(self._on_network_changed)
        self._reload_drawings()
        self.show()

    @property
    def _run(self) -> Run:
        """The active run if it classifies images, and otherwise the bundled one."""
        run = self._active_network.run
        is_suitable = isinstance(run.preprocessor, ImagePreprocessor) and isinstance(run.task, ClassificationTask)
        return run if is_suitable else self._active_network.bundled_run

    def _reload_drawings(self) -> None:
        with self._notifier.report_errors():
            self._drawings = load_drawings()[::-1]
            self._undo_button.setEnabled(bool(read_metadata().undo_records))
        self._evaluate_drawings()

    def _on_network_changed(self) -> None:
        run = self._run
        if self._evaluated_key != (run.id, len(run.history), run.status):
            self._evaluate_drawings()

    def _evaluate_drawings(self) -> None:
        run, drawings = self._run, self._drawings
        self._evaluated_key = run.id, len(run.history), run.status
        preprocessor, name = require_image_preprocessor(run.preprocessor), self._active_network.get_name(run)
        examples = convert_drawings_to_examples(drawings, preprocessor, run.task.output_names)
        if not drawings:
            self.summary.setText("None yet. Draw a digit, then keep it with “Keep…” under the canvas.")
        elif examples is None:
            self.summary.setText(f"{name} knows none of these classes.")
        else:
            self.summary.setText(f"{name}: {_format_score(run, examples)}")

        def render_drawing(index: int) -> Array:
            return drawings[index].rasterize(preprocessor)

        def format_caption(index: int) -> str:
            label, predicted = str(drawings[index].label), predict_classes(run, render_drawing(index)[None]).get_label()
            return label if predicted == label else f"{label} ≠ {predicted}"

        self.image_list.set_images(len(drawings), lambda index: render_pixels(render_drawing(index)), format_caption)

    def _delete_selected(self) -> None:
        if selected := [self._drawings[index.row()] for index in self.image_list.selectedIndexes()]:
            with self._notifier.report_errors():
                delete_drawings(selected)
            self._sketch_model.drawings_changed.emit()

    def _undo_delete(self) -> None:
        with self._notifier.report_errors():
            undo_last_change()
        self._sketch_model.drawings_changed.emit()
