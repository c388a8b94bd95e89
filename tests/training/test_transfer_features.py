"""Training a head on cached features."""

from collections import deque

import numpy as np
import pytest

from nnstudio.data.dataset import DataSource
from nnstudio.errors import InputError
from nnstudio.training.control import TrainingControl
from nnstudio.training.evaluation import compute_run_logits
from nnstudio.training.planning import plan_continuation, plan_training
from nnstudio.training.presets import load_preset
from nnstudio.training.run_training import train_run
from nnstudio.training.sweep import train_runs
from nnstudio.training.transfer import features
from nnstudio.training.transfer.feature_cache import FeatureCache
from tests.backbone import backbone_weights  # noqa: F401

pytestmark = pytest.mark.usefixtures("backbone_weights")
SIZES = {"train_size": 8, "validation_size": 2, "test_size": 3, "epochs": 2}


@pytest.fixture
def batch_sizes(monkeypatch):
    """The size of each batch that the backbone runs on."""
    sizes, run_without_caches = [], features.run_without_caches
    monkeypatch.setattr(
        features, "run_without_caches", lambda *args: sizes.append(len(args[1])) or run_without_caches(*args)
    )
    return sizes


def test_each_used_image_is_computed_once_and_nothing_is_written(small_mnist, batch_sizes, home):
    plan = plan_training(small_mnist, load_preset("transfer"), SIZES, {"hidden": ["resnet18", "resnet18,4"]})
    runs = [run for run in train_runs(plan, TrainingControl()) if not run.is_active]
    assert [(run.status, run.settings.hidden) for run in runs] == [
        ("finished", ("resnet18",)),
        ("finished", ("resnet18", 4)),
    ]
    [continuation] = plan_continuation(small_mnist, runs[1], {"epochs": 1}).runs
    [run] = deque(train_run(continuation, small_mnist, TrainingControl()), 1)
    inputs = small_mnist.test.inputs[:3]
    logits = compute_run_logits(run, inputs)
    assert (run.status, len(run.history), sum(batch_sizes)) == ("finished", 3, 13)
    np.testing.assert_allclose(logits, compute_run_logits(run, inputs, run.build_model()), atol=1e-3)
    assert not home.exists()


def test_feature_extraction_reports_progress_and_stops(small_mnist, monkeypatch):
    monkeypatch.setattr(features, "MAX_BATCH_SIZE", 2)
    [run], control, fractions = plan_training(small_mnist, load_preset("transfer"), SIZES).runs, TrainingControl(), []
    for snapshot in train_run(run, small_mnist, control):
        fractions.append(snapshot.feature_progress)
        if snapshot.feature_progress:
            control.send_command("stop")
    assert (fractions, snapshot.status, snapshot.parameters) == ([0, 2 / 13, None], "stopped", None)


@pytest.mark.parametrize("name", ["distortion", "random_shift", "pen_styles"])
def test_requested_augmentation_is_refused(small_mnist, name):
    with pytest.raises(InputError, match="features of each image once") as error:
        plan_training(small_mnist, load_preset("transfer"), {name: 0.1})
    assert error.value.setting == name.replace("_", "-")


def test_augmentation_of_a_preset_is_turned_off(small_mnist):
    assert load_preset("quick").resolve_settings(small_mnist, {"hidden": "resnet18"}).pen_styles == 0


def test_explicit_image_size_wins_over_the_preset():
    adapt_source = load_preset("transfer").adapt_source
    assert adapt_source(DataSource(path="photos")).image_size == (224, 224)
    assert adapt_source(DataSource(path="photos", image_size=64)).image_size == (64, 64)
    assert adapt_source(DataSource()) == DataSource()


def test_disk_cache_drops_the_oldest_and_recovers_from_damage(tmp_path):
    def open_cache():
        cache = FeatureCache(max_image_count=3)
        cache.path = tmp_path / "features.sqlite"
        return cache

    values = {bytes([index]): np.full(512, index, np.float32) for index in range(5)}
    open_cache().path.write_bytes(b"not a database" * 100)
    assert open_cache().find_features(list(values)) == {}
    open_cache().save_features(values)
    cached = open_cache().find_features(list(values))
    assert {key: array[511] for key, array in cached.items()} == {b"\2": 2, b"\3": 3, b"\4": 4}
