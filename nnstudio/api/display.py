"""A run's summary and curves for notebooks, and the progress bar of a training."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

from tqdm import tqdm

from nnstudio.export.report.charts import build_chart_section
from nnstudio.export.templates import render_template
from nnstudio.tasks.base import SPLITS
from nnstudio.training.run import Run
from nnstudio.training.run_names import describe_shared_settings

NOTEBOOK_UPDATE_SECONDS = 0.5


def get_shell() -> Any:
    """Return IPython's shell, or None if this is a plain Python process."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def format_status(run: Run) -> str:
    """Return text such as "finished, epoch 8 of 8: validation accuracy 98.10%, test accuracy 98.00%"."""
    if run.feature_progress is not None:
        return f"computing the backbone's features, {run.feature_progress:.0%}"
    metric = run.task.metrics[0]
    label = metric.label.lower() if metric.is_fraction else metric.label
    values = {split: run.get_final_metric(f"{split}_{metric.name}") for split in SPLITS[1:]}
    scores = [f"{split} {label} {metric.format_value(value)}" for split, value in values.items() if value is not None]
    status = f"{run.status}, epoch {run.current_epoch} of {run.last_epoch}"
    return f"{status}: {', '.join(scores)}" if scores else status


def render_run(run: Run, shows_curves: bool = True, shows_progress: bool = False) -> str:
    """Return HTML in which every name is escaped."""
    requirement = run.custom.describe_requirement() if run.custom.lacks_model else ""
    return render_template(
        "notebook.html",
        status=format_status(run),
        progress=run.progress_fraction if shows_progress else None,
        paragraphs=filter(None, [run.name, describe_shared_settings([run]), run.message, requirement] * shows_curves),
        section=build_chart_section([run], {run.id: run.name}) if shows_curves else None,
    )


@contextmanager
def show_progress(run: Run, is_enabled: bool) -> Iterator[Callable[[Run], None]]:
    """Yield a callback for the snapshots of `run`. A notebook shows a bar and live curves, and a terminal a bar."""
    if is_enabled and hasattr(get_shell(), "kernel"):
        yield _create_notebook_callback(run)
        return
    bar_format = "{percentage:3.0f}% |{bar:20}| {remaining} left, {desc}"
    with tqdm(total=1.0, bar_format=bar_format, disable=None if is_enabled else True, miniters=0) as bar:

        def update_bar(snapshot: Run) -> None:
            if not bar.disable:
                bar.set_description_str(format_status(snapshot), refresh=False)
                bar.update(min(snapshot.progress_fraction, 1) - bar.n)

        yield update_bar


def _create_notebook_callback(run: Run) -> Callable[[Run], None]:
    """The curves disappear at the end, where the run itself displays them."""

    def render_bundle(snapshot: Run) -> dict[str, str]:
        html = render_run(snapshot, shows_curves=snapshot.status == "running", shows_progress=True)
        return {"text/html": html, "text/plain": format_status(snapshot)}

    handle = sys.modules["IPython"].display.display(render_bundle(run), raw=True, display_id=True)
    next_time = monotonic() + NOTEBOOK_UPDATE_SECONDS

    def update_output(snapshot: Run) -> None:
        nonlocal next_time
        if not snapshot.is_active or monotonic() > next_time:
            handle.update(render_bundle(snapshot), raw=True)
            next_time = monotonic() + NOTEBOOK_UPDATE_SECONDS

    return update_output
