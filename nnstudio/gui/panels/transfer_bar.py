"""The bar under the toolbar that offers transfer learning, and asks before its weights are downloaded."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame

from nnstudio.gui.dialogs.files import ask_for_directory
from nnstudio.gui.models.transfer import TransferModel
from nnstudio.gui.widgets.controls import create_button, describe_widget
from nnstudio.gui.widgets.labels import Label
from nnstudio.gui.widgets.layout import create_row
from nnstudio.training.transfer.download import describe_download
from nnstudio.training.transfer.weights import WEIGHTS_FILE_NAME

OFFER_TEXT = "With few photos, transfer learning does far better: it starts from a pretrained network."


class TransferBar(QFrame):
    def __init__(self, transfer: TransferModel) -> None:
        super().__init__()
        self._transfer = transfer
        self._label = describe_widget(Label(), "", object_name="transfer_message")
        self._accept_button = create_button(
            "Use transfer learning", transfer.accept_offer, "Choose the transfer preset", "use_transfer"
        )
        self._weights_buttons = (
            create_button("Download", transfer.start_download, "The app's only network call", "download_backbone"),
            create_button(
                "From a directory…", self._ask_for_directory, f"Use a {WEIGHTS_FILE_NAME} that you have", "backbone"
            ),
        )
        self._dismiss_button = create_button("Not now", transfer.dismiss, "Hide this bar", "dismiss_transfer")
        self._cancel_button = create_button("Cancel", transfer.cancel_download, "Stop the download", "cancel_download")
        buttons = self._accept_button, *self._weights_buttons, self._dismiss_button, self._cancel_button
        create_row(self._label, *buttons, parent=self, margin=8, expanding=self._label)
        self._poll_timer = QTimer(self, singleShot=True, interval=100)
        self._poll_timer.timeout.connect(self._refresh)
        transfer.changed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        progress = self._transfer.download_progress
        is_downloading = progress is not None
        is_asking = not is_downloading and self._transfer.needs_weights
        is_offering = not (is_downloading or is_asking) and self._transfer.is_offered
        if is_downloading:
            self._label.setText(f"Getting the pretrained weights: {progress:.0%}")
            self._poll_timer.start()
        elif is_asking:
            self._label.setText(f"resnet18 needs its pretrained weights to train or predict: {describe_download()}.")
        else:
            self._label.setText(OFFER_TEXT)
        for button in self._weights_buttons:
            button.setVisible(is_asking)
        self._accept_button.setVisible(is_offering)
        self._dismiss_button.setVisible(not is_downloading)
        self._cancel_button.setVisible(is_downloading)
        self.setVisible(is_downloading or is_asking or is_offering)

    def _ask_for_directory(self) -> None:
        ask_for_directory(self, f"Choose the directory with {WEIGHTS_FILE_NAME}", self._transfer.install_directory)
