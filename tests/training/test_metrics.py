"""The metrics that are reported about runs, against values worked by hand."""

from copy import replace

import numpy as np
import pytest

from nnstudio.analysis.calibration import Calibration
from nnstudio.analysis.run_summaries import build_summary_table
from nnstudio.data.dataset import Dataset
from nnstudio.data.examples import Examples
from nnstudio.nn.outputs import OUTPUTS
from nnstudio.tasks.classification import ClassEvaluation, ClassPredictions
from nnstudio.training.data_matching import check_training_data
from nnstudio.training.history import create_history
from nnstudio.training.planning import plan_continuation, plan_training
from nnstudio.training.presets import load_preset
from tests.helpers import plan_small_run, raises_input_error, train_small_run


def make_predictions(outputs):
    outputs = np.array(outputs)
    return ClassPredictions(tuple("abc")[: outputs.shape[1]], OUTPUTS["softmax"], outputs, outputs.argmax(axis=1))


def make_ended_run(run, accuracies, **labels):
    history = create_history(run.task, 2, len(accuracies))
    history["test_accuracy"] = accuracies
    scores = {"validation_accuracy": accuracies[0], "test_accuracy": accuracies[-1]}
    return replace(run, **{"status": "finished", "history": history, "metrics": scores} | labels)


def test_a_summary_has_the_mean_and_the_deviation_of_the_finished_seeds(small_mnist):
    run = plan_small_run(small_mnist)
    runs = [make_ended_run(run, each, group="g", variant="both") for each in ([0.5, 0.9, 0.8], [0.7, 0.6, 0.8])]
    runs += [
        make_ended_run(run, [0.1], group="g", variant="both", status="stopped"),
        make_ended_run(run, [0.25], id="alone"),
    ]
    assert build_summary_table(runs, {"alone": "Mine"})[1:] == [
        ["both", "2 of 3", "60.00% ± 14.14 of 100", "85.00% ± 7.07 of 200", "80.00% ± 0.00 of 200"],
        ["Mine", "1 of 1", "25.00% of 100", "25.00% of 200", "25.00% of 200"],
    ]


def test_runner_up_needs_a_small_margin_and_low_confidence_starts_below_60_percent():
    answers = make_predictions([[0.1, 0.5, 0.4], [0.2, 0.7, 0.1], [0.59, 0.2, 0.21]])
    assert [answers.find_runner_up(index) for index in range(3)] == ["c", None, None]
    assert [answers.is_low_confidence(index) for index in range(3)] == [True, False, True]
    assert make_predictions([[0.45, 0.55]]).find_runner_up() == "a"


def test_the_calibration_error_weighs_each_bin_by_its_examples():
    answers = make_predictions([[0.9, 0.1], [0.9, 0.1], [0.9, 0.1], [0.45, 0.55]])
    found = Calibration.from_evaluation(
        ClassEvaluation(Examples(np.zeros((4, 1)), np.array([0, 0, 1, 1]), ("a", "b")), answers)
    )
    assert found.error == pytest.approx(3 / 4 * (0.9 - 2 / 3) + 1 / 4 * (1 - 0.55))


def test_a_run_that_went_back_to_an_epoch_is_continued_from_that_epochs_time(small_mnist):
    run = replace(train_small_run(small_mnist, epochs=4), restored_epoch=3)
    [continued] = plan_continuation(small_mnist, run, {}).runs
    assert (continued.first_epoch, continued.first_seconds) == (3, run.history["seconds"][2])


def test_the_same_images_under_other_names_do_not_fit_a_run(small_mnist):
    pool, test = (part.rename_classes({"0": "zero"}) for part in (small_mnist.train_validation, small_mnist.test))
    with raises_input_error("incompatible-data"):
        check_training_data(
            plan_small_run(small_mnist), Dataset(small_mnist.source, pool, test, small_mnist.preprocessor)
        )


@pytest.mark.parametrize(
    ("vary", "seeds", "code", "cause"),
    [({"seed": [1, 2]}, 2, "invalid-sweep", "seeds"), ({"l2": list(range(11))}, 91, "size-limit", "1,001 runs")],
)
def test_a_sweep_that_makes_no_sense_or_is_too_large_is_refused(small_mnist, vary, seeds, code, cause):
    with raises_input_error(code, cause):
        plan_training(small_mnist, load_preset("classic"), {}, vary, seeds)
