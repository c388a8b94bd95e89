import os
import time
from copy import replace

import numpy as np
import pytest

from nnstudio.storage.run_index import RunIndex
from nnstudio.storage.run_store import RunStore
from tests.helpers import train_small_run


@pytest.fixture(scope="module")
def run(small_mnist):
    return train_small_run(small_mnist, hidden="3")


def test_two_stores_share_a_directory_and_a_damaged_file_affects_no_other(run):
    first, second = RunStore(pytest.fail), RunStore(pytest.fail)
    first.schedule_save(replace(run, id="a"))
    second.schedule_save(replace(run, id="b"))
    second.schedule_save(replace(run, id="c", status="running"))
    second.delete_run("b")
    second.restore_run(replace(run, id="b"))
    second.rename_run("b", "mine")
    first.close()
    second.close()
    first.get_path("bad").write_bytes(b"oops")
    a, b, bad, c = RunIndex(first.directory).scan().values()
    assert (a.id, b.name, c.status) == ("a", "mine", "unfinished")
    assert "bad.safetensors" in str(bad)
    assert np.array_equal(first.load_run("b").parameters, run.parameters)


def test_only_expired_runs_in_the_trash_are_purged(run):
    store, expired_time = RunStore(pytest.fail), time.time() - 31 * 86_400
    for name in ("kept", "old", "recent"):
        store.schedule_save(replace(run, id=name))
    store.flush()
    for name in ("kept", "old", "recent"):
        os.utime(store.get_path(name), (expired_time, expired_time))
    store.delete_run("old")
    store.delete_run("recent")
    store.close()
    os.utime(store.trash_directory / "old.safetensors", (expired_time, expired_time))
    store.purge_expired_files()
    assert [path.stem for path in [*store.directory.iterdir(), *store.trash_directory.iterdir()]] == ["kept", "recent"]


def test_a_failed_save_is_reported_and_retried(run, monkeypatch):
    errors = []
    store = RunStore(errors.append)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: 1 / 0)
        store.schedule_save(run)
        assert "ZeroDivisionError" in store.flush()[run.id]
    assert (store.flush(), len(errors), store.load_run(run.id).status) == ({}, 1, "finished")
    store.close()
