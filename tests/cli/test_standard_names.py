import pytest

from nnstudio.nn import cost_list
from nnstudio.storage.custom_costs import get_costs_path, resolve_cost_name, save_custom_cost
from nnstudio.training.presets import load_preset
from nnstudio.training.settings import Settings
from tests.helpers import raises_input_error

SMALL_SWEEP = "sweep --data points:xor --preset points --epochs 1 --seeds 1 --processes 1"


def write_costs(text):
    get_costs_path().parent.mkdir(parents=True, exist_ok=True)
    get_costs_path().write_text(text)


@pytest.mark.parametrize(
    ("alias", "name"), [("MSE", "quadratic"), ("mae", "absolute"), ("bce", "cross-entropy"), ("nll", "log-likelihood")]
)
def test_an_alias_gives_the_same_settings(alias, name):
    assert Settings().with_changes({"loss": alias}) == Settings().with_changes({"cost": name})


def test_loss_is_a_flag_and_a_sweep_setting(nnstudio):
    [line] = nnstudio(f"{SMALL_SWEEP} --loss mae --vary seed=1 --json")
    assert line["settings"]["cost"] == "absolute"
    lines = nnstudio(f"{SMALL_SWEEP} --vary loss=mse,nll --json")
    assert [line["settings"]["cost"] for line in lines] == ["quadratic", "log-likelihood"]


def test_a_formula_may_start_with_a_minus_sign(nnstudio):
    [line] = nnstudio(f"{SMALL_SWEEP} --loss -y*ln(a) --activation -tanh(z) --vary seed=1 --json")
    assert (line["settings"]["cost"], line["settings"]["activation"]) == ("-y*ln(a)", "-tanh(z)")


def test_a_preset_cannot_give_both_cost_and_loss(tmp_path):
    (path := tmp_path / "both.toml").write_text("cost = 'mse'\nloss = 'nll'")
    with raises_input_error("duplicate-key"):
        load_preset(str(path))


def test_a_typed_activation_sweeps_and_is_saved(nnstudio):
    typed, named = nnstudio(f"{SMALL_SWEEP} --vary activation=max(0,z),relu --json")
    assert typed["settings"]["activation"] == "max(0,z)"
    assert typed["validation_accuracy"] == named["validation_accuracy"] > 0.5
    epoch = nnstudio("train --data points:xor --preset points --epochs 2 --activation sin(z) --out run --json")[-2]
    assert nnstudio("evaluate --model run points:xor --json")[0]["accuracy"] == epoch["test_accuracy"]


def test_a_kept_cost_shadows_a_new_alias(nnstudio):
    write_costs('mse = "(y-a)^2"')
    for flags in ("--cost MSE --vary seed=1", "--vary cost=mse"):
        assert "“mse” means your kept cost" in nnstudio(f"{SMALL_SWEEP} {flags}")
        assert nnstudio(f"{SMALL_SWEEP} {flags} --json")[0]["settings"]["cost"] == "(y-a)^2"
    notes = []
    assert [resolve_cost_name(name, notes.append) for name in ("mse", "nll")] == ["(y-a)^2", "nll"]
    assert notes == ["“mse” means your kept cost, (y-a)^2. For the built-in cost of that name, use “quadratic”."]


def test_a_kept_cost_shadows_any_later_built_in_name(monkeypatch):
    save_custom_cost("future", "(y-a)^4")
    notes = []
    assert (resolve_cost_name("future", notes.append), notes) == ("(y-a)^4", [])
    monkeypatch.setattr(cost_list, "COST_NAMES", (*cost_list.COST_NAMES, "future"))
    assert resolve_cost_name("future", notes.append) == "(y-a)^4"
    assert len(notes) == 1 and "your kept cost" in notes[0]


def test_a_new_cost_cannot_take_an_alias():
    with raises_input_error("invalid-name"):
        save_custom_cost("BCE", "(y-a)^4")


def test_a_damaged_file_does_not_block_built_in_costs():
    write_costs("mse = ")
    notes = []
    assert resolve_cost_name("mse", notes.append) == "mse" and "cannot be read" in notes[0]
    with raises_input_error("invalid-toml"):
        resolve_cost_name("cubic")
