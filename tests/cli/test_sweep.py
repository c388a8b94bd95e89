import subprocess

import psutil

from nnstudio.storage.run_file import load_run
from tests.helpers import (
    COMMAND_LINE,
    SMALL_RUN_FLAGS,
    wait_until,
)


def test_sweep_trains_and_saves_every_combination(nnstudio, home):
    lines = nnstudio(f"sweep {SMALL_RUN_FLAGS} --vary cost=quadratic,log-likelihood --seeds 2 --json")
    actual = sorted((line["settings"]["output"], line["settings"]["seed"], line["status"]) for line in lines)
    assert actual == [(output, seed, "finished") for output in ("sigmoid", "softmax") for seed in (0, 1)]
    assert sorted(line["test_accuracy"] for line in lines) == sorted(
        load_run(path).get_final_metric("test_accuracy") for path in home.glob("runs/*")
    )


def test_a_killed_sweep_leaves_its_runs_and_no_process(home):
    arguments = ["sweep", "--preset", "classic", "--epochs", "1000", "--vary", "seed=1,2", "--processes", "2"]
    with psutil.Popen([*COMMAND_LINE, *arguments], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: any(len(load_run(path).history) for path in home.glob("runs/*.safetensors")))
            children = process.children(recursive=True)
        finally:
            process.kill()
    assert len(children) >= 2
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in psutil.wait_procs(children, 5)[1])
    assert {load_run(path).status for path in home.glob("runs/*.safetensors")} == {"unfinished"}
