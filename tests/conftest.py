import json
import os
import shlex
import sys

import pytest
from hypothesis import HealthCheck, settings

from nnstudio.__main__ import main
from nnstudio.cli.parser import run_command
from nnstudio.data.dataset import Dataset, load_mnist
from nnstudio.errors import InputError

os.environ["QT_QPA_PLATFORM"] = "offscreen"

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=5000)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test has a data folder of its own, with spaces and accents in its name."""
    folder = tmp_path / "Données de Zoë"
    monkeypatch.setenv("NNSTUDIO_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def small_mnist():
    """600 and 200 images of MNIST."""
    data = load_mnist()
    return Dataset(data.source, data.train_validation[:600], data.test[:200], data.preprocessor)


@pytest.fixture
def nnstudio(monkeypatch, capsys, tmp_path):
    """Run a command, check its exit status, and return its JSON lines, or else all that it printed.

    With `error_code`, the command must end with status 2, by an `InputError` that has that code.
    """
    monkeypatch.chdir(tmp_path)
    error_codes = []

    def run_and_record_error(words):
        try:
            return run_command(words)
        except InputError as error:
            error_codes.append(error.code)
            raise

    monkeypatch.setattr("nnstudio.cli.parser.run_command", run_and_record_error)

    def run(words, status=0, error_code=None):
        monkeypatch.setattr(sys, "argv", ["nnstudio", *shlex.split(words)])
        error_codes.clear()
        actual_status = main()
        out, err = capsys.readouterr()
        assert actual_status == (2 if error_code else status), err
        assert error_code is None or error_codes == [error_code], err
        if "--json" in words:
            return [json.loads(line, parse_constant=pytest.fail) for line in out.splitlines()]
        return out + err

    return run
