"""The first screen, the notice that says which network is showing, and the run list."""

import numpy as np
from PySide6.QtWidgets import QFileDialog

from nnstudio.gui.app.pages import Page
from nnstudio.storage.run_file import open_model


def get_notice(user):
    label = user.find_widget("network_notice")
    return label.text() if label.isVisible() else ""


def test_the_first_screen_has_a_large_canvas_and_tiles_instead_of_curves(user):
    user.wait_until_refreshed()
    assert get_notice(user).startswith("A pretrained network is showing.")
    assert user.find_widget("canvas").square.width() >= 300
    assert user.window.tiles.isVisible() and not user.window.curves.isVisible() and not user.window.legend.isVisible()
    user.train_small_run()
    assert user.window.curves.isVisible() and user.window.legend.isVisible() and not user.window.tiles.isVisible()
    assert get_notice(user) == ""


def test_the_pretrained_curves_can_be_requested(user):
    user.press_shortcut("Ctrl+1")
    user.wait_until_refreshed()
    assert user.window.curves.plots["accuracy"].chart.lines and "pretrained" in user.find_widget("advice").text()


def test_each_tile_opens_its_subject(user):
    user.click_widget("tile_points")
    user.wait_until_idle()
    assert user.state.data.current.source.points_name == "spiral" and user.find_widget("boundary").isVisible()
    user.click_widget("tile_data")
    [dialog] = [dialog for dialog in user.window.findChildren(QFileDialog) if dialog.isVisible()]
    dialog.close()
    user.click_widget("tile_symbols")
    user.wait_until_idle()
    assert user.window.views.current is Page.SYMBOLS
    user.click_widget("invitation")
    assert user.window.lessons.isVisible()


def test_editing_a_setting_shows_that_network_untrained(user):
    network = user.state.active_network
    user.set_fields(preset="classic")
    assert (network.run.architecture.hidden, network.run.step_count) == ((30,), 0)
    user.set_fields(activation="tanh")
    assert network.run.settings.activation == "tanh" and get_notice(user).startswith("An untrained network")
    user.set_fields(learning_rate="x")
    assert "does not have the current settings" in get_notice(user)
    user.set_fields(model="Pretrained")
    assert network.run is network.bundled_run


def test_the_notice_says_when_settings_network_and_curves_differ(user, tmp_path):
    run = user.train_small_run()
    user.set_fields(activation="tanh")
    assert get_notice(user).startswith("An untrained") and get_notice(user).endswith("The curves are of other runs.")
    user.choose_file("save_run", path := tmp_path / "run.safetensors")
    assert np.array_equal(open_model(path).parameters, run.parameters)

    user.click_cell(user.window.legend.list, 0)
    assert user.state.active_network.run.id == run.id and "Its settings are not those" in get_notice(user)
    user.click_widget("adopt_settings")
    user.wait_until_idle()
    assert get_notice(user) == "" and user.state.settings.values.activation == run.settings.activation


def test_the_run_list_has_the_runs_of_the_current_data_and_the_table_has_all(user):
    run, legend = user.train_small_run(), user.window.legend
    user.set_fields(activation="tanh", data="Moons")
    user.wait_until_idle()
    assert legend.groups == [] and user.window.tiles.isVisible() and user.find_widget("boundary").isVisible()
    assert user.find_widget("all_columns").text() == "All runs (1 on other data)"
    user.open_tab("Runs")
    user.wait_until_refreshed()
    assert user.window.runs.table.cells.rows == [run.id]
    user.set_fields(data="MNIST")
    user.wait_until_idle()
    assert [group.runs[0].id for group in legend.groups] == [run.id]


def test_a_long_run_name_wraps(user):
    run, run_list = user.train_small_run(), user.window.legend.list
    assert run_list.rowHeight(0) == run_list.row_height
    for name in ("a name that is much too long for one line of the run list", "W" * 40):
        user.state.runs.rename_run(run.id, name)
        user.wait_until_refreshed()
        assert run_list.rowHeight(0) >= 2 * run_list.row_height - 12
