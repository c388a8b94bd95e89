import pytest

from nnstudio.data.dataset import load_mnist
from nnstudio.storage.run_file import BUNDLED_MODEL, open_model
from nnstudio.training.evaluation import evaluate_classes
from nnstudio.training.presets import load_preset

MODEL = open_model(None)


def test_bundled_model_is_small_and_matches_its_preset():
    assert BUNDLED_MODEL.stat().st_size <= 3_000_000
    assert MODEL.settings == load_preset("handwriting").settings
    assert evaluate_classes(MODEL, load_mnist().test).correct_count == pytest.approx(
        10_000 * MODEL.get_final_metric("test_accuracy"), abs=1
    )
