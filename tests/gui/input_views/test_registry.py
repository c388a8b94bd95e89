"""A kind of input needs only a view and a registry entry, and the current input carries its label as data."""

import numpy as np
from PySide6.QtWidgets import QLabel

from nnstudio.gui.input_views import card, registry
from nnstudio.gui.input_views.base import InputView
from nnstudio.gui.input_views.image import ImageInputView
from tests.helpers import SEVEN, draw_image, encode_image


class ExampleView(InputView):
    """A minimal view, with none of the image view's widgets, whose input is always an example."""

    title = "Example"

    def __init__(self, context):
        super().__init__(context)
        self.values, self.label = np.zeros(28 * 28, np.uint8), None

    supports = staticmethod(ImageInputView.supports)

    def get_input(self, run):
        return self.values

    def get_label(self, run):
        return self.label

    def set_example(self, preprocessor, values, label):
        self.values, self.label = values, label
        self._context.input_model.changed.emit()

    def clear_input(self):
        self.set_example(None, np.zeros_like(self.values), None)


def test_registered_view_drives_the_card_and_the_panels(launch, monkeypatch):
    view_types = [ExampleView, *registry.VIEW_TYPES]
    monkeypatch.setattr(registry, "VIEW_TYPES", view_types)
    monkeypatch.setattr(card, "VIEW_TYPES", view_types)
    user = launch()
    assert not user.find_widget("canvas").isVisible()
    assert "Example" in [label.text() for label in user.window.input_card.findChildren(QLabel)]

    dataset, run = user.state.data.current, user.state.active_network.run
    user.state.input_model.set_example(dataset.test, 0, dataset.preprocessor)
    assert user.prediction == user.state.input_model.get_label(run) == "7"
    assert np.array_equal(user.state.input_model.get_displayed_input(run), dataset.test.inputs[0])
    user.click_widget("clear")
    assert user.prediction == ""


def test_label_comes_from_the_example_and_not_from_the_caption(user, tmp_path):
    input_model, run = user.state.input_model, user.state.active_network.run
    user.click_widget("sample")
    assert user.find_widget("canvas").caption == f"Labelled {input_model.get_label(run)}"

    (path := tmp_path / "Labelled 3.png").write_bytes(encode_image(draw_image(SEVEN)))
    user.drop_files(path)
    user.wait_until(lambda: user.find_widget("canvas").caption == path.name)
    assert input_model.get_label(run) is None
