import numpy as np

from nnstudio.analysis.residuals import create_error_plots, format_coverage_notes
from nnstudio.data.examples import Examples
from nnstudio.tasks.regression import RegressionTask, ValueEvaluation, ValuePredictions


def create_evaluation(targets, values, sigmas=None):
    targets, values = np.array(targets, float), np.array(values, float)
    predictions = ValuePredictions(RegressionTask(), values[:, None], values, sigmas)
    return ValueEvaluation(Examples(targets[:, None], targets), predictions)


def test_a_perfect_prediction_lies_on_the_line_of_each_plot():
    diagonal_plot, residual_plot = create_error_plots(create_evaluation([1, 2, 7], [1, 5, 6]))
    (x, y), (low_x, high_y), _ = diagonal_plot.to_fractions()
    assert x == y and low_x < high_y
    assert residual_plot.y.tolist() == [0, -3, 1] and residual_plot.to_fractions()[0, 1] == 0.5


def test_an_example_without_a_prediction_is_counted_and_not_ranked():
    evaluation = create_evaluation([0, 0, 0, 0, 0], [1, np.nan, -5, 3, 0], sigmas=np.ones(5))
    assert evaluation.rank_by_error(2).tolist() == [2, 3]
    assert evaluation.rank_by_error(9).tolist() == [2, 3, 0, 4]
    assert format_coverage_notes(evaluation) == (
        "The 95% band covers 40.0% of the true values. The metrics leave out 1 example with no prediction."
    )
