import gc
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

import nnstudio
from nnstudio import nn
from nnstudio.gui.app import launch as launch_module
from nnstudio.gui.app.pages import Page

calls = []


class Swish(nn.Module):
    def forward(self, x):
        calls.append((self, self.training))
        self.x, self.s = x, 1 / (1 + np.exp(-x))
        return x * self.s

    def backward(self, grad_output):
        return grad_output * self.s * (1 + self.x * (1 - self.s))


def create_arguments():
    x = np.random.default_rng(0).normal(size=(90, 3))
    dataset = nnstudio.Dataset.from_arrays(x, np.where(x[:, 0] > 0, "high", "low"))
    return {"dataset": dataset, "model": nn.Sequential(nn.Linear(3, 6), Swish(), nn.Linear(6, 2)), "epochs": 3}


def visit_pages(user):
    for page in (Page.STEPS, Page.COSTS, Page.LAYERS, Page.MAP, Page.ERRORS, Page.DATA, Page.RUNS, Page.NETWORK):
        user.window.navigator.show_page(page)
        user.wait_until_refreshed()
        assert not user.message, page


@pytest.fixture
def show(user, monkeypatch):
    """Call `nnstudio.show` on the window of `user`, and call `interact` in place of the event loop."""

    def start_app():
        launch_module._keep_alive.append(SimpleNamespace(timer=QTimer()))
        return SimpleNamespace(exec=interactions.pop()), user.window

    def show_subject(subject, interact):
        interactions.append(interact)
        nnstudio.show(subject)

    interactions = []
    monkeypatch.setattr(launch_module, "start_app", start_app)
    monkeypatch.setattr(launch_module, "_keep_alive", [])
    monkeypatch.setattr(gc, "unfreeze", lambda: None)
    return show_subject


def test_the_window_steps_and_shows_a_training_with_a_users_layer(user, show):
    calls.clear()
    training = nnstudio.start_training(**create_arguments(), batch_size=8, paused=True)

    def interact():
        user.click_widget("step")
        user.wait_until_refreshed(lambda: user.state.active_network.run.step_count == 1)
        assert user.prediction in ("high", "low")
        user.click_widget("pause")
        user.wait_until_idle()
        assert [run.status for run in user.runs] == ["finished"]
        assert "Linear → Swish → Linear" in user.find_widget("network_notice").text()
        visit_pages(user)
        assert user.state.active_network.run is user.runs[0]

    show(training, interact)
    expected = nnstudio.train(**create_arguments(), batch_size=8)
    np.testing.assert_array_equal(training.wait().model.parameter_vector, expected.model.parameter_vector)
    training_layers, view_layers = ({layer for layer, is_training in calls if is_training == mode} for mode in (1, 0))
    assert not training_layers & view_layers


def test_files_without_their_code_or_data_open(user, tmp_path):
    arguments = create_arguments()
    nnstudio.train(**arguments).save(tmp_path / "own.safetensors")
    nnstudio.train(arguments["dataset"], hidden="4", epochs=3).save(tmp_path / "plain.safetensors")

    user.state.store_watcher.open_run(tmp_path / "own.safetensors")
    user.wait_until_refreshed(lambda: user.runs)
    assert len(user.state.runs.shown[0].history) == 3
    assert "load_run(path, model=...)" in user.find_widget("network_notice").text()
    visit_pages(user)

    user.state.store_watcher.open_run(tmp_path / "plain.safetensors")
    user.wait_until_refreshed(lambda: len(user.runs) == 2)
    assert user.prediction in ("high", "low")
    visit_pages(user)
    user.state.training.continue_run(user.runs[1], {})
    user.wait_until(lambda: "passed in from Python" in user.message)


@pytest.mark.slow
def test_show_returns_when_the_window_closes_and_restores_the_interpreter(qapp):
    def close_windows():
        names.extend(
            widget.state.active_network.name
            for widget in QApplication.topLevelWidgets()
            if hasattr(widget, "state") and widget.isVisible()
        )
        QApplication.closeAllWindows()

    names, expected = [], (gc.isenabled(), sys.getswitchinterval())
    run = nnstudio.train(**create_arguments())
    for _ in range(2):
        QTimer.singleShot(0, close_windows)
        nnstudio.show(run)
    assert len(names) == 2
    assert all(name.startswith("Python") for name in names)
    assert (gc.isenabled(), sys.getswitchinterval()) == expected
