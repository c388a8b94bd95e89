import gc
import multiprocessing
import threading
from functools import cache

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from nnstudio.lessons.schema import list_bundled_lessons, load_lesson
from tests.gui.user import User


@pytest.fixture(scope="session", autouse=True)
def freeze_imported_objects():
    """Exempt the modules and the collected tests from garbage collection, which each window test runs twice."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def train_in_process(request, monkeypatch):
    """Train a plan's runs in series, as on one core. Starting worker processes costs more than small runs do."""
    if not any(map(request.node.get_closest_marker, ("worker_processes", "slow"))):
        monkeypatch.setattr("nnstudio.training.sweep.count_cores", lambda: 1)


@pytest.fixture(scope="session", autouse=True)
def cache_bundled_lessons():
    """Parse each bundled lesson once for all windows. Each window gets its own copy."""
    bundled_names, load_cached_lesson = set(list_bundled_lessons()), cache(load_lesson)

    def load_lesson_copy(name):
        return load_cached_lesson(name).model_copy() if name in bundled_names else load_lesson(name)

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("nnstudio.gui.models.lessons.load_lesson", load_lesson_copy)
        yield


@pytest.fixture
def launch(qtbot, qapp):
    """Yield a function that opens a window and returns its `User`. Fail if a thread, process or window leaks."""
    users, threads, font = [], set(threading.enumerate()), qapp.font()
    gc.disable()  # as in the app: the collector must not destroy a widget from another thread

    def open_window(path=None, font=font):
        for user in [user for user in users if not user.window.isVisible()]:
            users.remove(user)
            user.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        qapp.setFont(font)
        qapp.setStyleSheet("")  # as at launch
        users.append(User(qtbot, path))
        return users[-1]

    yield open_window
    for user in users:
        user.window.close()
        assert not user.window.isVisible()
        user.window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    qapp.setFont(font)
    qapp.clipboard().clear()
    gc.collect()
    gc.enable()
    assert not [thread for thread in set(threading.enumerate()) - threads if not thread.name.startswith("Dummy")]
    assert not multiprocessing.active_children()
    assert not [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()]


@pytest.fixture
def user(launch):
    return launch()
