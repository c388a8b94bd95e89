import numpy as np
import onnxruntime
import pytest

from nnstudio.analysis.plane import compute_plane_images, get_neuron_parameters, with_neuron_parameters
from nnstudio.data.dataset import DataSource, load_dataset
from nnstudio.data.synthetic.points import GENERATORS, Point, create_point, ensure_validation_points
from nnstudio.export.onnx import encode_onnx
from nnstudio.training.control import TrainingControl
from nnstudio.training.evaluation import predict_classes
from nnstudio.training.planning import plan_training
from nnstudio.training.presets import load_preset
from nnstudio.training.run_training import train_run
from tests.helpers import train_to_end


def train_on_points(name, control=None, **changes):
    data = load_dataset(DataSource(path=f"points:{name}"))
    [run] = plan_training(data, load_preset("points"), changes).runs
    return list(train_run(run, data, control or TrainingControl()))[-1]


@pytest.mark.parametrize("name", GENERATORS)
def test_the_preset_learns_every_set_on_every_seed(name):
    runs = [train_on_points(name, seed=seed) for seed in range(5)]
    assert min(run.get_final_metric(f"{split}_accuracy") for run in runs for split in ("validation", "test")) >= 0.97


@pytest.mark.parametrize("preset", ["points", "quick", "classic"])
def test_built_in_points_have_a_balanced_validation_split(preset):
    data = load_dataset(DataSource(path="points:moons"))
    [run] = plan_training(data, load_preset(preset), {}).runs
    splits = run.split_sizes.select_examples(data)
    counts = {name: examples.count_classes().tolist() for name, examples in splits.items()}
    assert counts == {"train": [120, 120], "validation": [30, 30], "test": [50, 50]}
    assert len(np.unique(np.vstack([examples.inputs for examples in splits.values()]), axis=0)) == 400


@pytest.mark.parametrize("changes", [{"train_size": 300}, {"validation_size": 0}])
def test_all_300_points_can_still_be_trained_on(changes):
    [run] = plan_training(load_dataset(DataSource(path="points:xor")), load_preset("points"), changes).runs
    assert (run.split_sizes.train, run.split_sizes.validation) == (300, 0)


def test_a_preset_that_fixes_both_sizes_keeps_its_split(tmp_path):
    (path := tmp_path / "exported.toml").write_text("train-size = 270\nvalidation-size = 30")
    [run] = plan_training(load_dataset(DataSource(path="points:xor")), load_preset(str(path)), {}).runs
    assert (run.split_sizes.train, run.split_sizes.validation) == (270, 30)


def count_classes_by_split(points):
    data = load_dataset(DataSource(path="points:own", points=tuple(points)))
    [run] = plan_training(data, load_preset("points"), {}).runs
    return {name: split.count_classes().tolist() for name, split in run.split_sizes.select_examples(data).items()}


def test_points_placed_class_by_class_are_validated_in_every_class():
    points = []
    for index in range(42):
        points.append(create_point(points, index / 20, 0, int(index >= 21)))
    assert count_classes_by_split(points) == {"train": [14, 14], "validation": [3, 3], "test": [4, 4]}


def test_the_first_points_added_to_a_built_in_set_are_trained_on():
    points = DataSource(path="points:blobs").list_points()
    for _ in range(4):
        points.append(create_point(points, 2.7, 2.7, 0))
    assert points[-4:] == [Point(2.7, 2.7, 0)] * 4


def test_stored_points_keep_their_split_until_validation_points_are_assigned():
    points = [Point(index / 20, 0, index // 12, index % 6 == 5) for index in range(24)]
    assert count_classes_by_split(points) == {"train": [10, 10], "test": [2, 2]}
    expected = {"train": [8, 8], "validation": [2, 2], "test": [2, 2]}
    assert count_classes_by_split(ensure_validation_points(points)) == expected


def test_a_step_rate_limit_never_changes_the_result():
    (slow := TrainingControl()).set_max_steps_per_second(400)
    paced, flat_out = (train_on_points("spiral", control, epochs=6, dropout=0.2) for control in (slow, None))
    assert np.array_equal(paced.parameters, flat_out.parameters)
    assert np.array_equal(paced.history["test_loss"], flat_out.history["test_loss"])


@pytest.mark.parametrize(("name", "made"), [("xor", "x1*x2"), ("circle", "x₁², x2^2")])
def test_an_engineered_feature_does_a_hidden_layers_work(name, made):
    assert train_on_points(name, hidden="none").get_final_metric("test_accuracy") < 0.8
    assert train_on_points(name, hidden="none", made_inputs=made).get_final_metric("test_accuracy") >= 0.97


def test_engineered_features_worked_by_hand_and_exported():
    run = train_on_points("xor", made_inputs="x1x2 x1x1", epochs=2)
    assert run.preprocessor.feature_names == ["x₁", "x₂", "x₁²", "x₁x₂"]
    assert run.preprocessor.transform(np.array([[2.0, -3.0]])).ravel().tolist() == [2, -3, 4, -6]
    [outputs] = onnxruntime.InferenceSession(encode_onnx(run)).run(None, {"features": np.float32([[2, -3, 4, -6]])})
    np.testing.assert_allclose(outputs, predict_classes(run, np.array([[2.0, -3.0]])).outputs, atol=1e-5)


def test_one_neuron_is_the_difference_of_the_outputs():
    run = with_neuron_parameters(train_on_points("blobs", hidden="none", epochs=1), np.array([1, -2, 0.5]))
    assert get_neuron_parameters(run).tolist() == [1, -2, 0.5]
    assert (run.metrics, len(run.history)) == ({}, 0)
    # The top left cell of six lies at (−2.5, 2.5), where z = −2.5 − 5 + 0.5.
    assert compute_plane_images(run, 6)[-1][0, 0, 0] == pytest.approx(1 / (1 + np.exp(7)), rel=1e-4)


def test_a_table_with_two_features_takes_engineered_features(tmp_path):
    pool = load_dataset(DataSource(path="points:circle")).train_validation
    np.savetxt(tmp_path / "t.csv", np.c_[pool.inputs * (100, 0.1), pool.targets], delimiter=",")
    data = load_dataset(DataSource(path=tmp_path / "t.csv"))
    [run] = plan_training(data, load_preset("points"), {"hidden": "none", "made_inputs": "x1x1 x2x2"}).runs
    assert train_to_end(run, data).get_final_metric("test_accuracy") >= 0.97


def test_points_on_the_command_line(nnstudio):
    assert nnstudio("describe points:moons --count 80 --json")[0]["count"] == 80
    noisy = nnstudio("train --preset points --data points:moons --noise 0.8 --epochs 20 --out run --json")[-2]
    [score] = nnstudio("evaluate --model run points:moons --json")
    assert score["part"] == "test" and score["accuracy"] == noisy["test_accuracy"] < 0.95
    for flags, cause in (
        ("--data points:moon", "Did you mean moons"),
        ("--data points:xor --count 2", "count"),
        ("--noise 1", "built-in points"),
        ("--made-inputs x1x2", "two features"),
        ("--data points:xor --made-inputs x3", "x1x1, x2x2"),
    ):
        assert cause in nnstudio(f"train {flags}", 2)
    assert "not trained on points" in nnstudio("evaluate points:xor", 2)
