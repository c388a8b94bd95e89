"""Each layer's gradient norm and fraction of saturated units during training."""

from nnstudio.gui.dialogs.saving import Saver
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.lessons import LessonsModel
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.plots.plot import Plot
from nnstudio.gui.plots.run_charts import add_published_results, create_layer_chart
from nnstudio.gui.widgets.controls import create_menu_button, describe_widget
from nnstudio.gui.widgets.labels import MUTED, Label
from nnstudio.gui.widgets.layout import create_column, create_row
from nnstudio.gui.widgets.lazy_panel import LazyPanel


class GradientsView(LazyPanel):
    """Shows the active run, or all the plotted runs of a lesson about gradient norms."""

    refresh_interval_ms = 400

    def __init__(
        self, active_network: ActiveNetworkModel, runs: RunsModel, lessons: LessonsModel, saver: Saver
    ) -> None:
        super().__init__()
        self._active_network, self._runs, self._lessons, self._saver = active_network, runs, lessons, saver
        for signal in (active_network.changed, runs.changed, lessons.selected, lessons.page_changed):
            signal.connect(self.schedule_refresh)

    def build_widgets(self) -> None:
        self.plots = {
            "gradient_norm": describe_widget(Plot(), "Gradient norm"),
            "saturated_fraction": describe_widget(Plot(), "Saturated or dead units"),
        }
        self.plots["gradient_norm"].set_log_scale(True)
        self.caption = Label(role=MUTED, scale=0.88)
        plots_by_menu_name = {"speed": self.plots["gradient_norm"], "stuck": self.plots["saturated_fraction"]}
        menu = self._saver.create_plot_menu(self, plots_by_menu_name)
        export = create_menu_button("Export", menu, "Copy a plot, or save it")
        plots = create_row(*self.plots.values())
        create_column(plots, create_row(self.caption, export, expanding=self.caption), parent=self, expanding=plots)

    def refresh(self) -> None:
        lesson = self._lessons.plotted_lesson
        lesson = lesson if "layers" in self._lessons.views else None
        runs = self._runs.shown if lesson else [self._active_network.run]
        gradient_chart = create_layer_chart(runs, "gradient_norm", self._runs)
        if lesson:
            gradient_chart = add_published_results(gradient_chart, lesson, runs, self._runs)
        self.plots["gradient_norm"].show_chart(gradient_chart)
        saturation_chart = create_layer_chart([self._active_network.run], "saturated_fraction", self._runs)
        is_transformer = self._active_network.run.split_sizes.sequences > 0  # its saturation is not measured
        hides_saturation = lesson is not None or is_transformer
        self.plots["saturated_fraction"].setHidden(hides_saturation)
        self.plots["saturated_fraction"].show_chart(saturation_chart)
        explanation = "a layer's gradient norm is ‖∂C/∂b‖, which shows how fast it learns."
        if any(run.settings.batch_norm for run in runs):
            explanation += " With batch normalisation, β takes the place of b."
        title = lesson.title if lesson else self._active_network.name
        explanation += "" if hides_saturation else " Saturated or dead units hardly learn."
        self.caption.setText(f"{title}: {explanation}")
