from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from nnstudio.data.dataset import load_mnist
from nnstudio.gui.widgets.images import render_pixels
from tests.gui.user import LEFT_BUTTON


def test_fgsm_noise_changes_the_prediction_and_random_noise_does_not(user):
    run, examples, actions = user.train_small_run(), load_mnist().test, []
    user.state.notifier.action_reported.connect(actions.append)
    user.state.input_model.set_example(examples, 0, run.preprocessor)
    user.open_tab("Errors")
    tabs, view = user.window.errors.tabs, user.window.errors.adversarial
    QTest.mouseClick(tabs, LEFT_BUTTON, pos=tabs.tabRect(3).center())
    user.wait_until_idle()
    assert [column.prediction.text() for column in view.columns] == ["7", "7", "7"]

    for _ in range(4):
        QTest.keyClick(user.find_widget("epsilon"), Qt.Key.Key_PageUp)
    assert view.epsilon_label.text().endswith("0.20") and "add-noise" in actions
    assert [column.prediction.text() == "7" for column in view.columns] == [True, False, True]
    assert ["changed" in column.detail.text() for column in view.columns] == [False, True, False]
    original = render_pixels(examples.inputs[0])
    assert [column.image_view.image == original for column in view.columns] == [True, False, False]


def test_the_page_needs_images(user):
    user.open_tab("Errors")
    user.window.errors.show_views(("adversarial",))
    user.set_fields(data="Blobs")
    user.wait_until_idle()
    view = user.window.errors.adversarial
    assert "takes images" in view.caption.text() and not view.slider.isEnabled()
    assert all(column.image_view.image.isNull() for column in view.columns)
