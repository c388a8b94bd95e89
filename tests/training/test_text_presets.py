import shlex

import pytest

from nnstudio.data.dataset import DataSource, create_text_dataset, load_dataset
from nnstudio.export.reproduction import format_train_command
from nnstudio.tasks import next_token
from nnstudio.training.planning import plan_training
from nnstudio.training.presets import load_preset

PRESET = """
hidden = "embed8,transformer2"
context = 10
batch-size = 9
epochs = 1
min-steps = 100
max-epochs = 6

[list]
hidden = "embed4,transformer2"
max-epochs = 3
"""


@pytest.fixture
def preset(tmp_path):
    (tmp_path / "text.toml").write_text(PRESET)
    return load_preset(str(tmp_path / "text.toml"))


def create_running_text(character_count):
    return create_text_dataset(DataSource(), "abcdefghi " * (character_count // 10))


@pytest.mark.parametrize(("character_count", "expected_epochs"), [(1000, 6), (2500, 4), (20_000, 1)])
def test_epochs_are_added_up_to_max_epochs(preset, character_count, expected_epochs):
    settings = preset.resolve_settings(create_running_text(character_count))  # 100 characters make a step
    assert (settings.epochs, settings.hidden[0]) == (expected_epochs, "embed8")


def test_list_table_takes_over_on_a_list(preset):
    settings = preset.resolve_settings(create_text_dataset(DataSource(), "".join(f"item{i}\n" for i in range(50))))
    assert (settings.epochs, settings.hidden[0], settings.batch_size) == (3, "embed4", 9)


def test_command_names_a_value_that_the_list_table_would_replace():
    preset = load_preset("transformer")
    batch_size = preset.settings.batch_size
    assert preset.list_variant.settings.batch_size != batch_size
    [run] = plan_training(load_dataset(DataSource(path="text:names")), preset, {"batch-size": batch_size}).runs
    arguments = shlex.split(format_train_command(run))
    assert arguments[arguments.index("--batch-size") + 1] == str(batch_size)


def test_pairs_are_counted_again_only_for_other_splits(preset, monkeypatch):
    counted_sizes, count_pairs = [], next_token.count_pairs

    def record_call(examples, vocabulary):
        counted_sizes.append(len(examples))
        return count_pairs(examples, vocabulary)

    monkeypatch.setattr(next_token, "count_pairs", record_call)
    dataset = create_running_text(1000)
    changes = [{}, {"learning-rate": 0.1}, {"context": 5}, {"train-size": 500}]
    runs = [plan_training(dataset, preset, change).runs[0] for change in changes]
    assert counted_sizes == [900, 50, 500, 50]
    assert [run.split_sizes.sequences for run in runs] == [90, 90, 180, 50]
