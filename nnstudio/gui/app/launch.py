"""Starts Qt and opens the window, or reports why Qt cannot start."""

import ctypes
import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

# Before Qt: PySide6's import hook inspects each new module, which makes pydantic's lazy imports circular.
import pydantic.fields  # noqa: F401

from nnstudio.errors import InputError
from nnstudio.gui.models.error_log import log_unhandled_errors

if TYPE_CHECKING:  # Qt is imported late, so that an ImportError can be explained
    from PySide6.QtWidgets import QApplication

    from nnstudio.gui.app.main_window import MainWindow
    from nnstudio.gui.models.app_state import AppState

_keep_alive: list[Any] = []

NO_DISPLAY = "there is no display to open a window on. Start it from a desktop, or train without one: nnstudio train"
MISSING_LIBRARY = (
    "Qt lacks a system library ({}). In a checkout, ./run installs what is missing. On Debian or Ubuntu it is usually: "
    "sudo apt install libxcb-cursor0 libegl1 libxkbcommon-x11-0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0"
)


def open_window(path: Path | None) -> int:
    app, window = start_app()
    from nnstudio.gui.app.file_opening import open_path

    signal.signal(signal.SIGINT, lambda *_: window.close())
    with log_unhandled_errors(window.state.notifier.show_error):
        if path:
            open_path(window.state, path)
        return app.exec()


@contextmanager
def open_embedded_window(blocks: bool) -> Iterator[AppState]:
    """Open the window inside another program, and yield its state to be filled. Then run the event loop if `blocks`.

    Otherwise the program must run one. What `start_app` changes in the interpreter is undone when the window closes.
    """
    collects_garbage, switch_interval = gc.isenabled(), sys.getswitchinterval()
    app, window = start_app()
    collector = _keep_alive.pop()

    from PySide6.QtCore import QTimer

    def restore_if_closed() -> None:
        if timer.isActive() and not window.isVisible():
            timer.stop()
            collector.timer.stop()
            gc.unfreeze()
            sys.setswitchinterval(switch_interval)
            if collects_garbage:
                gc.enable()

    timer = QTimer(window, interval=200)  # it also lets Python handle signals while the window is idle
    timer.timeout.connect(restore_if_closed)
    timer.start()
    _keep_alive.append(window)  # the garbage collector must not destroy it on another thread
    try:
        yield window.state
        if blocks:
            previous_handler = signal.signal(signal.SIGINT, lambda *_: window.close())
            app.exec()
            signal.signal(signal.SIGINT, previous_handler)
    finally:
        if blocks:
            window.close()
            restore_if_closed()


def start_app() -> tuple[QApplication, MainWindow]:
    app = _start_qt()
    app.setApplicationName("NN Studio")
    app.setDesktopFileName("nnstudio")
    gc.disable()  # a collection would free nothing while the modules load

    from pyqtgraph.util.garbage_collector import GarbageCollector

    from nnstudio.gui.app.main_window import MainWindow

    # The automatic collector might destroy a widget on the training thread. This one runs on the GUI thread.
    _keep_alive.append(GarbageCollector())
    sys.setswitchinterval(0.001)  # limits how long the GUI thread waits for the GIL
    window = MainWindow()
    window.show()
    gc.freeze()  # these objects live until exit, and scanning them again would stall the window
    return app, window


def _start_qt() -> QApplication:
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise InputError(NO_DISPLAY, code="no-display")
    try:
        from PySide6.QtCore import QtMsgType, qInstallMessageHandler
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise InputError(MISSING_LIBRARY.format(error), code="missing-library") from error

    def exit_on_fatal_message(kind: QtMsgType, context: object, message: str) -> None:
        if kind == QtMsgType.QtFatalMsg:
            print(f"nnstudio: {_diagnose_qt_failure(message)}", file=sys.stderr, flush=True)
            os._exit(2)

    qInstallMessageHandler(exit_on_fatal_message)
    instance = QApplication.instance()
    app = instance if isinstance(instance, QApplication) else QApplication(sys.argv[:1])
    qInstallMessageHandler(None)
    return app


def _diagnose_qt_failure(message: str) -> str:
    from PySide6.QtCore import QLibraryInfo

    plugin = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath), "platforms", "libqxcb.so")
    if not plugin.exists() or os.environ.get("QT_QPA_PLATFORM", "xcb") != "xcb":
        return message
    try:
        ctypes.CDLL(str(plugin))
    except OSError as error:
        return MISSING_LIBRARY.format(error)
    return NO_DISPLAY
