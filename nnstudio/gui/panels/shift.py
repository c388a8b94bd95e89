"""The Shift tab: the accuracy of a lesson's runs on translated test images."""

import numpy as np

from nnstudio.analysis.shift import MAX_SHIFT, compute_shifted_accuracy, shift_images
from nnstudio.data.dataset import Dataset, load_mnist
from nnstudio.data.examples import Examples
from nnstudio.gui.dialogs.saving import Saver
from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.input_model import InputModel
from nnstudio.gui.models.lessons import LessonsModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.plots.plot import Plot
from nnstudio.gui.plots.run_charts import create_shift_chart
from nnstudio.gui.widgets.controls import create_menu_button, describe_widget
from nnstudio.gui.widgets.image_strip import ImageStrip
from nnstudio.gui.widgets.images import render_input
from nnstudio.gui.widgets.labels import MUTED, Label
from nnstudio.gui.widgets.layout import create_column, create_row
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.progress import ProgressCallback
from nnstudio.training.run import Run

DISTANCES = range(MAX_SHIFT + 1)
SAMPLE_SIZE = 2000  # test images for each distance
MEASUREMENT_JOB = "shift"


class ShiftPanel(LazyPanel):
    refresh_interval_ms = 400

    def __init__(
        self,
        lessons: LessonsModel,
        runs: RunsModel,
        data: DataModel,
        input_model: InputModel,
        jobs: BackgroundJobs,
        saver: Saver,
        notifier: Notifier,
    ) -> None:
        super().__init__()
        self._lessons, self._runs, self._input_model, self._jobs, self._saver = lessons, runs, input_model, jobs, saver
        self._data, self._notifier = data, notifier
        self._dataset: Dataset | None = None  # of the image in the strip
        self._shifted_examples: list[Examples] = []
        self._accuracies: dict[str, list[float]] = {}  # run id: the accuracy at each of `DISTANCES`
        for signal in (runs.changed, data.changed, lessons.selected):
            signal.connect(self.schedule_refresh)

    def build_widgets(self) -> None:
        self.plot = describe_widget(Plot(), "Accuracy on shifted images")
        self.strip = ImageStrip("One test image, shifted further and further", len(DISTANCES))
        self.strip.selected.connect(self._select_example)
        self.strip.setFixedWidth(40 * len(DISTANCES))
        self.caption = Label(role=MUTED, scale=0.88)
        export = create_menu_button(
            "Export", self._saver.create_plot_menu(self, {"shift": self.plot}), "Copy the plot, or save it"
        )
        footer = create_row(self.strip, self.caption, export, expanding=self.caption)
        create_column(self.plot, footer, parent=self, expanding=self.plot)

    def refresh(self) -> None:
        finished = [run for run in self._lessons.runs if run.status == "finished"]
        measured = [run for run in finished if run.id in self._accuracies]
        self.plot.show_chart(create_shift_chart(measured, self._accuracies, np.array(DISTANCES), self._runs))
        self._show_strip()
        self.caption.setText(
            f"Shifted by 0 to {MAX_SHIFT} pixels. Click one to try it."
            if finished
            else "Each network appears here when it has been trained."
        )
        if self._jobs.get_progress(MEASUREMENT_JOB) is None:
            for run in finished:
                dataset = None if run.id in self._accuracies else self._data.find_run_dataset(run)
                if dataset and dataset.test.image_shape:
                    self._start_measurement(run, dataset)
                    break

    def _show_strip(self) -> None:
        dataset = self._data.current
        self._dataset = dataset = dataset if dataset and dataset.test.image_shape else load_mnist()
        self._shifted_examples = [shift_images(dataset.test[:1], distance) for distance in DISTANCES]
        self.strip.show_images([render_input(dataset.preprocessor, row.inputs[0]) for row in self._shifted_examples])

    def _select_example(self, distance: int) -> None:
        if self._dataset:
            self._input_model.set_example(self._shifted_examples[distance], 0, self._dataset.preprocessor)
            self._notifier.report_action("shift-image")

    def _start_measurement(self, run: Run, dataset: Dataset) -> None:
        def measure_accuracies(progress: ProgressCallback) -> list[float]:
            loaded_run, accuracies = self._lessons.load_weights(run), []
            examples = run.split_sizes.select_examples(dataset)["test"][:SAMPLE_SIZE]
            for distance in DISTANCES:
                progress(distance / len(DISTANCES))
                accuracies.append(compute_shifted_accuracy(loaded_run, examples, distance))
            return accuracies

        def store_accuracies(accuracies: list[float]) -> None:
            self._accuracies[run.id] = accuracies
            self.schedule_refresh()

        self._jobs.start(MEASUREMENT_JOB, measure_accuracies, store_accuracies)
