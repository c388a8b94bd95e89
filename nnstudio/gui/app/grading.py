"""Opens the grading window, and shows its students' networks in the main window."""

from PySide6.QtWidgets import QMainWindow

from nnstudio.data.dataset import Dataset
from nnstudio.gui.app.navigator import Navigator
from nnstudio.gui.app.pages import Page
from nnstudio.gui.dialogs.grading.window import GradingWindow
from nnstudio.gui.models.app_state import AppState
from nnstudio.training.run import Run

NETWORK_PAGES = (Page.NETWORK, Page.LAYERS, Page.MAP, Page.ERRORS)  # these follow the active network


def show_grading_window(main_window: QMainWindow, state: AppState, navigator: Navigator) -> None:
    """The open assignment is the default, unless another is being graded. If it was edited, it is graded again."""
    window = main_window.findChild(GradingWindow) or _create_window(main_window, state, navigator)
    window.source_bar.set_lessons(state.lessons.available)
    model, lesson = window.model, state.lessons.current
    if lesson and lesson.is_assignment and lesson != model.lesson:
        is_grading_other = model.path and model.lesson and model.lesson.title != lesson.title
        if not is_grading_other:
            model.set_lesson(lesson)
    window.show()
    window.raise_()
    window.activateWindow()


def _create_window(main_window: QMainWindow, state: AppState, navigator: Navigator) -> GradingWindow:
    def show_network(run: Run, dataset: Dataset) -> None:
        state.data.cancel_loading()
        state.data.set_dataset(dataset)
        state.runs.select_run("")
        state.runs.uncheck_other_data()
        state.active_network.show_handed_in_run(run)
        current_page = navigator.get_container(Page.NETWORK).current
        navigator.show_page(current_page if current_page in NETWORK_PAGES else Page.NETWORK)

    window = GradingWindow(main_window, state.jobs)
    window.model.network_loaded.connect(show_network)
    window.main_window_requested.connect(main_window.raise_)
    window.main_window_requested.connect(main_window.activateWindow)
    return window
