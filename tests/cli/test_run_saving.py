"""No command overwrites a file unless asked to, or reports a save that failed."""

import errno
import gc
import json
import os
import subprocess
import weakref
from pathlib import Path

import pytest

from nnstudio.cli import sweep
from nnstudio.storage.drawings import get_drawings_path
from nnstudio.storage.run_file import load_run
from nnstudio.storage.run_store import RunStore
from tests.helpers import COMMAND_LINE, SEVEN, SMALL_RUN_FLAGS, wait_until, write_table

DIVERGING_COMMAND = f"train {SMALL_RUN_FLAGS} --cost quadratic --output linear --learning-rate 1e30"
ENDLESS_ARGUMENTS = ["train", "--preset", "classic", "--epochs", "100000", "--train-size", "5000", "--json"]


def make_replace_fail(monkeypatch, error_number, is_allowed=lambda count, target: False):
    calls, replace = [], os.replace

    def replace_or_fail(source, target):
        calls.append(target)
        if not is_allowed(len(calls), target):
            raise OSError(error_number, os.strerror(error_number))
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_or_fail)


@pytest.mark.parametrize("error_number", [errno.ENOSPC, errno.EROFS, errno.EACCES])
def test_failed_final_save_is_not_reported_as_saved(nnstudio, monkeypatch, error_number):
    make_replace_fail(monkeypatch, error_number, lambda count, _: count == 1)  # the untrained weights do get saved
    output = nnstudio(f"train {SMALL_RUN_FLAGS}", error_code="save-failed")
    assert "Saved" not in output
    assert os.strerror(error_number) in output


@pytest.mark.parametrize(
    "command", [f"sweep {SMALL_RUN_FLAGS} --vary seed=1", f"train {SMALL_RUN_FLAGS} --out a.safetensors"]
)
def test_other_results_that_cannot_be_saved_exit_with_2(nnstudio, monkeypatch, command):
    make_replace_fail(monkeypatch, errno.ENOSPC)
    assert nnstudio(f"{command} --json", error_code="save-failed")[-1].get("run") is None


def test_transient_replace_error_is_retried(nnstudio, monkeypatch):
    make_replace_fail(monkeypatch, errno.EACCES, lambda count, _: count % 3 == 0)
    assert load_run(Path(nnstudio(f"train {SMALL_RUN_FLAGS} --json --out a")[-1]["run"])).status == "finished"


def test_run_stays_in_the_store_if_out_cannot_be_written(nnstudio, monkeypatch, home):
    make_replace_fail(monkeypatch, errno.ENOSPC, lambda _, target: target.name != "a")
    end = nnstudio(f"train {SMALL_RUN_FLAGS} --json --out a", error_code="save-failed")[-1]
    assert [str(path) for path in home.glob("runs/*")] == [end["run"]]
    assert load_run(Path(end["run"])).status == "finished"


@pytest.mark.parametrize("name", ["d.csv", "d.safetensors"])
def test_out_replaces_nothing_but_a_run(nnstudio, tmp_path, small_mnist, name):
    before = write_table(tmp_path / name, small_mnist.test).read_bytes()
    assert name in nnstudio(f"train --data {name} --out {name}", error_code="file-exists")
    assert (tmp_path / name).read_bytes() == before


def test_out_replaces_a_run_but_never_with_a_diverged_one(nnstudio, tmp_path, home):
    nnstudio(f"train {SMALL_RUN_FLAGS} --out a")
    nnstudio(f"train {SMALL_RUN_FLAGS} --seed 1 --out a")
    assert not list(home.glob("runs/*"))
    end = nnstudio(f"{DIVERGING_COMMAND} --out a --json", 1)[-1]
    assert (load_run(tmp_path / "a").settings.seed, load_run(tmp_path / "a").status) == (1, "finished")
    assert load_run(Path(end["run"])).status == "diverged"


def test_export_replaces_a_file_only_with_force(nnstudio, tmp_path):
    nnstudio(f"train {SMALL_RUN_FLAGS} --out a")
    (table := tmp_path / "d.csv").write_text("mine")
    assert "--force" in nnstudio("export a d.csv", error_code="file-exists")
    assert table.read_text() == "mine"
    nnstudio("export a d.csv --force")
    assert table.read_text().startswith("epoch,")


@pytest.mark.parametrize("ending", ["killed", "pipe closed"])
def test_interrupted_run_is_in_the_store_and_out_is_unchanged(nnstudio, tmp_path, home, ending):
    nnstudio(f"train {SMALL_RUN_FLAGS} --out a")
    before = (tmp_path / "a").read_bytes()
    with subprocess.Popen([*COMMAND_LINE, *ENDLESS_ARGUMENTS, "--out", "a"], stdout=subprocess.PIPE) as process:
        first_seconds = json.loads(process.stdout.readline())["seconds"]  # set-up can take seconds on a busy machine
        while (reached := json.loads(process.stdout.readline()))["seconds"] < first_seconds + 2.5:
            pass
        process.kill() if ending == "killed" else process.stdout.close()
    assert ending == "killed" or process.returncode == 2
    [path] = home.glob("runs/*.safetensors")
    assert load_run(path).epoch > (0 if ending == "killed" else reached["epoch"] - 1)
    assert (tmp_path / "a").read_bytes() == before


def test_rename_by_another_process_survives_later_saves(home):
    with subprocess.Popen([*COMMAND_LINE, *ENDLESS_ARGUMENTS], stdout=subprocess.DEVNULL) as process:
        try:
            paths = wait_until(lambda: list(home.glob("runs/*.safetensors")))
            store = RunStore(pytest.fail)
            store.rename_run(paths[0].stem, "mine")
            store.close()
            renamed_epoch = load_run(paths[0]).epoch
            wait_until(lambda: load_run(paths[0]).epoch != renamed_epoch)
        finally:
            process.kill()
    assert load_run(paths[0]).name == "mine"


def test_invalid_byte_in_saved_drawings_does_not_block_training(nnstudio, home):
    home.mkdir()
    get_drawings_path().write_bytes(b'{"label": "\xff"}\n' + json.dumps({"label": 7, "strokes": SEVEN}).encode())
    nnstudio(f"sweep {SMALL_RUN_FLAGS} --vary my-drawings=no,yes --processes 1")
    assert sorted(load_run(path).split_sizes.drawings for path in home.glob("runs/*")) == [0, 6]


def test_sweep_frees_the_weights_of_ended_runs(nnstudio, monkeypatch):
    weights, ended_runs, summary_table = [], sweep.iter_ended_runs, sweep.build_summary_table

    def track_weights(*arguments):
        for run in ended_runs(*arguments):
            weights.append(weakref.ref(run.parameters))
            yield run

    def check_weights_freed(*arguments):
        gc.collect()
        assert sum(reference() is not None for reference in weights) <= 1 < len(weights)
        return summary_table(*arguments)

    monkeypatch.setattr(sweep, "iter_ended_runs", track_weights)
    monkeypatch.setattr(sweep, "build_summary_table", check_weights_freed)
    assert "seed 4" in nnstudio(f"sweep {SMALL_RUN_FLAGS} --vary seed=1,2,3,4 --processes 1")
