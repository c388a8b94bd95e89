"""Training in the calling thread, or in the background."""

import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import replace
from os import PathLike
from pathlib import Path
from threading import Condition, Thread, current_thread, main_thread

from nnstudio.api.calls import enter_call, print_message
from nnstudio.api.datasets import DataArgument, Dataset, load_dataset
from nnstudio.api.display import format_status, render_run, show_progress
from nnstudio.api.planning import plan_from_keywords
from nnstudio.api.runs import Run
from nnstudio.cli.output import show_progress_bar
from nnstudio.nn import Module
from nnstudio.training import run as core
from nnstudio.training.control import TrainingControl
from nnstudio.training.planning import TrainingPlan
from nnstudio.training.run_training import train_run
from nnstudio.training.transfer.download import describe_download, download_weights
from nnstudio.training.transfer.weights import has_weights, load_weights_file

WAIT_SECONDS = 0.1  # on Windows, a signal does not interrupt a wait


def train(
    dataset: Dataset | DataArgument = "mnist",
    *,
    preset: str | PathLike[str] | None = None,
    model: Module | None = None,
    backbone: str | PathLike[str] | None = None,
    verbose: bool = True,
    **settings: object,
) -> Run:
    """Train one run, with the same weights as `nnstudio train`. An interrupt returns the run as far as it got.

    Args:
        dataset: A `Dataset`, or anything that `load_dataset` takes.
        preset: The name or the .toml file of the starting values. By default it suits the data.
        model: Your own model, in place of `hidden` and `activation`. A copy is trained: see `Run.model`.
        backbone: The directory of the pretrained weights for the transfer preset, in place of their download.
        verbose: Whether to show a progress bar and messages.
        settings: Any setting, by the name of its flag with underscores: hidden="64,32", learning_rate=0.01, epochs=5.
            `loss` may also be an `nn.Loss`, and `optimizer` a subclass of `nn.Optimizer`.
    """
    with enter_call():
        plan, control = _create_plan(dataset, preset, model, backbone, verbose, settings), TrainingControl()
        snapshots = train_run(plan.runs[0], plan.dataset, control, raises_errors=True)
        return _follow_snapshots(plan, snapshots, control, verbose)


def start_training(
    dataset: Dataset | DataArgument = "mnist",
    *,
    preset: str | PathLike[str] | None = None,
    model: Module | None = None,
    backbone: str | PathLike[str] | None = None,
    paused: bool = False,
    verbose: bool = True,
    **settings: object,
) -> Training:
    """Like `train`, but return at once. With `paused`, the first step waits for `resume`, `wait` or the window."""
    with enter_call():
        return Training(_create_plan(dataset, preset, model, backbone, verbose, settings), paused, verbose)


class Training:
    """A training on a background thread, from `start_training`."""

    def __init__(self, plan: TrainingPlan, paused: bool, verbose: bool) -> None:
        self._plan, self._verbose, self._control = plan, verbose, TrainingControl()
        self._snapshot, self._condition = plan.runs[0], Condition()
        self._error: Exception | None = None
        if paused:
            self.pause()
        self._thread = Thread(target=self._train, name="nnstudio-training", daemon=True)
        self._thread.start()

    @property
    def run(self) -> Run:
        """The run as it is now."""
        return Run(self._snapshot, self._plan.dataset)

    def pause(self) -> None:
        self._control.send_command("pause")

    def resume(self) -> None:
        self._control.send_command("go")

    def stop(self) -> Run:
        """End the training, and return the run as far as it got."""
        self._control.send_command("stop")
        return self.wait()

    def wait(self) -> Run:
        """Resume if paused, and return the final run. An exception of the training is raised here."""
        self.resume()
        run = _follow_snapshots(self._plan, self._iter_snapshots(), self._control, self._verbose)
        self._thread.join()
        if self._error:
            raise self._error
        return run

    def __repr__(self) -> str:
        return f"<Training on {self._snapshot.source.name}, {format_status(self._snapshot)}>"

    def _repr_html_(self) -> str:
        return render_run(self._snapshot, shows_progress=True)

    def _train(self) -> None:
        try:
            with enter_call():
                for snapshot in train_run(self._snapshot, self._plan.dataset, self._control, raises_errors=True):
                    self._publish_snapshot(snapshot)
        except Exception as error:
            self._error, message = error, f"Training failed: {type(error).__name__}: {error}"
            self._publish_snapshot(replace(self._snapshot, status="failed", message=message))

    def _publish_snapshot(self, snapshot: core.Run) -> None:
        with self._condition:
            self._snapshot = snapshot
            self._condition.notify_all()

    def _iter_snapshots(self) -> Iterator[core.Run]:
        """Yield the current snapshot, and then the latest one after each change, up to the final one."""
        yield (snapshot := self._snapshot)
        while snapshot.is_active:
            with self._condition:
                while self._snapshot is snapshot:
                    self._condition.wait(WAIT_SECONDS)
            yield (snapshot := self._snapshot)


def _create_plan(
    dataset: Dataset | DataArgument,
    preset: str | PathLike[str] | None,
    model: Module | None,
    backbone: str | PathLike[str] | None,
    verbose: bool,
    settings: Mapping[str, object],
) -> TrainingPlan:
    if not isinstance(dataset, Dataset):
        dataset = load_dataset(dataset, verbose=verbose)
    plan = plan_from_keywords(dataset, preset, model, settings)
    if backbone:
        load_weights_file(Path(backbone).expanduser())
    elif plan.runs[0].backbone and not has_weights():
        print_message(f"Downloading {describe_download()}. This happens once.")
        with show_progress_bar("Downloading") as report_progress:
            download_weights(report_progress)
    return plan


def _follow_snapshots(
    plan: TrainingPlan, snapshots: Iterator[core.Run], control: TrainingControl, verbose: bool
) -> Run:
    snapshot = plan.runs[0]
    with show_progress(snapshot, verbose) as report_progress, _stop_on_interrupt(control):
        try:
            for snapshot in snapshots:
                report_progress(snapshot)
        except KeyboardInterrupt:  # within a step, so the last complete snapshot is kept
            control.send_command("stop")
            if snapshot.parameters is None:
                raise
            report_progress(snapshot := replace(snapshot, status="stopped"))
    if snapshot.status == "stopped" and verbose:
        print_message(f"Stopped in epoch {snapshot.current_epoch}. The run holds what was trained.")
    if snapshot.message and (verbose or snapshot.status == "diverged"):
        print_message(snapshot.message)
    return Run(snapshot, plan.dataset)


@contextmanager
def _stop_on_interrupt(control: TrainingControl) -> Iterator[None]:
    """Make a first interrupt stop after the current step. A second one raises `KeyboardInterrupt` as usual."""
    if current_thread() is not main_thread() or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return

    def request_stop(*arguments: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        control.send_command("stop")

    signal.signal(signal.SIGINT, request_stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
