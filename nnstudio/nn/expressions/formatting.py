"""An expression tree as text: the markup of `Cost.formula`, or plain text with values for its variables."""

from collections.abc import Mapping

from nnstudio.nn.expressions.tree import Node

# An operand is bracketed if its precedence is lower than its position requires.
SUM, PRODUCT, POWER, ATOM = range(4)
PRECEDENCE = {"+": SUM, "-": SUM, "negative": PRODUCT, "*": PRODUCT, "/": PRODUCT, "^": POWER}


def format_expression(node: Node, values: Mapping[str, str] | None = None) -> str:
    if node.kind == "number":
        return f"{node.value:.6g}".replace("-", "−")
    if node.kind == "variable":
        return values[node.name] if values else node.name

    def format_operand(index: int, min_precedence: int) -> str:
        text = format_expression(node.operands[index], values)
        needs_brackets = PRECEDENCE.get(node.operands[index].kind, ATOM) < min_precedence or (
            index > 0 and text.startswith("−")
        )
        return f"({text})" if needs_brackets or (min_precedence == ATOM and text.startswith("−")) else text

    match node.kind:
        case "+":
            return f"{format_operand(0, SUM)} + {format_operand(1, SUM)}"
        case "-":
            return f"{format_operand(0, SUM)} − {format_operand(1, PRODUCT)}"
        case "negative":
            text = format_operand(0, PRODUCT)
            return f"−({text})" if text.startswith("−") else f"−{text}"
        case "*":
            right = format_operand(1, PRODUCT)
            return f"{format_operand(0, PRODUCT)}{' × ' if values or right.lstrip('{')[0].isdigit() else ' '}{right}"
        case "/":
            numerator, denominator = (format_expression(operand, values) for operand in node.operands)
            is_plain = values or set("{/") & set(numerator + denominator)  # fractions cannot be nested
            return (
                f"{format_operand(0, PRODUCT)} / {format_operand(1, POWER)}"
                if is_plain
                else f"{{{numerator}/{denominator}}}"
            )
        case "^":
            exponent = format_expression(node.operands[1], values)
            is_plain = values or set("{/") & set(exponent)
            return (
                f"{format_operand(0, ATOM)}^{format_operand(1, ATOM)}"
                if is_plain
                else f"{format_operand(0, ATOM)}^{{{exponent}}}"
            )
        case _:
            return f"{node.kind}({', '.join(format_expression(operand, values) for operand in node.operands)})"
