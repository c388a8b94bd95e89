import numpy as np

from nnstudio.storage.custom_costs import get_costs_path, save_custom_cost
from nnstudio.storage.run_file import load_run
from tests.helpers import SMALL_RUN_FLAGS, raises_input_error


def test_formula_matches_the_built_in_cost_and_is_stored_in_the_run(nnstudio, tmp_path):
    nnstudio(f"train {SMALL_RUN_FLAGS} --cost log-likelihood --out named")
    nnstudio(f"train {SMALL_RUN_FLAGS} --cost -y*ln(a) --out typed")
    named, typed = (load_run(tmp_path / name) for name in ("named", "typed"))
    assert (typed.settings.cost, typed.settings.output) == ("-y*ln(a)", "softmax")
    np.testing.assert_allclose(typed.parameters, named.parameters, atol=1e-4)
    nnstudio("export typed again.toml")
    nnstudio("train --preset again.toml --out again")
    assert np.array_equal(load_run(tmp_path / "again").parameters, typed.parameters)


def test_sweep_accepts_formulas_and_saved_cost_names(nnstudio):
    save_custom_cost("My hinge", "max(0, 1-(2*y-1)*z)^2")
    runs = nnstudio(f"sweep {SMALL_RUN_FLAGS} --learning-rate 0.01 --vary 'cost=max(0, 1-z), my-hinge,hinge' --json")
    assert {run["settings"]["cost"] for run in runs} == {"max(0, 1-z)", "max(0, 1-(2*y-1)*z)^2", "hinge"}
    with raises_input_error("duplicate-name", "my-hinge"):
        save_custom_cost("my_hinge", "abs(z)")
    assert "^2" in get_costs_path().read_text()


def test_unsuitable_costs_warn_or_raise(nnstudio):
    assert "raise them all" in nnstudio(f"train {SMALL_RUN_FLAGS} --cost -y*ln(a) --output sigmoid")
    assert "softmax" in nnstudio(
        f"train {SMALL_RUN_FLAGS} --cost focal --output sigmoid", error_code="cost-output-mismatch"
    )
    assert "▸.real" in nnstudio("train --cost a.real", 2)
