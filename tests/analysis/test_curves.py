"""Curves extracted from run histories, against hand-computed values."""

from copy import replace

import numpy as np
import pytest

from nnstudio.analysis.curves import choose_tick_step, extract_curve, subsample_evenly
from nnstudio.training.history import create_history
from tests.helpers import plan_small_run


def make_run(dataset, train_losses):
    run = plan_small_run(dataset, hidden="5")
    history = create_history(run.task, 2, len(train_losses))
    history["epoch"], history["train_loss"] = np.arange(1, len(train_losses) + 1), train_losses
    return replace(run, history=history)


def test_each_seed_contributes_up_to_its_latest_epoch(small_mnist):
    curve = extract_curve([make_run(small_mnist, [6, 2]), make_run(small_mnist, [4, 3, 1])], "train_loss")
    assert curve.epochs.tolist() == [1, 2, 3]
    assert curve.values.tolist() == [5, 2.5, 1]
    assert curve.band.tolist() == [[4, 2, 1], [6, 3, 1]]


@pytest.mark.parametrize("column", ["test_loss", "test_rmse"])
def test_an_unmeasured_or_absent_column_has_no_curve(small_mnist, column):
    assert extract_curve([make_run(small_mnist, [6, 2])], column) is None


def test_subsampling_keeps_both_ends():
    assert subsample_evenly(np.arange(9), 3).tolist() == [0, 4, 8]
    assert subsample_evenly(np.arange(2), 3).tolist() == [0, 1]


@pytest.mark.parametrize(("span", "expected"), [(5, 1), (5.1, 2), (11, 5), (26, 10), (0.09, 0.02)])
def test_the_tick_step_is_the_smallest_round_one(span, expected):
    assert choose_tick_step(span, 5) == pytest.approx(expected)
