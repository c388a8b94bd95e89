"""Opens the window from Python. Qt is imported only here, and only when `show` is called."""

from threading import current_thread, main_thread

from nnstudio.api.calls import enter_call
from nnstudio.api.datasets import Dataset
from nnstudio.api.display import get_shell
from nnstudio.api.runs import Run
from nnstudio.api.training import Training
from nnstudio.errors import InputError


def show(subject: Run | Training | Dataset | None = None) -> None:
    """Open the window on a run, a training in progress or a dataset, and return when it is closed.

    After `%gui qt` in IPython or a notebook, it returns at once. Closing the window stops a training that it shows.
    The window keeps the run in its list, as it does every run that it opens.
    """
    if not isinstance(subject, Run | Training | Dataset | None):
        message = f"show takes a Run, a Training or a Dataset, not a {type(subject).__name__}."
        raise InputError(message, code="invalid-value")
    if current_thread() is not main_thread():
        raise InputError("show must be called on the main thread, where Qt runs.", code="wrong-thread")
    from nnstudio.gui.app.launch import open_embedded_window

    has_event_loop = str(getattr(get_shell(), "active_eventloop", "")).startswith("qt")
    with enter_call(), open_embedded_window(blocks=not has_event_loop) as state:
        from nnstudio.gui.app.python_session import show_run, show_training

        if isinstance(subject, Training) and subject._snapshot.is_active:
            show_training(state, subject._plan, subject._control, subject._iter_snapshots())
        elif isinstance(subject, Training | Run):
            run = subject.run if isinstance(subject, Training) else subject
            show_run(state, run._snapshot, run._dataset)
        elif subject is not None:
            state.data.set_dataset(subject)
            state.data.opened.emit()
