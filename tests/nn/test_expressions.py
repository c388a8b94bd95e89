import math
import pickle

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import expit, softmax

from nnstudio.errors import InputError
from nnstudio.nn.cost_list import find_cost, normalize_cost_text
from nnstudio.nn.costs import BUILT_IN_COSTS
from nnstudio.nn.expressions.formatting import format_expression
from nnstudio.nn.expressions.loss import ExpressionLoss
from nnstudio.nn.expressions.parser import ExpressionError, parse_expression
from nnstudio.nn.outputs import OUTPUTS

TARGET = np.array([[1.0, 0.0]])
TYPED = {"quadratic": "(y-a)^2/2", "cross-entropy": "-y*ln(a) - (1-y)*ln(1-a)", "log-likelihood": "-y*ln(a)"}


def evaluate_loss(variant, z, y):
    z, y = (np.array(values, np.float32)[None] for values in (z, y))
    return variant.loss.compute_value(z, y).item(), variant.loss.compute_delta(z, y)[0]


@pytest.mark.parametrize(
    ("name", "output"), [(name, output) for name in TYPED for output in BUILT_IN_COSTS[name].outputs]
)
@given(st.lists(st.floats(-8, 8) | st.sampled_from([40, -40, 1000, -1000]), min_size=3, max_size=3), st.integers(0, 2))
def test_typed_cost_equals_built_in_cost_including_saturation(name, output, z, label):
    typed, built_in = (
        evaluate_loss(find_cost(text).outputs[output], z, np.eye(3)[label]) for text in (TYPED[name], name)
    )
    assert typed[0] == pytest.approx(built_in[0], rel=1e-5, abs=2e-4)
    assert typed[1] == pytest.approx(built_in[1], rel=1e-5, abs=2e-5)


def combine_expressions(parts):
    def fill_template(template, count):
        return st.tuples(*[parts] * count).map(lambda some: template.format(*some))

    ones = ["exp(tanh({}))", "ln(1+({})^2)", "sqrt(1+({})^2)", "abs({})", "(-({}))"]
    twos = ["({}+{})", "({}-{})", "({}*{})", "({}/(2+tanh({})))", "min({},{})", "max({},{})", "(2+tanh({}))^tanh({})"]
    return st.one_of(
        *(fill_template(template, 1) for template in ones), *(fill_template(template, 2) for template in twos)
    )


PLAIN = ["a", "y", "z", "k", "0.3", "2", "(1-a)", "(a-1)", "(a^2)"]
OF_PROBABILITIES = ["ln(a)", "ln(1-a)", "sqrt(a)", "((1-a)^0.7)", "(a^y)", "(1/a)"]


@pytest.mark.parametrize("output", OUTPUTS)
@given(data=st.data(), seed=st.integers(0, 1000))
def test_any_formula_against_python_and_finite_differences(output, data, seed):
    leaves = st.sampled_from(PLAIN + OF_PROBABILITIES * (output != "linear"))
    text = data.draw(st.recursive(leaves, combine_expressions, max_leaves=5))
    rng = np.random.default_rng(seed)
    z, y = rng.normal(size=(3, 1)), rng.dirichlet([1, 1, 1])[:, None]

    def evaluate_in_python(z):
        a = {"sigmoid": expit(z), "softmax": softmax(z), "linear": z}[output]
        known = {"ln": math.log, "exp": math.exp, "sqrt": math.sqrt, "tanh": math.tanh, "k": 3}
        return sum(eval(text.replace("^", "**"), known | {"a": a[j, 0], "y": y[j, 0], "z": z[j, 0]}) for j in range(3))

    try:
        cost = pickle.loads(pickle.dumps(ExpressionLoss(parse_expression(text), output)))
    except ExpressionError as error:
        assume("levels deep" not in error.reason)
        raise
    assert cost.compute_value(z.T, y.T).item() == pytest.approx(evaluate_in_python(z), rel=1e-9, abs=1e-9)
    expected = [
        (evaluate_in_python(z + offset) - evaluate_in_python(z - offset)) / 2e-6
        for offset in 1e-6 * np.eye(3)[:, :, None]
    ]
    assert cost.compute_delta(z.T, y.T)[0] == pytest.approx(expected, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("−y·ln(a)", "(-y)*ln(a)"),
        ("(y-a)²", "(y-a)^2"),
        ("(y-a)**2", "(y-a)^2"),
        ("log(a)", "ln(a)"),
        ("2y", "2*y"),
        ("-Y*LN(A)", "-y*ln(a)"),
        ("(1-y)ln a", "(1-y)*ln(a)"),
        ("ya", "y*a"),
        ("-a^2", "-(a^2)"),
        ("a^2^3", "a^8"),
        ("a-y-z", "(a-y)-z"),
        ("1e-3*a", "0.001*a"),
    ],
)
def test_alternative_notations(typed, expected):
    assert parse_expression(typed) == parse_expression(expected)


@pytest.mark.parametrize(
    ("typed", "position", "words"),
    [
        ("a.real", 1, "cannot stand here"),
        ('__import__("os")', 0, "cannot stand here"),
        ("[a]*9", 0, "round brackets"),
        ("9^9^9^9", 3, "too large"),
        ("(" * 500 + "a" + ")" * 500, 300, "300 characters"),
        ("(" * 50 + "a" + ")" * 50, 20, "20 levels"),
        ("-y*ln(a", 5, "never closed"),
        ("|y-a|", 0, r"abs\(x\)"),
        ("0,5*a", 1, "with a point"),
        ("max(a)", 0, "two arguments"),
        ("y*", 2, "missing at the end"),
    ],
)
def test_syntax_error_reports_its_position(typed, position, words):
    with pytest.raises(ExpressionError, match=words) as raised:
        normalize_cost_text(typed)
    assert raised.value.position == position
    assert f"▸{typed[position : position + 3]}" in raised.value.reason


@pytest.mark.parametrize(
    ("typed", "words"), [("y", "no gradient"), ("ln(z)", "undefined"), ("focol", "Did you mean focal")]
)
def test_untrainable_cost_is_rejected(typed, words):
    with pytest.raises(InputError, match=words):
        normalize_cost_text(typed)


def test_warnings_and_outputs():
    assert "rewards" in find_cost("y*ln(a)").outputs["softmax"].warning
    likelihood = find_cost("-y*ln(a)").outputs
    assert (list(likelihood), likelihood["softmax"].warning) == (["softmax", "sigmoid"], "")
    assert "raise them all" in likelihood["sigmoid"].warning
    assert likelihood["softmax"].delta_formula.endswith("g = −{y/a}")


@given(st.text(max_size=30) | st.lists(st.sampled_from([*"ayzk()+-*/^,.²e0 9", "ln", "max(", "1e308"])).map("".join))
def test_any_text_is_a_cost_or_raises_input_error(text):
    try:
        cost = find_cost(normalize_cost_text(text))
    except InputError as error:
        assert error.setting == "cost"
    else:
        for variant in cost.outputs.values():
            assert evaluate_loss(variant, [0.5, 0.5, -0.5], [1, 0, 0])[1].shape == (3,)


@pytest.mark.parametrize("formula", ["sqrt((y-a)^2)", "((y-a)^2)^0.3", "1 + sqrt(abs(y-a))"])
def test_a_derivative_that_is_undefined_at_the_exact_answer_is_0_there(formula):
    with np.errstate(all="ignore"):
        assert ExpressionLoss(parse_expression(formula), "linear").compute_delta(TARGET, TARGET).tolist() == [[0, 0]]


def test_0_ln_0_is_0():
    assert ExpressionLoss(parse_expression("y*ln(y) + (a-y)^2"), "linear").compute_value(TARGET, TARGET).item() == 0


@pytest.mark.parametrize("formula", ["y*(1-sqrt(a))", "y*(1-a^0.5)"])
def test_a_root_keeps_its_derivative_where_the_output_underflows(formula):
    z = np.array([[-900.0, 0.0]])
    delta = ExpressionLoss(parse_expression(formula), "sigmoid").compute_delta(z, TARGET)
    assert delta[0, 0] == pytest.approx(-0.5 * np.exp(-450), rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("formula", "typeset"),
    [
        ("-y*(1-a)^2*ln(a)", "−y (1 − a)^{2} ln(a)"),
        ("y-(a-z)", "y − (a − z)"),
        ("(y+a)/k", "{y + a/k}"),
        ("(a^y)^2", "(a^{y})^{2}"),
        ("max(0, a*2)", "max(0, a × 2)"),
    ],
)
def test_a_formula_is_formatted_with_minimal_brackets(formula, typeset):
    assert format_expression(parse_expression(formula)) == typeset
