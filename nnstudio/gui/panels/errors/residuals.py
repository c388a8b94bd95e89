"""A regression's errors: predicted against true values, the residuals, and the examples with the largest ones."""

import numpy as np

from nnstudio.analysis.residuals import create_error_plots, format_coverage_notes, format_error_caption
from nnstudio.data.examples import Examples
from nnstudio.gui.input_views.registry import get_view_type
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.budgeted_jobs import BudgetedJobs
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.input_model import InputModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.run_colors import RunColors
from nnstudio.gui.panels.errors.evaluation_view import EvaluationView
from nnstudio.gui.plots.error_scatter import KEYBOARD_HELP, ErrorScatter
from nnstudio.gui.plots.overlay import TITLE_SCALE
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.example_list import ExampleList
from nnstudio.gui.widgets.labels import MUTED, ElidedLabel, Label
from nnstudio.gui.widgets.layout import create_column, create_row
from nnstudio.nn.arrays import Array
from nnstudio.nn.module import Module
from nnstudio.tasks.regression import ValueEvaluation
from nnstudio.training.evaluation import evaluate_values
from nnstudio.training.run import Run


class ResidualsView(EvaluationView[ValueEvaluation]):
    job_name = "residuals"

    def __init__(
        self,
        active_network: ActiveNetworkModel,
        colors: RunColors,
        data: DataModel,
        input_model: InputModel,
        jobs: BudgetedJobs,
        notifier: Notifier,
    ) -> None:
        super().__init__(active_network, data, input_model, jobs, notifier)
        self._colors = colors
        self._listed_indices: Array = np.empty(0, np.intp)

    def build_widgets(self) -> None:
        self.scatters = (
            describe_widget(ErrorScatter(), "Predicted against true values", KEYBOARD_HELP, "predicted_plot"),
            describe_widget(ErrorScatter(), "Residuals against predictions", KEYBOARD_HELP, "residual_plot"),
        )
        self.examples, self.list_title = ExampleList("Largest errors"), ElidedLabel(scale=TITLE_SCALE, bold=True)
        self.caption = describe_widget(Label(role=MUTED, scale=0.88), "", object_name="residual_caption")
        for scatter in self.scatters:
            scatter.activated.connect(self._select_example)
        self.examples.selected.connect(lambda list_index: self._select_example(int(self._listed_indices[list_index])))
        list_column = create_column(self.list_title, self.examples, spacing=2, expanding=self.examples)
        content = create_row(*self.scatters, list_column)
        for position in range(content.count()):
            content.setStretch(position, 1)
        create_column(content, self.caption, parent=self, spacing=4, expanding=content)

    def evaluate_run(self, run: Run, examples: Examples, model: Module | None) -> ValueEvaluation:
        return evaluate_values(run, examples, model)

    def list_notes(self, evaluation: ValueEvaluation) -> list[str]:
        explanation = "A residual is true − predicted, and perfect predictions lie on the dashes."
        return [format_coverage_notes(evaluation), explanation]

    def show_evaluation(self, evaluation: ValueEvaluation | None) -> None:
        self.evaluation, view_type = evaluation, get_view_type(self._preprocessor)
        self.list_title.setText("Worst: true → predicted" if evaluation else "")
        self.examples.setVisible(evaluation is not None)
        if evaluation is None:
            for scatter in self.scatters:
                scatter.show_plot(None)
            return
        for scatter, plot in zip(self.scatters, create_error_plots(evaluation), strict=True):
            scatter.show_plot(plot, self._colors.get_color(self._active_network.run))
        indices = self._listed_indices = evaluation.rank_by_error(ExampleList.MAX_ITEMS)
        view_type.list_examples(
            self.examples,
            self._preprocessor,
            evaluation.examples.inputs[indices],
            lambda list_index: format_error_caption(evaluation, indices[list_index]),
        )

    def _select_example(self, index: int) -> None:
        for scatter in self.scatters:
            scatter.select_example(index)
        self.try_example(index)
