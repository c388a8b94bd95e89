"""An expression tree as PyTorch source code, for float64 tensors."""

from nnstudio.nn.expressions.program import LOG_OFFSET
from nnstudio.nn.expressions.tree import Node

VARIABLE_NAMES = {"L": "log_a", "M": "log_rest"}
FUNCTION_NAMES = {"min": "minimum", "max": "maximum"}
PRECEDENCE = {"+": 0, "-": 0, "*": 1, "/": 1, "negative": 1, "^": 2}
ATOM_PRECEDENCE = 3


def format_tensor_expression(node: Node) -> str:
    if node.kind == "number":
        return f"{node.value!r}".removesuffix(".0")
    if node.kind == "variable":
        return VARIABLE_NAMES.get(node.name, node.name)
    if node.kind in PRECEDENCE:
        *left, right = (_format_operand(node, index) for index in range(len(node.operands)))
        return f"{left[0]} {node.kind.replace('^', '**')} {right}" if left else f"-{right}"
    arguments = (
        format_tensor_expression(operand)
        if _is_tensor(operand)
        else f"z.new_tensor({format_tensor_expression(operand)})"
        for operand in node.operands
    )
    if node.kind == "ln":  # finite at 0, as in training
        return f"torch.log({next(arguments)} + {LOG_OFFSET})"
    return f"torch.{FUNCTION_NAMES.get(node.kind, node.kind)}({', '.join(arguments)})"


def _format_operand(operation: Node, index: int) -> str:
    """Parenthesise the operand at `index`, unless its precedence or left associativity makes that unnecessary."""
    operand = operation.operands[index]
    text, margin = (
        format_tensor_expression(operand),
        PRECEDENCE.get(operand.kind, ATOM_PRECEDENCE) - PRECEDENCE[operation.kind],
    )
    is_left_associated = index == 0 and operation.kind != "^"
    is_unambiguous = margin >= 0 if is_left_associated else margin > 0 and not text.startswith("-")
    return text if is_unambiguous else f"({text})"


def _is_tensor(node: Node) -> bool:
    return (node.kind == "variable" and node.name != "k") or any(map(_is_tensor, node.operands))
