"""Each quantity's formula, and that formula with the values substituted. The results come from `StepTrace`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from nnstudio.analysis.backpropagation.rounding import remove_rounding_error
from nnstudio.analysis.backpropagation.step_trace import StepTrace
from nnstudio.nn.arrays import Array
from nnstudio.nn.cost_list import find_cost
from nnstudio.nn.expressions.activation import ExpressionActivation
from nnstudio.nn.expressions.derivatives import differentiate_expression
from nnstudio.nn.expressions.formatting import format_expression
from nnstudio.nn.expressions.program import Program
from nnstudio.nn.expressions.tree import ONE, ZERO, A, Node, Z, simplify_expression
from nnstudio.nn.functional.matrices import orthogonalize
from nnstudio.nn.functional.probabilities import softmax
from nnstudio.nn.losses import HuberLoss
from nnstudio.nn.optimizers import Adam, Momentum, Muon

MAX_TERM_COUNT = 3  # a longer sum shows this many terms, and then the sum of the others


class Calculation(NamedTuple):
    formula: str  # in the markup of `Cost.formula`. A comma and two spaces separate two equations
    substitution: str


def format_number(value: float) -> str:
    """Format with up to four decimals, or with four significant digits if `value` is very small or very large."""
    is_fixed_point = 0.01 <= abs(value) < 1e5 or value == 0
    text = f"{value + 0:.4f}".rstrip("0").rstrip(".") if is_fixed_point else f"{value:.4g}"
    return text.replace("-", "−")


def format_numbers(values: Sequence[float] | Array) -> str:
    return ", ".join(map(format_number, values))


def select_largest_terms(terms: Array) -> list[int]:
    """Return the indices of the terms that are shown: all of a short sum, or else those of the largest magnitude."""
    if len(terms) <= MAX_TERM_COUNT:
        return list(range(len(terms)))
    return [int(index) for index in np.argsort(-np.abs(terms), kind="stable")[:MAX_TERM_COUNT]]


def _format_operand(value: float) -> str:
    return f"({format_number(value)})" if value < 0 else format_number(value)


def _format_product(first: float, second: float) -> str:
    return f"{_format_operand(first)} × {_format_operand(second)}"


def _format_difference(first: float, second: float) -> str:
    return f"{format_number(first)} − {_format_operand(second)}"


def _format_sum(terms: Array, format_term: Callable[[int], str]) -> str:
    indices = select_largest_terms(terms)
    others = np.delete(terms, indices)
    remainder = (
        [_format_operand(float(remove_rounding_error(others.sum(), np.abs(others).sum())))] if len(others) else []
    )
    return " + ".join([*map(format_term, indices), *remainder])


def _format_dot_product(first: Array, second: Array) -> str:
    return _format_sum(first * second, lambda index: _format_product(first[index], second[index]))


def _format_symbolic_sum(first: str, second: str, count: int) -> str:
    if count > MAX_TERM_COUNT:
        return f"Σ {first} {second}"
    return " + ".join(f"{first}_{{{index}}} {second}_{{{index}}}" for index in range(1, count + 1))


def _format_softmax(values: Array, index: int) -> str:
    denominator = _format_sum(np.exp(values), lambda k: f"exp({format_number(values[k])})")
    return f"exp({format_number(values[index])}) / ({denominator})"


def _get_input_symbol(layer_index: int) -> str:
    return "x" if layer_index == 1 else "a"


# The forward pass

# f(z) and f′(z), by the function's name. Z, A and SLOPE are placeholders for z, a and a piecewise constant f′(z).
ACTIVATION_CALCULATIONS = {
    "sigmoid": (Calculation("{1/1 + exp(−z)}", "1 / (1 + exp(−Z))"), Calculation("a (1 − a)", "A × (1 − A)")),
    "tanh": (Calculation("tanh z", "tanh(Z)"), Calculation("(1 − a^{2})", "(1 − A²)")),
    "relu": (Calculation("max(0, z)", "max(0, Z)"), Calculation("(1 if z > 0, else 0)", "SLOPE")),
    "leaky-relu": (Calculation("max(0.01 z, z)", "max(0.01 × Z, Z)"), Calculation("(1 if z > 0, else 0.01)", "SLOPE")),
    "gelu": (Calculation("z Φ(z)", "Z × Φ(Z)"), Calculation("(Φ(z) + z φ(z))", "(Φ(Z) + Z × φ(Z))")),
    "linear": (Calculation("z", "Z"), Calculation("1", "1")),
}


def explain_weighted_input(step: StepTrace, layer_index: int, unit_index: int) -> Calculation:
    layer = step.get_layer(layer_index)
    terms = _format_symbolic_sum("w", _get_input_symbol(layer_index), len(layer.x))
    products = _format_dot_product(layer.w[unit_index], layer.x)
    return Calculation(f"z = {terms} + b", f"{products} + {_format_operand(layer.b[unit_index])}")


def explain_activation(step: StepTrace, layer_index: int, unit_index: int) -> Calculation:
    z, name = step.get_layer(layer_index).z, step.get_function_name(layer_index)
    if name == "softmax":
        return Calculation("a = {exp(z)/Σ exp(z)}", _format_softmax(z, unit_index))
    formula, substitution = _explain_function(step, layer_index, unit_index, is_derivative=False)
    return Calculation(f"a = {formula}", substitution)


def _explain_function(step: StepTrace, layer_index: int, unit_index: int, is_derivative: bool) -> Calculation:
    """Explain f(z), or f′(z) as a factor of a product, for the layer's elementwise function f."""
    name, z = step.get_function_name(layer_index), step.get_layer(layer_index).z[unit_index]
    if layer_index < step.output_layer_index and isinstance(step.activation, ExpressionActivation):
        expression = step.activation.derivative if is_derivative else step.activation.expression
        texts = format_expression(expression), format_expression(expression, {"z": _format_operand(z)})
        return Calculation(*(f"({text})" if is_derivative else text for text in texts))
    formula, template = ACTIVATION_CALCULATIONS[name][is_derivative]
    template = template.replace("SLOPE", "1" if z > 0 else "0" if name == "relu" else "0.01")
    template = template.replace("(Z)", f"({format_number(z)})").replace("Z", _format_operand(z))
    return Calculation(formula, template.replace("A", _format_operand(step.get_activations(layer_index)[unit_index])))


# The loss


def _format_quadratic(a: Array, y: Array) -> str:
    return f"({_format_sum((y - a) ** 2, lambda k: f'({_format_difference(y[k], a[k])})²')}) / 2"


def _format_cross_entropy(a: Array, y: Array) -> str:
    def format_term(k: int) -> str:
        terms = ((y[k], format_number(a[k])), (1 - y[k], f"1 − {format_number(a[k])}"))
        return " + ".join(f"{_format_operand(factor)} × ln({argument})" for factor, argument in terms if factor)

    return f"−({_format_sum(np.nan_to_num(y * np.log(a)) + np.nan_to_num((1 - y) * np.log1p(-a)), format_term)})"


def _format_negative_logs(y: Array, format_probability: Callable[[int], str]) -> str:
    """Format −Σ y ln p, without the terms in which y is 0 and the factors of 1."""
    factors = {int(k): "" if y[k] == 1 else f"{_format_operand(y[k])} × " for k in np.flatnonzero(y)}
    return "−" + " − ".join(f"{factor}ln({format_probability(k)})" for k, factor in factors.items())


def _format_log_likelihood(a: Array, y: Array) -> str:
    return _format_negative_logs(y, lambda k: format_number(a[k]))


def _format_double_softmax(a: Array, y: Array) -> str:
    return _format_negative_logs(y, lambda k: _format_softmax(a, k))


def _format_huber(a: Array, y: Array) -> str:
    def format_term(k: int) -> str:
        residual = _format_difference(a[k], y[k])
        return f"({residual})² / 2" if abs(a[k] - y[k]) <= 1 else f"(abs({residual}) − 0.5)"

    return _format_sum(HuberLoss().compute_value(a[:, None], y[:, None]), format_term)


def _format_gaussian(a: Array, y: Array) -> str:
    return f"({_format_difference(a[0], y[0])})² / (2 × {_format_variance(a)}) + {_format_operand(a[1])}"


def _format_variance(a: Array) -> str:
    """Format σ², where a[1] is ln σ."""
    return f"exp({format_number(a[1])})²"


class LossCalculation(NamedTuple):
    """The callables take a and y, each of shape (output_count,)."""

    format_substitution: Callable[[Array, Array], str]
    derivative_formula: str = ""  # g = ∂C/∂a; not needed on a linear output, or where δ = a − y
    compute_derivative: Callable[[Array, Array], Array] = np.subtract


LOSS_CALCULATIONS = {
    "quadratic": LossCalculation(_format_quadratic, "a − y"),
    "cross-entropy": LossCalculation(_format_cross_entropy, "{a − y/a (1 − a)}", lambda a, y: (a - y) / (a * (1 - a))),
    "log-likelihood": LossCalculation(_format_log_likelihood),
    "double-softmax": LossCalculation(_format_double_softmax, "softmax(a) − y", lambda a, y: softmax(a) - y),
    "huber": LossCalculation(_format_huber),
    "gaussian": LossCalculation(_format_gaussian),
}


def explain_loss(step: StepTrace) -> Calculation:
    cost = find_cost(step.settings.cost)
    if expression := cost.expression:
        output_losses = _evaluate_expression(expression, step)
        substitution = _format_sum(output_losses, lambda k: f"({_substitute_values(expression, step, k)})")
    else:
        substitution = LOSS_CALCULATIONS[step.settings.cost].format_substitution(step.outputs, step.state.y)
    if step.settings.cost == "huber" and len(step.outputs) > 1:
        return Calculation(f"C = Σ c,  c = {cost.formula}", substitution)
    return Calculation(f"C = {cost.formula}", substitution)


def _get_variables(step: StepTrace) -> dict[str, Array]:
    z = step.get_layer(step.output_layer_index).z
    return {"a": step.outputs, "y": step.state.y, "z": z, "k": np.full(len(z), float(len(z)))}


def _evaluate_expression(expression: Node, step: StepTrace) -> Array:
    """Return the value of `expression` for each output."""
    return np.broadcast_to(Program([expression])(_get_variables(step))[0], step.outputs.shape)


def _substitute_values(expression: Node, step: StepTrace, unit_index: int) -> str:
    operands = {name: _format_operand(values[unit_index]) for name, values in _get_variables(step).items()}
    return format_expression(expression, operands)


# The backward pass


def explain_output_delta(step: StepTrace, unit_index: int) -> Calculation:
    settings, a, y = step.settings, step.outputs, step.state.y
    cost = find_cost(settings.cost)
    variant, error = cost.outputs[settings.output], _format_difference(a[unit_index], y[unit_index])
    if variant.is_canonical:
        return Calculation("δ = a − y", error)
    if cost.expression:
        return Calculation(f"δ = {variant.delta_formula}", _format_expression_delta(cost.expression, step, unit_index))
    if settings.cost == "huber":
        return Calculation(f"δ = {variant.delta_formula}", f"min(1, max(−1, {error}))")
    if cost.predicts_sigma:
        residual, variance = _format_difference(a[0], y[0]), _format_variance(a)
        if unit_index == 0:
            return Calculation(f"δ = {variant.delta_formula}", f"({residual}) / {variance}")
        return Calculation("δ = 1 − {(μ − y)²/σ²}", f"1 − ({residual})² / {variance}")
    _, g_formula, compute_g = LOSS_CALCULATIONS[settings.cost]
    g = compute_g(a, y)
    if settings.output == "softmax":
        substitution = _format_softmax_delta(a, g, unit_index, format_number(g[unit_index]))
        return Calculation(f"δ = a (g − Σ a g),  g = {g_formula}", substitution)
    derivative = _explain_activation_derivative(step, step.output_layer_index, unit_index)
    g_text = error if compute_g is np.subtract else format_number(g[unit_index])
    return Calculation(f"δ = ({g_formula}) {derivative.formula}", f"({g_text}) × {derivative.substitution}")


def _format_softmax_delta(a: Array, g: Array, unit_index: int, g_text: str) -> str:
    """Format a (g − Σ a g), where `g_text` stands for g[unit_index]."""
    return f"{_format_operand(a[unit_index])} × ({g_text} − ({_format_dot_product(a, g)}))"


def _format_expression_delta(expression: Node, step: StepTrace, unit_index: int) -> str:
    """Format δ as the term through a, plus the partial derivative by any z that `expression` contains."""
    by_a, by_z = (simplify_expression(differentiate_expression(expression, {variable: ONE})) for variable in (A, Z))
    terms = []
    if by_a != ZERO:
        g_text = f"({_substitute_values(by_a, step, unit_index)})"
        if step.settings.output == "softmax":
            terms.append(_format_softmax_delta(step.outputs, _evaluate_expression(by_a, step), unit_index, g_text))
        else:
            derivative = _explain_activation_derivative(step, step.output_layer_index, unit_index)
            terms.append(f"{g_text} × {derivative.substitution}")
    if by_z != ZERO:
        terms.append(f"({_substitute_values(by_z, step, unit_index)})")
    return " + ".join(terms)


def explain_hidden_delta(step: StepTrace, layer_index: int, unit_index: int) -> Calculation:
    next_layer, derivative = (
        step.get_layer(layer_index + 1),
        _explain_activation_derivative(step, layer_index, unit_index),
    )
    return Calculation(
        f"δ = ({_format_symbolic_sum('w', 'δ', len(next_layer.delta))}) · {derivative.formula}",
        f"({_format_dot_product(next_layer.w[:, unit_index], next_layer.delta)}) × {derivative.substitution}",
    )


def _explain_activation_derivative(step: StepTrace, layer_index: int, unit_index: int) -> Calculation:
    return _explain_function(step, layer_index, unit_index, is_derivative=True)


def explain_gradient(step: StepTrace, layer_index: int, unit_index: int, source: int | None) -> Calculation:
    """Explain ∂C/∂w for the weight from `source`, or ∂C/∂b if `source` is None."""
    layer = step.get_layer(layer_index)
    if source is None:
        return Calculation("{∂C/∂b} = {∂C/∂z} · {∂z/∂b} = δ", format_number(layer.delta[unit_index]))
    formula = f"{{∂C/∂w}} = {{∂C/∂z}} · {{∂z/∂w}} = δ {_get_input_symbol(layer_index)}"
    return Calculation(formula, _format_product(layer.delta[unit_index], layer.x[source]))


# The update


def explain_update(step: StepTrace, parameter_index: int, symbol: str) -> Calculation:
    """`symbol` is "w" or "b"."""
    value, rate = format_number(step.state.parameters[parameter_index]), format_number(step.settings.learning_rate)
    g, g_formula = _format_operand(step.gradient[parameter_index]), f"{{∂C/∂{symbol}}}"
    if isinstance(step.initial_optimizer, Momentum):
        momentum = _format_product(Momentum.MU, step.initial_optimizer.velocity[parameter_index])
        return Calculation(f"{symbol} ← {symbol} + μ v − η {g_formula}", f"{value} + {momentum} − {rate} × {g}")
    adam, adam_index = step.optimizer, parameter_index
    if isinstance(muon := step.optimizer, Muon):
        if factors := _compute_muon_factors(muon, step.gradient, parameter_index):
            return Calculation(f"{symbol} ← {symbol} − η s o", f"{value} − {rate} × {_format_product(*factors)}")
        adam, adam_index = muon.adam, int(muon.other_indices.searchsorted(parameter_index))
    if isinstance(adam, Adam):
        m = adam.gradient_sum[adam_index] / adam.sum_decay_weights(Adam.BETA1)
        v = adam.square_sum[adam_index] / adam.sum_decay_weights(Adam.BETA2)
        substitution = f"{value} − {rate} × {_format_operand(m)} / (√({v:.4g}) + {format_number(Adam.EPSILON)})"
        return Calculation(f"{symbol} ← {symbol} − η {{m/√v + ε}}", substitution.replace("-", "−"))
    return Calculation(f"{symbol} ← {symbol} − η {g_formula}", f"{value} − {rate} × {g}")


def _compute_muon_factors(muon: Muon, gradient: Array, parameter_index: int) -> tuple[float, float] | None:
    """Return the scale and the orthogonalised entry of the step that `muon` took, or None outside its matrices."""
    for indices, row_count in muon.matrices:
        if indices.start <= parameter_index < indices.stop:
            update = orthogonalize((gradient[indices] + Muon.MU * muon.velocity[indices]).reshape(row_count, -1))
            return Muon.SCALE * max(update.shape) ** 0.5, float(update.flat[parameter_index - indices.start])
    return None
