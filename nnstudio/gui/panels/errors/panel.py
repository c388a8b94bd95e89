"""The Errors tab. A classifier has several pages, and a regression one view in their place."""

from PySide6.QtWidgets import QWidget

from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.gui.dialogs.saving import Saver
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.budgeted_jobs import BudgetedJobs
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.input_model import InputModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.panels.errors.adversarial import AdversarialView
from nnstudio.gui.panels.errors.confidence import ConfidenceView
from nnstudio.gui.panels.errors.confusion import ConfusionView
from nnstudio.gui.panels.errors.residuals import ResidualsView
from nnstudio.gui.panels.errors.wrong_labels import WrongLabelsView
from nnstudio.gui.widgets.layout import create_column
from nnstudio.gui.widgets.sub_pages import SubPages
from nnstudio.tasks.classification import ClassificationTask
from nnstudio.tasks.regression import RegressionTask


class ErrorsPanel(QWidget):
    def __init__(
        self,
        active_network: ActiveNetworkModel,
        runs: RunsModel,
        data: DataModel,
        input_model: InputModel,
        jobs: BudgetedJobs,
        saver: Saver,
        notifier: Notifier,
    ) -> None:
        super().__init__()
        self._active_network = active_network
        self.confusion = ConfusionView(active_network, data, input_model, jobs, notifier)
        self.confidence = ConfidenceView(active_network, runs, data, jobs, saver)
        self.wrong_labels = WrongLabelsView(active_network, data, input_model, jobs, notifier)
        self.adversarial = AdversarialView(active_network, input_model, jobs, notifier)
        pages: dict[str, tuple[str, QWidget]] = {
            "errors": ("Confusion", self.confusion),
            "confidence": ("Confidence", self.confidence),
            "labels": ("Wrong labels", self.wrong_labels),
            "adversarial": ("Adversarial", self.adversarial),
        }
        self.pages = SubPages("Kind of error", pages)
        self.tabs = self.pages.tabs
        self.residuals = ResidualsView(active_network, runs.colors, data, input_model, jobs, notifier)
        create_column(self.pages, self.residuals, parent=self)

        self.tabs.currentChanged.connect(self._update_visibility)
        active_network.changed.connect(self._update_visibility)
        self._update_visibility()

    def show_views(self, views: tuple[str, ...]) -> None:
        self.pages.show_views(views)

    def _update_visibility(self) -> None:
        run = self._active_network.run
        self.pages.setVisible(isinstance(run.task, ClassificationTask))  # a hidden `LazyPanel` does not refresh
        self.residuals.setVisible(isinstance(run.task, RegressionTask))
        self.pages.set_page_available("labels", bool(run.settings.label_noise))
        self.pages.set_page_available("adversarial", isinstance(run.preprocessor, ImagePreprocessor))
