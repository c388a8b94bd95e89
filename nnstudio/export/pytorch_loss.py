"""A loss as the body of a PyTorch function of z and y, both of shape (batch_size, output_count)."""

import re

from nnstudio.export.pytorch_expression import format_tensor_expression
from nnstudio.nn.cost_list import find_cost
from nnstudio.nn.expressions.loss import substitute_logarithms
from nnstudio.nn.expressions.parser import parse_expression

# For each output function, the expression of each variable, which may use the variables before it.
# Logarithms are computed from z, so that they stay finite.
VARIABLES = {
    "softmax": {
        "a": "z.softmax(1)",
        "log_a": "z.log_softmax(1)",
        "is_top": "nn.functional.one_hot(z.argmax(1), z.shape[1]).bool()  # only the top class's 1 - a can round to 0",
        "top_log_rest": "log_a.masked_fill(is_top, -torch.inf).logsumexp(1, keepdim=True)",
        "log_rest": "torch.where(is_top, top_log_rest, torch.log1p(-a.masked_fill(is_top, 0)))  # ln(1 - a)",
        "rest": "log_rest.exp()  # 1 - a",
    },
    "sigmoid": {
        "a": "z.sigmoid()",
        "log_a": "nn.functional.logsigmoid(z)",
        "log_rest": "nn.functional.logsigmoid(-z)",
        "rest": "log_rest.exp()  # 1 - a",
    },
    "linear": {"a": "z"},
}
# PyTorch has no loss for this pair that takes logits, and the cost card's one-liner needs k² values for each example.
EXPRESSIONS = {("cross-entropy", "softmax"): "-y*ln(a) - (1-y)*ln(1-a)"}


def generate_loss_lines(cost_name: str, output: str) -> list[str]:
    cost, text = find_cost(cost_name), EXPRESSIONS.get((cost_name, output))
    expression = parse_expression(text) if text else cost.expression
    if expression is None:
        return _prepend_variables([f"return nn.{cost.outputs[output].pytorch}"], output)
    if output != "linear":
        expression = substitute_logarithms(expression)
    lines = _prepend_variables(
        [f"losses = {format_tensor_expression(expression)}", "return losses.sum(1).mean()"], output
    )
    return ["z, y = z.double(), y.double()", *lines]  # as in `ExpressionLoss`: a float32 `a` underflows at z = -104


def _prepend_variables(lines: list[str], output: str) -> list[str]:
    """Return `lines` after the assignments that they depend on, directly or indirectly."""
    variables = {"k": "z.shape[1]"} | VARIABLES[output]
    for name, expression in reversed(variables.items()):
        if any(re.search(rf"\b{name}\b", line.partition("#")[0]) for line in lines):
            lines = [f"{name} = {expression}", *lines]
    return lines
