"""Each test applies the advised settings and trains again."""

import pytest

from benchmarks.advice import CASES, follow_advice, load_case_data
from nnstudio.analysis.advice import Cause


@pytest.mark.parametrize("case", CASES["development"], ids=lambda case: f"{case.true_causes[0]}-{case.data_name}")
def test_advice_names_the_true_cause_and_improves_the_run(case, tmp_path):
    dataset = load_case_data(case.data_name, tmp_path)
    for seed in (0, 1):
        cause, has_improved = follow_advice(case, dataset, seed)
        assert cause in case.true_causes
        assert has_improved or cause in (Cause.UNINFORMATIVE_INPUTS, Cause.OVERFITTING)
