from copy import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nnstudio.data.dataset import Dataset, DataSource, load_mnist
from nnstudio.errors import InputError
from nnstudio.training.planning import plan_run
from nnstudio.training.presets import list_preset_names, load_preset
from nnstudio.training.run_names import generate_run_names
from nnstudio.training.settings import SETTING_SPECS, Settings
from nnstudio.training.split_sizes import SplitSizes
from tests.helpers import plan_small_run


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"hidden": "30,0"}, "^hidden"),
        ({"hidden": "90000,90000"}, "^hidden.*GB"),
        ({"hidden": "9400,9400", "optimizer": "adam", "batch_size": 256}, "^hidden.*GB"),
        ({"hidden": "conv60000:1,pool,pool,pool,pool"}, "^hidden.*GB"),  # few parameters, and vast maps
        ({"hidden": "1,500"}, "^hidden.*write 1500 or 1x500"),
        ({"hidden": "conv8"}, "^hidden.*conv20:5"),
        ({"hidden": "conv8:0"}, "^hidden.*kernel size"),
        ({"hidden": "conv8:5x3"}, "^hidden.*square"),
        ({"hidden": "100,conv8:3"}, "^hidden.*before the dense layers"),
        (
            {"hidden": "conv20:5,pool,conv40:5,pool,conv8:5"},
            "^hidden: conv8:5 needs at least 5×5, and would get 4×4. The input is 28×28, conv20:5 makes 20×24×24, "
            "pool makes 20×12×12, conv40:5 makes 40×8×8, pool makes 40×4×4",
        ),
        ({"steering": "epochs=3@10"}, "^steering.*only learning-rate"),
        ({"steering": "dropout=1@10"}, "^steering.*less than 1"),
        ({"steering": "l2=3"}, "^steering.*is not a change"),
        ({"batch_size": 0}, "^batch-size"),
        ({"learning_rate": "nan"}, "^learning-rate"),
        ({"learning_rate": "1,000"}, "^learning-rate.*could mean"),
        ({"dropout": 1}, "^dropout"),
        ({"epochs": True}, "^epochs"),
        ({"cost": "quadratc"}, "^cost.*Did you mean quadratic"),
        ({"cost": "log-likelihood", "output": "sigmoid"}, "not defined.*sum to 1"),
        ({"cost": "cross-entropy", "output": "linear"}, "not defined.*between 0 and 1"),
        ({"patience": 3, "validation_size": 0}, "^patience"),
        ({"train_size": 50_001}, "^train-size.*overlap"),
        ({"test_size": 10_001}, "^test-size"),
        ({"epocs": 3}, "Did you mean epochs"),
    ],
)
def test_impossible_settings_are_refused_by_name(changes, message):
    with pytest.raises(InputError, match=message) as raised:
        plan_run(Settings().with_changes(changes), load_mnist())
    assert raised.value.code


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("learning_rate", "1e-4", 0.0001),
        ("learning_rate", "100", 100),
        ("learning_rate", "0,5", 0.5),
        ("train_size", "10,000", 10_000),
        ("hidden", "100, 30", (100, 30)),
        ("hidden", "None", ()),
        ("hidden", "1,024", (1024,)),
        ("hidden", "2,048, 1.000,30", (2048, 1000, 30)),
        ("hidden", "64,128", (64, 128)),
        ("hidden", "2x100", (2, 100)),
        ("hidden", "Conv20:5x5 Pool x100", ("conv20:5", "pool", 100)),
        ("steering", "L2=1@20, learning_rate=1e-3@5", "learning-rate=0.001@5 l2=1@20"),
        ("activation", "Leaky ReLU", "leaky-relu"),
    ],
)
def test_values_as_people_type_them(name, typed, value):
    assert getattr(Settings().with_changes({name: typed}), name) == value


@given(
    st.sampled_from(list(SETTING_SPECS)),
    st.text(max_size=8) | st.from_regex(r"-?\d{1,4}([.,e]\d{1,3})?", fullmatch=True),
)
def test_any_text_is_refused_or_survives_being_written_out(name, text):
    try:
        settings = Settings().with_changes({name: text})
    except InputError as error:
        assert str(error).startswith((name.replace("_", "-"), "output"))
    else:
        assert Settings().with_changes({name: settings.format_value(name)}) == settings


@given(st.lists(st.integers(1, 1200) | st.sampled_from(["pool", "conv3:5", "conv100:1"]), max_size=4))
def test_any_layers_survive_being_written_out(hidden):
    assert Settings().with_changes({"hidden": Settings(hidden=hidden).format_value("hidden")}).hidden == tuple(hidden)


def test_a_cost_brings_its_output_unless_one_is_named():
    quick = load_preset("quick").settings
    assert quick.with_changes({"cost": "quadratic"}).output == "sigmoid"
    assert quick.with_changes({"cost": "quadratic", "output": "linear"}).output == "linear"
    assert Settings().with_changes({"cost": "double-softmax"}).output == "softmax"


def test_each_size_applies_alone():
    classic, data = load_preset("classic"), load_mnist()
    assert SplitSizes.from_settings(classic.resolve_settings(data, {"test_size": 7}), data) == SplitSizes(
        train=50_000, validation=10_000, test=7
    )
    assert SplitSizes.from_settings(classic.resolve_settings(data, {"train_size": 7}), data) == SplitSizes(
        train=7, validation=10_000, test=10_000
    )


@given(st.sampled_from(list_preset_names()), st.integers(2, 3000))
def test_a_preset_shrinks_to_fit_any_data(name, count):
    data = Dataset(
        DataSource(path="own"), load_mnist().train_validation[:count], load_mnist().test[:5], load_mnist().preprocessor
    )
    split = SplitSizes.from_settings(load_preset(name).resolve_settings(data), data)
    assert split.train + split.validation == count
    assert split.train > split.validation
    assert split.pen_styles == 0


def test_runs_are_named_by_what_differs(small_mnist):
    runs = [
        replace(plan_small_run(small_mnist), family="classic"),
        replace(plan_small_run(small_mnist, cost="log-likelihood"), family="classic"),
    ]
    assert list(generate_run_names(runs[:1]).values()) == ["classic"]
    assert list(generate_run_names(runs).values()) == ["classic · cross-entropy", "classic · log-likelihood"]
