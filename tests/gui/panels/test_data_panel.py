import numpy as np

from nnstudio.data.dataset import load_mnist
from nnstudio.data.examples import Examples
from tests.helpers import SEVEN, write_table


def test_custom_dataset_changes_the_network_and_the_input_view(user, tmp_path):
    digits = load_mnist().test[np.isin(load_mnist().test.targets, (1, 7))][:300]
    downsampled = Examples(
        digits.inputs.reshape(-1, 28, 28)[:, ::2, ::2].reshape(300, -1), (digits.targets == 7) * 1, ()
    )
    user.choose_file("open_data", write_table(tmp_path / "two.csv", downsampled, ["one", "<i>seven"]))
    user.wait_until_idle()
    assert "300 images of 14×14, in 2 classes" in user.find_widget("data_title").text()
    assert user.find_widget("weights").text() == f"{197 * 256 + 257 * 128 + 129 * 2:,} parameters"
    assert user.find_widget("data").currentText() == "two.csv"
    user.set_fields(epochs=30)
    user.click_widget("train")
    user.wait_until_idle()
    user.draw_strokes(SEVEN)
    assert user.prediction == "<i>seven"

    user.trigger_action("use_mnist")
    user.wait_until_idle()
    user.open_tab("Errors")
    user.wait_until(lambda: "cannot be scored here" in user.window.errors.confusion.caption.text())
    assert user.prediction == "<i>seven"


def test_invalid_or_cancelled_dataset_keeps_the_current_one(user, tmp_path):
    (tmp_path / "bad.csv").write_text("1,2,3\n3,4,5\n6\n")
    user.drop_files(tmp_path / "bad.csv")
    user.wait_until(lambda: "bad.csv: " in user.message)
    user.drop_files(write_table(tmp_path / "good.csv", load_mnist().test[:2000]))
    user.click_widget("cancel_loading")
    user.state.jobs._executor.shutdown()  # joins the cancelled reader, which has then posted its result
    user.wait_until_idle()
    assert user.state.data.current is load_mnist()


def test_ambiguous_label_column_opens_the_column_dialog(user, tmp_path):
    values = np.random.default_rng(0).integers(5, size=(50, 17))
    values[:, -1] %= 3
    np.savetxt(tmp_path / "noise.csv", values, "%d", ",")
    user.drop_files(tmp_path / "noise.csv")
    user.wait_until_idle()
    user.set_fields(label_column="column 17")
    user.click_widget("accept")
    user.wait_until_idle()
    assert user.state.data.current.classes == ("0", "1", "2")
