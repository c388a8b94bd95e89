"""The per-batch losses that training records, and their storage."""

from copy import replace

import pytest
from safetensors.numpy import load_file

from nnstudio.storage.run_file import load_run, save_run
from nnstudio.training.callbacks import batch_history
from nnstudio.training.history import create_batch_history
from nnstudio.training.planning import plan_continuation
from tests.helpers import train_small_run, train_to_end


def test_batch_losses_average_to_the_epoch_loss(small_mnist):
    run = train_small_run(small_mnist, epochs=2, **{"train-size": 250, "batch-size": 100})
    assert run.batch_history["examples"].tolist() == [0, 100, 200, 250, 350, 450]
    epoch_losses = run.batch_history["loss"].reshape(2, 3) @ [100, 100, 50] / 250
    assert epoch_losses == pytest.approx(run.history["train_loss"], rel=1e-5)


def test_a_long_run_keeps_evenly_spaced_unaveraged_losses(small_mnist, monkeypatch):
    changes = {"epochs": 2, "train-size": 300, "batch-size": 2}
    all_rows = train_small_run(small_mnist, **changes).batch_history
    monkeypatch.setattr(batch_history, "MAX_BATCH_ROWS", 50)
    kept_rows = train_small_run(small_mnist, **changes).batch_history
    assert len(all_rows) == 300
    assert kept_rows["examples"].tolist() == all_rows["examples"][::8].tolist()
    assert kept_rows["loss"] == pytest.approx(all_rows["loss"][::8], rel=1e-5)


def test_a_continuation_extends_the_batch_losses(small_mnist):
    run = train_small_run(small_mnist, epochs=1, **{"train-size": 200, "batch-size": 100})
    [planned] = plan_continuation(small_mnist, run, {"batch-size": 50}).runs
    assert train_to_end(planned, small_mnist).batch_history["examples"].tolist() == [0, 100, 200, 250, 300, 350]


def test_batch_losses_are_stored_and_optional(small_mnist, tmp_path):
    run, path = train_small_run(small_mnist, epochs=1), tmp_path / "run.safetensors"
    save_run(run, path)
    assert len(run.batch_history) and load_run(path).batch_history.tolist() == run.batch_history.tolist()
    save_run(replace(run, batch_history=create_batch_history()), path)
    assert "batches.loss" not in load_file(path)
    assert not len(load_run(path).batch_history)
