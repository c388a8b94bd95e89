"""Transfer learning in the window: the offer, a preset's image size, and obtaining the backbone's weights."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from nnstudio.data.dataset import DataSource
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.storage.backbone import install_weights
from nnstudio.training.presets import TRANSFER_PRESET, load_preset
from nnstudio.training.run import Run
from nnstudio.training.transfer.download import download_weights
from nnstudio.training.transfer.features import enable_disk_cache
from nnstudio.training.transfer.weights import can_load, get_pretrained_id

WEIGHTS_JOB = "backbone weights"  # the key of the background job

type Action = Callable[[], None]


class TransferModel(QObject):
    changed = Signal()

    def __init__(
        self,
        parent: QObject,
        data: DataModel,
        settings: SettingsModel,
        runs: RunsModel,
        jobs: BackgroundJobs,
        notifier: Notifier,
    ) -> None:
        super().__init__(parent)
        self._data, self._settings, self._runs, self._jobs, self._notifier = data, settings, runs, jobs, notifier
        self._is_dismissed = False
        self._resized_source: DataSource | None = None  # the last one that got its image size from a preset
        self._attempted_source: DataSource | None = None  # so that a failed or cancelled reload is not repeated
        self._after_reload: Action | None = None
        self._after_weights: Action | None = None
        enable_disk_cache()
        # Deferred, because adopting a run's settings changes first the data and then the preset.
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._apply_image_size)
        settings.changed.connect(self._timer.start)
        for signal in (data.opened, runs.selected_changed):
            signal.connect(self._reset_dismissal)
        for signal in (settings.changed, jobs.changed):
            signal.connect(self.changed)
        jobs.changed.connect(self._timer.start)

    # The offer

    @property
    def is_offered(self) -> bool:
        """Whether the data is the user's photos, and the next run would learn them from scratch."""
        dataset, next_run = self._data.current, self._settings.next_run
        if self._is_dismissed or dataset is None or (next_run and next_run.backbone):
            return False
        preprocessor = dataset.preprocessor
        is_photo = isinstance(preprocessor, ImagePreprocessor) and preprocessor.is_photo
        return is_photo and not dataset.source.is_self_contained and self._settings.preset.name != TRANSFER_PRESET

    def accept_offer(self) -> None:
        self._settings.select_preset(load_preset(TRANSFER_PRESET))

    def dismiss(self) -> None:
        self._is_dismissed, self._after_weights = True, None
        self.changed.emit()

    def _reset_dismissal(self) -> None:
        self._is_dismissed = False
        self.changed.emit()

    # The image size

    def defer_until_resized(self, action: Action) -> bool:
        """If the images lack the preset's size, reload them, call `action` afterwards, and return True."""
        if (source := self._find_required_source()) is None:
            return False
        if source != self._attempted_source or self._data.load_progress is None:
            self._reload_images(source)
        self._after_reload = action
        return True

    def _find_required_source(self) -> DataSource | None:
        """Return the source that the settings need in place of the current one, if it differs."""
        dataset, preset, next_run = self._data.current, self._settings.preset, self._settings.next_run
        if dataset is None or not isinstance(dataset.preprocessor, ImagePreprocessor) or self._data.is_symbols:
            return None
        source = dataset.source
        if source == self._resized_source and not preset.image_size and next_run and not next_run.backbone:
            return source.model_copy(update={"image_size": None})
        return adapted if (adapted := preset.adapt_source(source)) != source else None

    def _apply_image_size(self) -> None:
        if self._data.load_progress is not None:
            return
        source, action, self._after_reload = self._find_required_source(), self._after_reload, None
        if source is None:
            self._attempted_source = None
            if action:
                with self._notifier.report_errors():
                    action()
        elif source != self._attempted_source:
            self._reload_images(source)

    def _reload_images(self, source: DataSource) -> None:
        self._attempted_source = source
        if source.image_size:
            self._resized_source = source
        self._data.open_source(source)

    # The weights

    @property
    def needs_weights(self) -> bool:
        """Whether a waiting plan, the next run or the selected run has a backbone whose weights are absent."""
        backbones = [run.backbone for run in (self._settings.next_run, self._runs.selected) if run]
        is_needed = self._after_weights is not None or get_pretrained_id() in backbones
        return is_needed and not self._is_dismissed and not can_load(get_pretrained_id())

    @property
    def download_progress(self) -> float | None:
        return self._jobs.get_progress(WEIGHTS_JOB)

    def defer_until_weights(self, runs: list[Run], action: Action) -> bool:
        """If `runs` need weights that are absent, ask for them, call `action` once they are here, and return True."""
        if all(run.backbone != get_pretrained_id() for run in runs) or can_load(get_pretrained_id()):
            return False
        self._after_weights = action
        self._reset_dismissal()
        return True

    def start_download(self) -> None:
        self._jobs.start(WEIGHTS_JOB, download_weights, self._use_weights)

    def cancel_download(self) -> None:
        self._after_weights = None
        self._jobs.cancel(WEIGHTS_JOB)
        self._notifier.show_message("The download was cancelled. Transfer learning cannot train without the weights.")

    def install_directory(self, directory: Path) -> None:
        self._jobs.start(WEIGHTS_JOB, lambda _: install_weights(directory), self._use_weights)

    def _use_weights(self, _: None) -> None:
        action, self._after_weights = self._after_weights, None
        self._settings.changed.emit()  # the views can now show the networks that have a backbone
        self._runs.changed.emit()
        (action or partial(self._notifier.show_message, "The pretrained weights are ready."))()
