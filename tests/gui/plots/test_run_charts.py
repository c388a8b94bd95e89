"""Charts take their metric from the run's task, and their layers from its model."""

from copy import replace
from types import SimpleNamespace
from typing import ClassVar

import pytest

from nnstudio.gui.plots.run_charts import create_batch_loss_chart, create_history_chart, create_layer_chart
from nnstudio.tasks.base import Metric
from nnstudio.tasks.classification import ClassificationTask
from nnstudio.training.history import create_history
from tests.helpers import plan_small_run, train_small_run

RUNS_MODEL = SimpleNamespace(get_name=lambda run: "run", colors=SimpleNamespace(get_color=lambda run: 0))


class ErrorRateTask(ClassificationTask):
    metrics: ClassVar = (Metric("error", "Error rate", False, is_fraction=True),)


class DistanceTask(ClassificationTask):
    metrics: ClassVar = (Metric("distance", "Distance", False),)


def create_test_chart(dataset, task_type, baseline, test_scores):
    run = plan_small_run(dataset, hidden="5")
    task = task_type(classes=run.task.output_names, baseline=baseline)
    metric_name = task.metrics[0].name
    history = create_history(task, 2, 2)
    history["epoch"], history[f"test_{metric_name}"] = [1, 2], test_scores
    return create_history_chart([replace(run, task=task, history=history)], metric_name, ["test"], RUNS_MODEL)


@pytest.mark.parametrize(
    ("task_type", "baseline", "test_scores", "title", "formatted", "required_values"),
    [
        (ClassificationTask, 0.1, [0.7, 0.9], "Accuracy", "50.00%", (0.86,)),
        (ClassificationTask, 0.1, [0.2, 0.3], "Accuracy", "50.00%", (0, 1)),
        (ErrorRateTask, 0.9, [0.3, 0.1], "Error rate", "50.00%", (0.14,)),
        (ErrorRateTask, 0.9, [0.8, 0.7], "Error rate", "50.00%", (0, 1)),
        (DistanceTask, 0.9, [8, 3], "Distance", "0.5", ()),
    ],
)
def test_the_chart_follows_the_task(small_mnist, task_type, baseline, test_scores, title, formatted, required_values):
    chart = create_test_chart(small_mnist, task_type, baseline, test_scores)
    assert (chart.title, chart.format_value(0.5), chart.is_fraction) == (title, formatted, "%" in formatted)
    assert [line.y.tolist() for line in chart.lines] == [test_scores]
    assert [annotation.y for annotation in chart.annotations] == [baseline]
    assert chart.required_values == pytest.approx(required_values)


def test_a_layer_without_parameters_has_a_number_but_no_curve(small_mnist):
    chart = create_layer_chart([plan_small_run(small_mnist, hidden="conv2:3,pool,5")], "gradient_norm", RUNS_MODEL)
    assert [key.label for key in chart.legend] == ["Layer 1", "Layer 3", "Output"]


def test_a_run_without_batch_losses_says_so(small_mnist):
    chart = create_batch_loss_chart([replace(plan_small_run(small_mnist), epoch=3, name="old")], RUNS_MODEL)
    assert (chart.lines, [annotation.text for annotation in chart.annotations]) == ([], ["Not recorded for old"])


def test_among_many_runs_only_the_selected_training_curve_is_at_full_strength(small_mnist):
    trained = train_small_run(small_mnist, epochs=1)
    runs = [replace(trained, id=name, name=name) for name in "abc"]
    chart = create_history_chart(runs, "loss", ["train", "test"], RUNS_MODEL, selected_id="b")
    assert [line.key.label for line in chart.lines if line.is_faded] == ["a, training", "c, training"]
