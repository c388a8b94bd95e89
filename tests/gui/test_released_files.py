"""The window opens a data directory that release 2.0.0 wrote, and keeps its released widget names."""

import json

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QAbstractButton, QLabel, QLineEdit, QWidget

from tests.storage.released_files import EXPECTED, FIXTURE_DIRECTORY, install_fixtures, read_header

LAYOUT_KEYS = ("window", "cards", "rows", "top")


def read_preferences(home):
    settings = QSettings(str(home / "window.ini"), QSettings.Format.IniFormat)
    return {key: settings.value(key) for key in settings.allKeys()}


def test_every_run_is_listed_and_continues_on_its_data(launch, tmp_path, home):
    paths = install_fixtures(tmp_path, home, EXPECTED)
    user = launch()
    user.wait_until_idle()
    assert {run.id: run.status for run in user.runs} == {name: EXPECTED[name]["status"] for name in EXPECTED}
    assert user.message == ""

    user.state.training.queue.set_max_steps_per_second(None)
    for name in [name for name in EXPECTED if name != "diverged"]:
        user.state.runs.select_run(name)
        user.trigger_action("continue_run")
        user.set_fields(more_epochs=1)
        user.click_widget("accept")
        user.wait_until_idle()
        new_paths = set(home.glob("runs/*.safetensors")) - set(paths)
        assert len(new_paths) == 1, f"{name}: {user.message}"
        paths += new_paths
        released, continued = (read_header(path)["run"] for path in (home / "runs" / f"{name}.safetensors", paths[-1]))
        assert continued["status"] == "finished", name
        for section in ("split", "fingerprint"):
            assert released[section].items() <= continued[section].items(), name


def test_preferences_are_applied_and_written_back(launch, tmp_path, home):
    install_fixtures(tmp_path, home, ["steered", "points-own", "stopped"])
    released = read_preferences(home)
    user = launch()
    user.wait_until_idle()
    assert user.window.findChild(QAction, "dark_theme").isChecked()
    assert not user.find_widget("invitation").isVisible()
    assert (user.find_widget("learning_rate").text(), user.find_widget("optimizer").currentData()) == (
        "0.125",
        "momentum",
    )
    assert user.find_widget("preset").currentText() == "preset (changed)"
    user.trigger_action("hand_in")
    assert (user.find_widget("your_name").text(), user.find_widget("notes").toPlainText()) == (
        "Student 17",
        "Notes on the runs.",
    )
    user.window.close()

    saved = read_preferences(home)
    released_state, saved_state = (json.loads(preferences.pop("studio")) for preferences in (released, saved))
    assert released_state["own"].pop("settings").items() <= saved_state["own"].pop("settings").items()
    assert released_state.items() <= saved_state.items()
    for key in LAYOUT_KEYS:  # a splitter's state is written back only if it was restored
        assert released.pop(key) and saved.pop(key), key
    assert {key: str(saved[key]).lower() for key in released} == {key: str(released[key]).lower() for key in released}


def test_symbols_drawings_and_typed_costs_are_loaded(launch, tmp_path, home):
    install_fixtures(tmp_path, home)
    user = launch()
    user.wait_until_idle()
    assert user.find_widget("cost").findText("quartic", Qt.MatchFlag.MatchContains) >= 0
    user.trigger_action("symbols")
    user.wait_until_idle()
    assert [drawing.label for drawing in user.state.symbols.drawings] == ["cross"] * 5 + ["pause"] * 5 + ["roof ∧"] * 5
    user.window.close()
    for name in ("my-drawings.jsonl", "my-costs.toml", "symbols/Shapes.jsonl"):
        assert (home / name).read_bytes() == (FIXTURE_DIRECTORY / "home" / name).read_bytes()


def test_the_released_widget_names_are_present(user):
    for name in ("train", "pause", "step", "stop", "clear"):
        assert user.window.findChild(QAbstractButton, name) or user.window.findChild(QAction, name), name
    widget_types = {"canvas": QWidget, "prediction": QLabel, "learning_rate": QLineEdit, "network_view": QWidget}
    for name, widget_type in widget_types.items():
        assert user.window.findChild(widget_type, name), name
    assert not any(character.isdigit() for character in user.prediction)
    user.set_fields(data="Moons")
    user.wait_until_idle()
    assert user.find_widget("boundary").isVisible()
