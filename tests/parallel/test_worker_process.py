import multiprocessing
import os
import subprocess
import sys

import pytest

from nnstudio.errors import InputError
from nnstudio.parallel.worker_process import WorkerDiedError, call_in_process


def test_call_runs_in_another_process():
    assert call_in_process(os.getppid) != os.getppid()
    assert not multiprocessing.active_children()


def test_exception_reaches_the_caller(tmp_path):
    with pytest.raises(FileNotFoundError):
        call_in_process(os.stat, tmp_path / "missing")


def test_crash_raises():
    with pytest.raises(WorkerDiedError):
        call_in_process(os._exit, 1)


def test_start_failure_names_its_cause(monkeypatch):
    def raise_os_error(process):
        raise OSError(12, "Cannot allocate memory")

    monkeypatch.setattr(multiprocessing.get_context("spawn").Process, "start", raise_os_error)
    with pytest.raises(InputError, match="Cannot allocate memory"):
        call_in_process(os.getpid)


def test_script_without_main_guard_runs_once(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from nnstudio.parallel.worker_process import call_in_process\n"
        "print('started', flush=True)\n"
        "print(call_in_process(abs, -3), __spec__)\n"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output([sys.executable, script], text=True, env=environment)
    assert output.split() == ["started", "3", "None"]
