import shlex

import pytest

from nnstudio import nn
from nnstudio.api.planning import plan_from_keywords
from nnstudio.cli.parser import create_parser
from nnstudio.cli.training_session import plan_from_flags
from nnstudio.data.dataset import load_mnist
from nnstudio.export.reproduction import format_train_command
from nnstudio.training.planning import plan_training
from nnstudio.training.presets import load_preset

CASES = [
    ({}, True),
    ({"train_size": 50_000, "epochs": 8}, True),
    ({"validation_size": 10_000, "learning_rate": 0.004}, True),
    ({"train_size": 49_999}, False),
    ({"validation_size": 10_001}, False),
    ({"optimizer": "adam"}, False),
    ({"optimizer": "muon"}, False),
    ({"optimizer": "sgd"}, False),
]


@pytest.mark.parametrize("preset", ["quick", "convolutional"])
@pytest.mark.parametrize(("changes", "uses_table"), CASES)
def test_table_needs_many_images_and_no_optimizer_and_the_command_reproduces_either(preset, changes, uses_table):
    [run] = plan_training(load_mnist(), load_preset(preset), changes).runs
    assert (run.settings.warmup > 0) == uses_table
    arguments = create_parser().parse_args(shlex.split(format_train_command(run))[1:])
    assert plan_from_flags(arguments, {}).runs[0].settings == run.settings


def test_small_image_set_keeps_adam(small_mnist):
    assert load_preset("quick").resolve_settings(small_mnist).optimizer == "adam"


def test_custom_optimizer_gets_the_base_learning_rate():
    [run] = plan_from_keywords(load_mnist(), None, None, {"optimizer": type("CustomAdam", (nn.Adam,), {})}).runs
    assert run.settings.learning_rate == load_preset("quick").settings.learning_rate
