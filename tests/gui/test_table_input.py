"""Opening, training on and predicting from tables in the window."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from nnstudio.data.dataset import load_mnist
from tests.helpers import SEVEN, draw_image, make_fruit_rows, write_rows, write_table

FRUIT = [["<b>weight", *make_fruit_rows()[0][1:]], *make_fruit_rows(200)[1:]]


@pytest.fixture
def table_user(user, tmp_path):
    """The `user` fixture, after a table has been opened."""
    user.drop_files(write_rows(tmp_path / "fruit.csv", FRUIT))
    user.wait_until_idle()
    return user


def train_run(user):
    user.set_fields(epochs=40, batch_size=16)
    user.click_widget("train")
    user.wait_until_idle()
    return user.runs[-1]


def test_a_table_shows_a_form_whose_sliders_change_the_prediction(table_user):
    assert "200 rows of 3 features" in table_user.find_widget("data_title").text()
    assert "“kind” was taken for the labels" in table_user.find_widget("data_notes").text()
    assert not table_user.find_widget("canvas").isVisible()
    table_user.click_widget("more")
    assert table_user.find_widget("dropout").isVisible() and not table_user.find_widget("distortion").isVisible()

    initial_parameters = table_user.state.active_network.run.parameters
    table_user.click_widget("step")
    table_user.wait_until(lambda: table_user.runs and table_user.runs[0].step_count == 1)
    assert (
        np.abs(table_user.runs[0].parameters - initial_parameters).max() < 0.005
    )  # one step of Adam from the displayed parameters
    table_user.click_widget("stop")
    table_user.wait_until_idle()

    train_run(table_user)
    weight = table_user.window.input_card.view.form.fields[0]
    for key, expected_class in ((Qt.Key.Key_Home, "plum"), (Qt.Key.Key_End, "pear")):
        QTest.keyClick(weight.slider, key)
        assert table_user.prediction == expected_class
    weight.field.selectAll()
    QTest.keyClicks(weight.field, "160,5")
    assert (table_user.prediction, weight.field.text()) == ("apple", "160,5")
    assert table_user.window.legend.list.cells.index(0, 0).data(Qt.ItemDataRole.AccessibleTextRole).endswith(" of 16")


def test_clicking_a_misclassified_row_fills_the_form(table_user):
    table_user.open_tab("Errors")  # of the untrained network, which misclassifies many rows
    rows = table_user.window.errors.confusion.examples.table
    table_user.wait_until(lambda: rows.cells.rowCount())
    table_user.click_cell(rows, 1)
    true_class, predicted_class = rows.cells.index(1, 0).data().split(" → ")
    assert (table_user.prediction, table_user.find_widget("row_caption").text()) == (
        predicted_class,
        f"Labelled {true_class}",
    )
    cell_texts = [rows.cells.index(1, column_index).data() for column_index in (1, 2, 3)]
    assert [float(cell_texts[0]), float(cell_texts[1]), cell_texts[2], true_class] in FRUIT
    assert table_user.window.input_card.view.form.fields[0].field.text() == cell_texts[0]


def test_every_view_shows_a_network_of_features(table_user):
    run = train_run(table_user)
    table_user.click_unit(0, 0)
    assert table_user.find_widget("unit_title").text() == "<b>weight"
    table_user.click_unit(1, 0)
    assert {name for name, _, _ in table_user.find_widget("sums").rows[:4]} == set(run.preprocessor.feature_names)
    table_user.open_tab("Layers")
    assert table_user.window.layers.weights.table.cells.rows == run.preprocessor.feature_names
    table_user.open_tab("Layers")
    table_user.open_tab("Runs")
    table_user.wait_until_idle()
    assert not table_user.message


def test_the_columns_are_chosen_on_the_data_tab(table_user):
    table_user.click_widget("columns")
    table_user.set_fields(label_column="colour")
    feature_list = table_user.find_widget("features")
    table_user.click_cell(feature_list, 1, x=10)
    table_user.click_cell(feature_list, 3, x=10)
    table_user.click_widget("accept")
    table_user.wait_until_idle()
    dataset = table_user.state.data.current
    assert (dataset.classes, [column.name for column in dataset.preprocessor.columns]) == (
        ("green", "red"),
        ["<b>weight", "kind"],
    )


def test_a_run_on_a_table_outlives_its_data_and_the_window(table_user, launch, tmp_path):
    train_run(table_user)
    draw_image(SEVEN).save(tmp_path / "7.png")
    table_user.drop_files(tmp_path / "7.png")
    assert "not images" in table_user.message
    table_user.trigger_action("use_mnist")
    table_user.wait_until_idle()
    table_user.draw_strokes(SEVEN)
    assert table_user.prediction == "7"
    table_user.window.close()

    user = launch()
    user.wait_until_idle()
    user.open_tab("Runs")  # the run list has only the runs of the current data
    user.wait_until_refreshed()
    user.click_cell(user.window.runs.table, 0, x=60)
    user.wait_until_idle()
    assert user.prediction == "apple"
    user.open_tab("Errors")
    user.wait_until(lambda: "cannot be scored here" in user.window.errors.confusion.caption.text())


def test_buttons_rotate_flip_and_invert_images(user, tmp_path):
    user.drop_files(write_table(tmp_path / "d.csv", load_mnist().test[:60]))
    user.wait_until_idle()
    expected_image = user.state.data.current.train_validation.inputs[0].reshape(28, 28)
    for name, change in (("flip", np.fliplr), ("turn", lambda image: np.rot90(image, -1)), ("invert", np.invert)):
        user.click_widget(name)
        user.wait_until_idle()
        expected_image = change(expected_image)
        assert np.array_equal(user.state.data.current.train_validation.inputs[0], expected_image.ravel())
