"""A step's quantities in the order of their computation: forward pass, loss, backward pass and update."""

import re
from dataclasses import dataclass
from math import isclose

import numpy as np

from nnstudio.analysis.backpropagation import calculations
from nnstudio.analysis.backpropagation.calculations import MAX_TERM_COUNT, Calculation, format_number, format_numbers
from nnstudio.analysis.backpropagation.step_trace import FINITE_DIFFERENCE_STEP, StepTrace
from nnstudio.analysis.target_units import explain_output_units, explain_target_units
from nnstudio.analysis.units import Unit

PHASES = ("Forward", "Loss", "Backward", "Update")
PHASE_BY_KIND = {
    "z": "Forward",
    "a": "Forward",
    "C": "Loss",
    "δ": "Backward",
    "gradient": "Backward",
    "update": "Update",
}

OUTPUT_EXPLANATIONS = {
    "softmax": "Softmax turns all the outputs' z into probabilities that sum to 1.",
    "sigmoid": "The sigmoid squeezes z into the range from 0 to 1.",
    "linear": "A linear output gives its z as it is.",
}
GAUSSIAN_OUTPUT_EXPLANATIONS = ("This output is the mean μ.", "This output is ln σ, so that σ is always positive.")
GAUSSIAN_DELTA_EXPLANATIONS = (
    "δ = ∂C/∂μ: the error μ − y, over the variance σ². An example that is expected to be noisy pulls less.",
    "δ = ∂C/∂(ln σ). It is negative where |μ − y| exceeds σ, so the step then raises σ.",
)
UPDATE_EXPLANATIONS = {
    "sgd": "It moves against its gradient, which is downhill. The learning rate η says how far.",
    "momentum": "It moves against its gradient, and on by μ times its last move v, which is 0 at a first step.",
    "adam": "m and v are moving averages of its gradients and of their squares. At a first step they are just this "
    "gradient and its square, so it moves downhill by η.",
    "muon": "Muon orthogonalises the momentum of each hidden matrix, so that all its directions get an equal step: o "
    "is this weight's entry of the result, and s is 0.2 √(the matrix's longer side). Biases and the output layer "
    "follow Adam, whose m and v are moving averages of the gradient and of its square.",
}


@dataclass(frozen=True)
class Quantity:
    kind: str  # a key of PHASE_BY_KIND
    name: str
    explanation: str
    calculation: Calculation
    value: float
    unit: Unit | None = None
    source: int | None = None  # for a gradient or an update: the input index of the unit's weight, or None for its bias
    finite_difference: float | None = None  # for a derivative: see `StepTrace.compute_finite_difference`

    @property
    def phase(self) -> str:
        return PHASE_BY_KIND[self.kind]

    def format_gradient_check(self) -> str:
        """Compare `value` with its finite-difference estimate. Return "" if it is not a derivative."""
        if self.finite_difference is None:
            return ""
        variable = "z" if self.kind == "δ" else "the bias" if self.source is None else "the weight"
        derivative = self.finite_difference / FINITE_DIFFERENCE_STEP
        message = (
            f"Gradient check: moving {variable} by {FINITE_DIFFERENCE_STEP} changes the loss by "
            f"{format_number(self.finite_difference)}: a slope of {format_number(derivative)}."
        )
        if isclose(derivative, self.value, rel_tol=0.01, abs_tol=1e-7):
            return message
        return f"{message} That differs, since the loss has a corner or a sharp bend within that distance."


def list_quantities(step: StepTrace, selected_unit: Unit | None = None) -> list[Quantity]:
    """Return the quantities of `selected_unit`, which must be fully connected, or by default those of every unit."""
    units = [selected_unit] if selected_unit else _list_units(step)
    hidden_units = [unit for unit in units if unit.layer_index < step.output_layer_index]
    output_units = units[len(hidden_units) :]
    backward_units = sorted(units, key=lambda unit: -unit.layer_index)
    parameters = [(unit, source) for unit in backward_units for source in (*_select_sources(step, unit), None)]
    with np.errstate(all="ignore"):
        return [
            *(create(step, unit) for unit in hidden_units for create in (_create_z_quantity, _create_a_quantity)),
            *(_create_z_quantity(step, unit) for unit in output_units),  # a softmax needs every z before any a
            *(_create_a_quantity(step, unit) for unit in output_units),
            _create_loss_quantity(step),
            *(_create_delta_quantity(step, unit) for unit in backward_units),
            *(_create_gradient_quantity(step, unit, source) for unit, source in parameters),
            *(_create_update_quantity(step, unit, source) for unit, source in parameters),
        ]


def format_unit_name(step: StepTrace, unit: Unit) -> str:
    number, output_names = unit.unit_index + 1, step.state.output_names
    if unit.layer_index == 0:
        return f"input {number}"
    if unit.layer_index == step.output_layer_index:
        return f"the output for {output_names[unit.unit_index][:30]}" if output_names else f"output {number}"
    return f"hidden unit {number}" if step.output_layer_index == 2 else f"unit {number} of layer {unit.layer_index}"


def _format_parameter_name(step: StepTrace, unit: Unit, source: int | None) -> str:
    if source is None:
        return f"bias of {format_unit_name(step, unit)}"
    source_unit = Unit(unit.layer_index - 1, source)
    is_named = source_unit.layer_index == 0 or step.is_fully_connected(source_unit.layer_index)
    source_name = format_unit_name(step, source_unit) if is_named else f"input cell {source + 1}"
    return f"weight from {source_name} to {format_unit_name(step, unit)}"


def _list_units(step: StepTrace) -> list[Unit]:
    return [
        Unit(layer_index, unit_index)
        for layer_index in range(1, step.output_layer_index + 1)
        for unit_index in range(len(step.get_layer(layer_index).z))
    ]


def _select_sources(step: StepTrace, unit: Unit) -> list[int]:
    layer = step.get_layer(unit.layer_index)
    return calculations.select_largest_terms(layer.w[unit.unit_index] * layer.x)


def _describe_truncation(term_count: int) -> str:
    if term_count <= MAX_TERM_COUNT:
        return ""
    return f" Of its {term_count:,} terms, the {MAX_TERM_COUNT} largest stand here, then the sum of the rest."


def _create_z_quantity(step: StepTrace, unit: Unit) -> Quantity:
    layer, calculation = step.get_layer(unit.layer_index), calculations.explain_weighted_input(step, *unit)
    explanation = "The unit multiplies each input by its weight, sums the products, and adds its bias b."
    explanation += _describe_truncation(len(layer.x))
    value = float(layer.z[unit.unit_index])
    return Quantity("z", f"z of {format_unit_name(step, unit)}", explanation, calculation, value, unit)


def _create_a_quantity(step: StepTrace, unit: Unit) -> Quantity:
    if unit.layer_index == step.output_layer_index:
        explanation = OUTPUT_EXPLANATIONS[step.settings.output]
        if step.state.predicts_sigma:
            explanation += f" {GAUSSIAN_OUTPUT_EXPLANATIONS[unit.unit_index]}"
        if task := step.state.regression_task:
            explanation = f"{explanation}\n{explain_output_units(task, step.outputs, unit.unit_index)}".strip()
    else:
        explanation = "The unit applies its activation function to z, and passes the result on."
        if step.settings.activation == "gelu":
            explanation += " Φ is the standard normal distribution function, and φ its density."
    calculation = calculations.explain_activation(step, *unit)
    value = float(step.get_activations(unit.layer_index)[unit.unit_index])
    return Quantity("a", f"a of {format_unit_name(step, unit)}", explanation, calculation, value, unit)


def _create_loss_quantity(step: StepTrace) -> Quantity:
    explanation = "How wrong the outputs a are, as one number, given the targets y. The step is to make it smaller."
    if step.state.predicts_sigma:
        explanation = "The negative log-likelihood of the target y, for a Gaussian of mean μ and standard deviation σ."
    if task := step.state.regression_task:
        explanation = f"{explanation}\n{explain_target_units(task, step.state.y[0])}".strip()
    return Quantity("C", "the loss", explanation, calculations.explain_loss(step), step.loss)


def _create_delta_quantity(step: StepTrace, unit: Unit) -> Quantity:
    if unit.layer_index == step.output_layer_index:
        explanation = "δ = ∂C/∂z: how fast the loss rises with this unit's z. The chain rule gives it through a."
        if step.state.predicts_sigma:
            explanation = GAUSSIAN_DELTA_EXPLANATIONS[unit.unit_index]
        calculation = calculations.explain_output_delta(step, unit.unit_index)
    else:
        explanation = "The chain rule: sum the next layer's δs, each times its weight, and multiply by f′(z)."
        explanation += _describe_truncation(len(step.get_layer(unit.layer_index + 1).delta))
        calculation = calculations.explain_hidden_delta(step, *unit)
    name, value = f"δ of {format_unit_name(step, unit)}", float(step.get_layer(unit.layer_index).delta[unit.unit_index])
    difference = step.compute_finite_difference(step.get_parameter_index(*unit, None))  # perturbing b perturbs z
    return Quantity("δ", name, explanation, calculation, value, unit, finite_difference=difference)


def _create_gradient_quantity(step: StepTrace, unit: Unit, source: int | None) -> Quantity:
    if source is None:
        explanation = "The chain rule: the bias adds straight to z, so its gradient is δ × 1."
    else:
        explanation = "The chain rule: ∂C/∂z is the unit's δ, and ∂z/∂w is the input that this weight multiplies."
    index = step.get_parameter_index(*unit, source)
    name = f"gradient of the {_format_parameter_name(step, unit, source)}"
    calculation = calculations.explain_gradient(step, *unit, source)
    value, difference = float(step.gradient[index]), step.compute_finite_difference(index)
    return Quantity("gradient", name, explanation, calculation, value, unit, source, difference)


def _create_update_quantity(step: StepTrace, unit: Unit, source: int | None) -> Quantity:
    index = step.get_parameter_index(*unit, source)
    name, explanation = (
        f"new {_format_parameter_name(step, unit, source)}",
        UPDATE_EXPLANATIONS[step.settings.optimizer],
    )
    calculation = calculations.explain_update(step, index, "b" if source is None else "w")
    return Quantity("update", name, explanation, calculation, float(step.optimizer.parameters[index]), unit, source)


def format_step(step: StepTrace, quantities: list[Quantity], with_results: bool = True) -> str:
    """Return the step as plain text. Without `with_results`, the text is an exercise."""
    settings, state = step.settings, step.state
    lines = [
        f"One step of training on one example: {settings.activation} hidden units, a {settings.output} output, the "
        f"{settings.cost} cost, and {settings.optimizer} at η = {format_number(settings.learning_rate)}."
    ]
    if task := state.regression_task:
        lines.append(f"The target is {explain_target_units(task, state.y[0]) or f'y = {format_number(state.y[0])}'}.")
    elif state.output_names:
        lines.append(f"The label is {state.output_names[state.y.argmax()]}.")
    else:
        lines += [
            f"Inputs x = {format_numbers(state.x)}",
            f"Targets y = {format_numbers(state.y[:1] if state.predicts_sigma else state.y)}",
        ]
        for unit in dict.fromkeys(quantity.unit for quantity in quantities if quantity.unit):
            layer, name = step.get_layer(unit.layer_index), format_unit_name(step, unit).capitalize()
            weights, bias = format_numbers(layer.w[unit.unit_index]), format_number(layer.b[unit.unit_index])
            lines.append(f"{name}: weights {weights}; bias {bias}")
    for phase in PHASES:
        lines += ["", phase]
        for quantity in [quantity for quantity in quantities if quantity.phase == phase]:
            formula, substitution = quantity.calculation
            result = f"{substitution} = {format_number(quantity.value)}" if with_results else "?"
            lines += [f"  {quantity.name}: {strip_typesetting(formula)}", f"    = {result}"]
    return "\n".join(lines) + "\n"


def strip_typesetting(formula: str) -> str:
    """Convert the markup of subscripts, powers and fractions to plain text."""

    def format_fraction(match: re.Match[str]) -> str:
        return "/".join(f"({operand})" if " " in operand else operand for operand in match.groups())

    text = re.sub(r"_\{(\d)\}", r"\1", formula).replace("^{2}", "²").replace("_{label}", "[label]")
    text = re.sub(r"\^\{(.*?)\}", r"^(\1)", text)
    return re.sub(r"\{(.*?)/(.*?)\}", format_fraction, text).replace(",  ", ", where ")
