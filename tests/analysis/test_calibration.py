import numpy as np
import pytest

from nnstudio.analysis.calibration import Calibration
from nnstudio.data.examples import Examples
from nnstudio.tasks.classification import ClassEvaluation, ClassPredictions


def test_calibration_matches_worked_example():
    """Two predictions have confidence 0.9 and one of them is correct; two have 0.55 and both are correct."""
    outputs = np.array([[0.9, 0.1], [0.1, 0.9], [0.55, 0.45], [0.45, 0.55]])
    predictions = ClassPredictions(("a", "b"), None, outputs, outputs.argmax(axis=1))
    calibration = Calibration.from_evaluation(
        ClassEvaluation(Examples(outputs, np.array([0, 0, 0, 1]), ("a", "b")), predictions)
    )
    assert (calibration.error, calibration.mean_confidence) == pytest.approx(((0.4 + 0.45) / 2, 0.725))
