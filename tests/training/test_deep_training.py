"""Batch normalisation and the warm-up, through the trainer."""

import numpy as np
import pytest

from nnstudio.training.evaluation import measure_metrics
from nnstudio.training.run_training import create_loader, initialize_run
from tests.helpers import plan_small_run, raises_input_error, train_small_run, train_to_end


def test_reported_loss_is_that_of_the_stored_running_statistics(small_mnist):
    run = train_small_run(small_mnist, hidden="8", batch_norm=True, train_size=200)
    sums = measure_metrics(run, run.split_sizes.select_examples(small_mnist)["validation"])
    assert run.metrics["validation_loss"] == pytest.approx(sums.loss_sum / sums.example_count, rel=1e-5)


@pytest.mark.parametrize(("batch_norm", "expected_sizes"), [(False, [10, 10, 1]), (True, [10, 10, 10])])
def test_last_batch_is_filled_for_batch_norm(small_mnist, batch_norm, expected_sizes):
    run = plan_small_run(small_mnist, batch_norm=batch_norm, train_size=21, batch_size=10, epochs=1)
    batches = [batch for chunk in create_loader(run, small_mnist) for batch in chunk.x]
    assert [len(batch) for batch in batches] == expected_sizes
    assert len(np.unique(np.concatenate(batches), axis=0)) == 21


def test_batch_of_one_is_refused_with_batch_norm(small_mnist):
    with raises_input_error("batch-too-small"):
        plan_small_run(small_mnist, batch_norm=True, batch_size=1)


def test_warmup_shortens_the_first_steps(small_mnist):
    """At so low a rate the gradient is constant, so the distance is proportional to the sum of the rates."""
    settings = {"train_size": 20, "batch_size": 20, "epochs": 4, "learning_rate": 1e-3}
    runs = [plan_small_run(small_mnist, warmup=warmup, **settings) for warmup in (0, 0.999)]
    plain, warm = (train_to_end(run, small_mnist).parameters - initialize_run(run).parameters for run in runs)
    assert np.linalg.norm(warm) / np.linalg.norm(plain) == pytest.approx((1 + 2 + 3 + 4) / 16, abs=0.02)
