"""The Layers tab, which has a page for the weights and one for the gradients."""

from nnstudio.gui.dialogs.saving import Saver
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.lessons import LessonsModel
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.models.text import TextModel
from nnstudio.gui.panels.layers.gradients import GradientsView
from nnstudio.gui.panels.layers.weights import WeightsView
from nnstudio.gui.widgets.labels import create_placeholder
from nnstudio.gui.widgets.panel_switch import PanelSwitch
from nnstudio.gui.widgets.sub_pages import SubPages


class LayersPanel(SubPages):
    def __init__(
        self, active_network: ActiveNetworkModel, text: TextModel, runs: RunsModel, lessons: LessonsModel, saver: Saver
    ) -> None:
        weights, gradients = WeightsView(active_network), GradientsView(active_network, runs, lessons, saver)
        note = create_placeholder("This view does not apply to a language model.\nMap shows its first layer's weights.")
        switch = PanelSwitch(weights, note, lambda: text.is_active, text.network_changed)
        super().__init__("Weights or gradients", {"weights": ("Weights", switch), "layers": ("Gradients", gradients)})
        self.weights, self.gradients = weights, gradients
