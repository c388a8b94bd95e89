import threading
from copy import replace

import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from nnstudio.data.dataset import Dataset, load_mnist
from nnstudio.nn.builder import find_trainable_layers
from nnstudio.nn.train_step import TrainStep
from nnstudio.parallel.sharding import count_shards
from nnstudio.training.control import TrainingControl
from nnstudio.training.evaluation import evaluate_classes, predict_classes
from nnstudio.training.planning import plan_continuation, plan_run
from nnstudio.training.run_training import train_run
from nnstudio.training.split_sizes import SplitSizes
from tests.helpers import plan_small_run, train_small_run, train_to_end


def plan_continued_run(run, dataset, **changes):
    return plan_continuation(dataset, run, changes).runs[0]


def train_reference(start, images, orders):
    """Tanh layers under a softmax, one batch at a time, in float64 and with nothing shared or reused."""
    settings, count = start.settings, len(images)
    values = [
        part.astype(float)
        for layer in find_trainable_layers(start.build_model())
        for part in (layer.weight.data, layer.bias.data)
    ]
    first, second, steps, losses = [0] * len(values), [0] * len(values), 0, []
    for order in orders:
        losses.append(0)
        for chosen in np.split(order, range(settings.batch_size, count, settings.batch_size)):
            a, y = [images.inputs[chosen] / 255], np.eye(10)[images.targets[chosen]]
            for w, b in zip(values[::2], values[1::2], strict=True):
                a.append(np.tanh(z := a[-1] @ w.T + b))
            losses[-1] -= np.sum(y * log_softmax(z, axis=1)) / count
            delta, gradients = (softmax(z, axis=1) - y) / len(chosen), []
            for w, below in zip(values[-2::-2], a[-2::-1], strict=True):
                gradients = [delta.T @ below + settings.l2 / count * w, delta.sum(axis=0), *gradients]
                delta = delta @ w * (1 - below**2)
            total = settings.epochs * np.ceil(count / settings.batch_size)
            rate = settings.learning_rate * (1 - steps / total if settings.schedule == "linear" else 1)
            steps += 1
            for i, g in enumerate(gradients):
                if settings.optimizer == "adam":
                    first[i], second[i] = 0.9 * first[i] + 0.1 * g, 0.999 * second[i] + 0.001 * g**2
                    values[i] -= rate * first[i] / (1 - 0.9**steps) / (np.sqrt(second[i] / (1 - 0.999**steps)) + 1e-8)
                else:
                    first[i] = (0.9 if settings.optimizer == "momentum" else 0) * first[i] - rate * g
                    values[i] += first[i]
    return values, losses


@pytest.mark.parametrize(
    "changes",
    [
        {"train_size": 13, "batch_size": 10},
        {"train_size": 13, "batch_size": 100},
        {"train_size": 40, "batch_size": 1, "l2": 2},
        {"train_size": 205, "optimizer": "momentum", "schedule": "linear", "learning_rate": 0.02},
        {"hidden": "300,20", "batch_size": 128, "optimizer": "adam", "learning_rate": 0.001, "l2": 1},  # two threads
    ],
)
def test_training_equals_a_plain_reference(small_mnist, changes):
    defaults = {"hidden": "12,8", "activation": "tanh", "cost": "log-likelihood", "learning_rate": 0.05}
    reports = list(train_run(plan_small_run(small_mnist, **defaults | changes), small_mnist, TrainingControl()))
    start, end = reports[0], reports[-1]
    assert count_shards(start.architecture.size, start.batch_size) == (2 if "hidden" in changes else 1)
    shuffling = np.random.default_rng([0, 0]).spawn(2)[1].spawn(1)[0]
    orders = [shuffling.permutation(end.split_sizes.train) for _ in range(2)]
    values, losses = train_reference(start, small_mnist.train_validation[: end.split_sizes.train], orders)
    for layer, w, b in zip(find_trainable_layers(end.build_model()), values[::2], values[1::2], strict=True):
        np.testing.assert_allclose(
            np.column_stack([layer.weight.data, layer.bias.data]), np.column_stack([w, b]), atol=1e-4
        )
    assert end.history["train_loss"] == pytest.approx(losses, rel=1e-4)


def test_held_out_metrics_are_a_clean_pass_without_dropout_or_the_l2_term(small_mnist):
    run = train_small_run(small_mnist, cost="log-likelihood", dropout=0.2, l2=5)
    for name, images in (("validation", small_mnist.train_validation[500:]), ("test", small_mnist.test)):
        outputs = predict_classes(run, images.inputs).outputs
        assert run.get_final_metric(f"{name}_accuracy") == np.mean(outputs.argmax(axis=1) == images.targets)
        assert run.get_final_metric(f"{name}_loss") == pytest.approx(
            -np.log(outputs[range(len(images)), images.targets]).mean()
        )


def test_a_seed_fixes_everything_and_pausing_changes_nothing(small_mnist):
    changes = {"dropout": 0.2, "distortion": 1, "pen_styles": 0.1}
    control = TrainingControl()
    for run in train_run(plan_small_run(small_mnist, **changes), small_mnist, control):
        if run.is_active:
            control.send_command("pause")
            threading.Timer(0.001, control.send_command, ["go"]).start()
    assert np.array_equal(run.parameters, train_small_run(small_mnist, **changes).parameters)
    assert not np.array_equal(run.parameters, train_small_run(small_mnist, seed=1, **changes).parameters)


def test_stopping_in_mid_epoch_keeps_the_weights():
    control = TrainingControl()
    for run in train_run(plan_small_run(load_mnist()), load_mnist(), control):
        if run.epoch > 0:
            control.send_command("stop")
    assert run.status == "stopped"
    assert 0 < run.epoch < 0.5
    assert (
        evaluate_classes(run, load_mnist().test).correct_count
        == round(10_000 * run.get_final_metric("test_accuracy"))
        > 5000
    )


def test_a_stopped_run_shows_the_accuracy_of_its_own_weights_and_not_the_last_epochs(small_mnist):
    control = TrainingControl()
    for run in train_run(plan_small_run(small_mnist, steering="learning-rate=1000@50"), small_mnist, control):
        if run.is_active:
            control.send_command("step" if run.step_count < 60 else "stop")
    assert run.history["test_accuracy"][-1] > 0.5
    assert run.get_final_metric("test_accuracy") == evaluate_classes(run, small_mnist.test).correct_count / 200 < 0.3


def test_divergence_stops_with_advice_and_finite_weights(small_mnist):
    run = train_small_run(small_mnist, cost="quadratic", output="linear", learning_rate=1e30)
    assert run.status == "diverged"
    assert "learning rate" in run.message
    assert np.isfinite(run.parameters).all()
    assert run.get_final_metric("test_accuracy") is None


def test_an_error_fails_the_run_with_its_message(small_mnist, monkeypatch):
    monkeypatch.setattr(TrainStep, "run", lambda *_: 1 / 0)
    run = train_small_run(small_mnist)
    assert (run.status, "ZeroDivisionError" in run.message) == ("failed", True)


def test_early_stopping_goes_back_to_the_best_validation_epoch(small_mnist):
    run = train_small_run(small_mnist, patience=2, epochs=200, learning_rate=3)
    accuracies = run.history["validation_accuracy"]
    assert run.restored_epoch == accuracies.argmax() + 1 == len(accuracies) - 2
    assert evaluate_classes(run, small_mnist.train_validation[500:]).correct_count == round(100 * accuracies.max())
    assert run.get_final_metric("test_accuracy") == run.history["test_accuracy"][-3] != run.history["test_accuracy"][-1]
    assert (
        run.find_peak_metric("test_accuracy") == max(run.history["test_accuracy"]) > min(run.history["test_accuracy"])
    )
    assert plan_continued_run(run, small_mnist).first_epoch == run.restored_epoch


def test_early_stopping_of_a_continued_run_can_keep_the_inherited_weights(small_mnist):
    first = train_small_run(small_mnist, patience=2, epochs=5)
    second = train_to_end(plan_continued_run(first, small_mnist, epochs=9, learning_rate=1000), small_mnist)
    assert np.array_equal(second.parameters, first.parameters)
    assert second.get_final_metric("validation_accuracy") == first.get_final_metric("validation_accuracy") > 0.6
    assert second.history["validation_accuracy"][-1] < 0.3
    assert len(second.history) == second.first_epoch + 2


def test_continuing_starts_from_the_weights_and_extends_the_curves(small_mnist):
    first = train_small_run(small_mnist)
    second = train_to_end(plan_continued_run(first, small_mnist, epochs=3, learning_rate=1e-9), small_mnist)
    assert second.history["epoch"].tolist() == [1, 2, 3, 4, 5]
    np.testing.assert_allclose(second.parameters, first.parameters, atol=1e-5)
    assert np.all(np.diff(second.history["seconds"]) > 0)
    assert second.seconds > first.seconds


def test_extra_examples_join_the_training_set_only(small_mnist):
    dataset = Dataset(
        small_mnist.source,
        small_mnist.train_validation,
        small_mnist.test,
        small_mnist.preprocessor,
        drawings=small_mnist.test[:2],
    )
    run = train_small_run(dataset, pen_styles=0.5, my_drawings=True)
    assert run.split_sizes == SplitSizes(train=500, validation=100, test=200, pen_styles=250, drawings=10)
    assert run.history["train_accuracy"] * 760 == pytest.approx(np.round(run.history["train_accuracy"] * 760))
    assert (
        run.get_final_metric("validation_accuracy")
        == evaluate_classes(run, small_mnist.train_validation[500:]).correct_count / 100
    )


def test_layer_statistics_tell_large_weights_from_scaled_ones(small_mnist):
    large, scaled = (
        train_small_run(small_mnist, init=init, hidden="30,30,30").interim_history[0] for init in ("large", "scaled")
    )
    assert large["saturated_fraction"][0] > 0.5 > 0.1 > scaled["saturated_fraction"][0]
    assert np.all(np.diff(scaled["gradient_norm"]) > 0)


@pytest.mark.parametrize("hidden", ["30", "conv4:5,pool"])
@pytest.mark.parametrize("changes", [{"dropout": 0.6}, {"distortion": 3}])
def test_dropout_and_distortion_reach_the_training_and_make_it_harder(small_mnist, changes, hidden):
    defaults = {"hidden": hidden, "epochs": 4, "activation": "relu", "init": "he", "learning_rate": 0.02}
    plain, harder = train_small_run(small_mnist, **defaults), train_small_run(small_mnist, **defaults | changes)
    assert harder.get_final_metric("train_loss") > 1.25 * plain.get_final_metric("train_loss")


def test_dead_units_are_counted_by_unit_and_not_by_example(small_mnist):
    start = plan_small_run(small_mnist, hidden="conv4:5,pool,5", activation="relu")
    model = start.architecture.build_model()
    maps, units, _ = find_trainable_layers(model)
    maps.bias.data[:], units.bias.data[:] = [1, 1, 1, -1], [1, 1, -1, -1, -1]
    first = next(train_run(replace(start, parameters=model.parameter_vector), small_mnist, TrainingControl()))
    assert first.interim_history["saturated_fraction"][0, :2].tolist() == [1 / 4, 3 / 5]


def test_single_steps_end_on_the_same_weights_as_a_free_run(small_mnist):
    changes, control, steps = (
        {"dropout": 0.2, "distortion": 1, "schedule": "cosine", "train_size": 95},
        TrainingControl(),
        [],
    )
    control.send_command("step")
    for run in train_run(plan_small_run(small_mnist, **changes), small_mnist, control):
        if run.step_count > len(steps):
            steps.append(run.step_count)
            control.send_command("step")
    assert steps == list(range(1, 21))
    assert np.array_equal(run.parameters, train_small_run(small_mnist, **changes).parameters)


@pytest.mark.parametrize(("name", "value"), [("learning_rate", 0.1), ("l2", 20), ("dropout", 0.5)])
def test_a_change_takes_effect_at_once_and_is_stored_so_that_the_run_repeats(small_mnist, name, value):
    control, weights = TrainingControl(), {}
    control.send_command("step")
    for run in train_run(plan_small_run(small_mnist), small_mnist, control):
        if run.step_count not in weights:
            if run.step_count == 7:
                control.request_override(name, value)
            control.send_command("step" if run.step_count < 8 else "go") if run.step_count else None
        weights[run.step_count] = run.parameters
    unsteered = {
        report.step_count: report.parameters
        for report in iter_single_steps(plan_small_run(small_mnist), small_mnist, 8)
    }
    assert np.array_equal(weights[7], unsteered[7])
    assert not np.array_equal(weights[8], unsteered[8])
    assert run.settings.steering == f"{name.replace('_', '-')}={value}@7"
    assert np.array_equal(train_to_end(plan_run(run.settings, small_mnist), small_mnist).parameters, run.parameters)
    assert getattr(plan_continued_run(run, small_mnist).settings, name) == value


def iter_single_steps(run, dataset, steps):
    control = TrainingControl()
    for _ in range(steps):
        control.send_command("step")
    for report in train_run(run, dataset, control):
        yield report
        if report.step_count == steps:
            control.send_command("stop")


def test_a_long_history_is_not_copied_at_every_epoch(small_mnist):
    histories = [
        run.history
        for run in train_run(
            plan_small_run(small_mnist, epochs=300, train_size=1, test_size=1), small_mnist, TrainingControl()
        )
    ]
    assert len({id(history.base) for history in histories}) < 12
    assert all(history["epoch"].tolist() == list(range(1, len(history) + 1)) for history in histories)


def test_the_best_accuracy_is_the_highest_of_any_epoch(small_mnist):
    run = train_small_run(small_mnist, epochs=3)
    history = run.history.copy()
    history["test_accuracy"] = 0.5, 0.9, 0.7
    assert replace(run, history=history, metrics={"test_accuracy": 0.7}).find_peak_metric("test_accuracy") == 0.9
