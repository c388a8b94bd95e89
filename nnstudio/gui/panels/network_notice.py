"""A notice above the views, shown when the network, the settings and the curves do not all belong to one run."""

from PySide6.QtWidgets import QFrame

from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.models.training import TrainingModel
from nnstudio.gui.widgets.controls import create_button, describe_widget
from nnstudio.gui.widgets.labels import Label
from nnstudio.gui.widgets.layout import create_row
from nnstudio.training.run import Run


class NetworkNotice(QFrame):
    def __init__(
        self, active_network: ActiveNetworkModel, runs: RunsModel, settings: SettingsModel, training: TrainingModel
    ) -> None:
        super().__init__()
        self._active_network, self._runs, self._settings = active_network, runs, settings
        self._queue = training.queue
        self._is_relevant, self._is_brief = True, False
        self._label = describe_widget(Label(scale=0.92), "", object_name="network_notice")
        self._adopt_button = create_button(
            "Use its settings",
            lambda: training.adopt_run_settings(active_network.run),
            "Copy this network's settings to the controls",
            "adopt_settings",
            "link",
        )
        layout = create_row(self._label, self._adopt_button, parent=self, expanding=self._label)
        layout.setContentsMargins(10, 5, 10, 5)
        for signal in (active_network.changed, runs.changed, settings.changed, training.queue.changed):
            signal.connect(self._refresh_text)

    def set_context(self, is_relevant: bool, is_brief: bool) -> None:
        """`is_relevant`: the page shows the active network. `is_brief`: omit the advice and the settings."""
        self._is_relevant, self._is_brief = is_relevant, is_brief
        self._refresh_text()

    def _refresh_text(self) -> None:
        network, shown = self._active_network, self._runs.shown
        run, is_other_run = network.run, False
        if run is network.bundled_run:
            sentences = ["A pretrained network is showing.", "Change a setting or press Train to see your own."]
        elif run is network.untrained_run:
            is_current = network.is_untrained_run_current
            advice = "Press Train to train it." if is_current else "It does not have the current settings."
            sentences = ["An untrained network is showing.", *([] if self._queue.is_busy else [advice])]
        elif network.choice == "handed-in":
            sentences = [f"“{network.name}” is showing, from a hand-in.", "Its settings are not those on the left."]
            is_other_run = not self._is_brief
        elif run.custom:
            sentences = [f"“{network.name}” is showing, with its own {run.custom.describe_parts()}."]
        elif network.choice == "untrained":  # hiding the notice now would move the slider that is being dragged
            sentences = ["These weights were set by hand."]
        else:
            is_other_run = run is network.selected_run and not self._is_brief and self._has_other_settings(run)
            sentences = [f"“{network.name}” is showing. Its settings are not those on the left."] * is_other_run
        if self._is_brief:
            sentences = sentences[:1]
        elif shown and run is not network.edited_run and all(run.id != other.id for other in shown):
            sentences.append("The curves are of other runs.")
        if (selected := self._runs.selected) and selected.custom.lacks_model:
            sentences = [selected.custom.describe_requirement(), *sentences[:1]]
        self._label.setText(" ".join(sentences))
        self._adopt_button.setVisible(is_other_run)
        self.setVisible(self._is_relevant and bool(sentences))

    def _has_other_settings(self, run: Run) -> bool:
        """Return whether `run` differs from the run that Train would start. The controls follow an active run."""
        if run.is_active:
            return False
        if (next_run := self._settings.next_run) is None:
            return True
        ignored_names = {"steering", *(["seed"] if run.group else []), *(["epochs"] if run.is_continuation else [])}
        differences = next_run.settings.find_differences(run.settings.resolve_at_step(run.step_count))
        return bool(differences.keys() - ignored_names) or not self._runs.is_of_current_data(run)
