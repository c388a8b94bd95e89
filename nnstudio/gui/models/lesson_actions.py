"""Reports those of the lesson pages' actions that the models' signals reveal. The panels report the others."""

from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.models.sketch_model import SketchModel
from nnstudio.gui.models.training import TrainingModel


def connect_action_reports(
    notifier: Notifier,
    data: DataModel,
    settings: SettingsModel,
    runs: RunsModel,
    training: TrainingModel,
    sketch_model: SketchModel,
    active_network: ActiveNetworkModel,
) -> None:
    def report_if(name: str, condition: object) -> None:
        if condition:
            notifier.report_action(name)

    sketch_model.changed.connect(lambda: report_if("draw", sketch_model.sketch.strokes))
    training.started.connect(lambda plan: report_if("train", not plan.runs[0].group))
    settings.edited.connect(lambda _: notifier.report_action("change-setting"))
    active_network.changed.connect(lambda: report_if("ablate", active_network.ablated_units))
    data.changed.connect(lambda: report_if("edit-points", data.current and data.current.source.points is not None))
    # Training selects its active runs itself.
    runs.selected_changed.connect(lambda: report_if("select-run", runs.selected and not runs.selected.is_active))
