"""A recursive-descent parser from text to an expression tree. Each method parses one rule of the grammar:

sum      product, then any more after + or −
product  signed, then any more after * or /, or with nothing between, as in 2y
signed   a power, after optional signs
power    an atom, optionally followed by ^ and a signed
atom     a number, a variable, a function with its arguments, or a sum in brackets
"""

import math
import re
from typing import NamedTuple, NoReturn

import numpy as np

from nnstudio.errors import InputError
from nnstudio.nn.expressions.program import OPERATIONS
from nnstudio.nn.expressions.tree import Node, is_number, make_number, make_variable

MAX_LENGTH, MAX_DEPTH, MAX_MAGNITUDE = 300, 20, 1e30
# With their argument counts.
FUNCTIONS = {"ln": 1, "exp": 1, "sqrt": 1, "abs": 1, "tanh": 1, "sigmoid": 1, "sin": 1, "cos": 1, "min": 2, "max": 2}
UNDEFINED_REASON = "it is undefined or infinite for some z. Look at its logarithms, roots and divisions"

TOKEN = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|[a-z]+|\*\*|\S", re.IGNORECASE)
ALIASES = {"−": "-", "–": "-", "·": "*", "⋅": "*", "×": "*", "÷": "/", "**": "^", "log": "ln", "√": "sqrt"}
POWERS = {"²": 2, "³": 3}
ADVICE = {
    "|": "Write |x| as abs(x).",
    "[": "Use round brackets.",
    "{": "Use round brackets.",
    ",": "Write decimals with a point, as in 0.5.",
    ")": "No bracket is open.",
}


class Syntax(NamedTuple):
    """What differs between the formulas of two settings."""

    setting: str
    variables: str  # one letter each
    advice: dict[str, str]  # by unexpected token, in addition to `ADVICE`


COST_SYNTAX = Syntax(
    "cost",
    "ayzk",
    {
        "=": "Leave out the “C =”.",
        "sum": "Give one output's loss: they are summed for you.",
        "σ": "Give one output's loss, in which a is the output.",
        "x": "To multiply, write *.",
    },
)
ACTIVATION_SYNTAX = Syntax(
    "activation",
    "z",
    {
        **dict.fromkeys("=af", "Give only the right-hand side, in z."),
        "σ": "Write sigmoid(z).",
        "x": "The input is called z. To multiply, write *.",
    },
)


class ExpressionError(InputError):
    position = 0  # the index of the error in the text


class Token(NamedTuple):
    text: str  # empty at the end
    position: int


def parse_expression(text: str, syntax: Syntax = COST_SYNTAX) -> Node:
    return _Parser(text, syntax).parse_text()


class _Parser:
    def __init__(self, text: str, syntax: Syntax) -> None:
        self._text, self._syntax, self._depth = text, syntax, 0
        if len(text) > MAX_LENGTH:
            self._raise_error(f"A formula may be at most {MAX_LENGTH} characters long.", MAX_LENGTH)
        self._tokens = []
        for match in TOKEN.finditer(text):
            word = ALIASES.get(match[0].lower(), match[0].lower())
            is_product = len(word) <= 3 and set(word) <= set(syntax.variables)  # ya is y times a
            letters = list(word) if is_product else [word]
            self._tokens += [Token(letter, match.start() + offset) for offset, letter in enumerate(letters)]
        self._tokens = [Token("", len(text.rstrip())), *reversed(self._tokens)]

    def parse_text(self) -> Node:
        tree = self._parse_sum()
        if self._next.text:
            self._raise_unexpected_token()
        return tree

    def _parse_sum(self) -> Node:
        tree = self._parse_product()
        while self._next.text in ("+", "-"):
            tree = self._make_operation(self._consume_token(), tree, self._parse_product())
        return tree

    def _parse_product(self) -> Node:
        tree = self._parse_signed()
        while True:
            if self._next.text in ("*", "/"):
                tree = self._make_operation(self._consume_token(), tree, self._parse_signed())
            elif self._next.text == "(" or self._next.text.isalpha():
                tree = self._make_operation(self._next._replace(text="*"), tree, self._parse_power())
            else:
                return tree

    def _parse_signed(self) -> Node:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            self._raise_error(f"A formula may be at most {MAX_DEPTH} levels deep.", self._next.position)
        if self._next.text in ("+", "-"):
            sign, tree = self._consume_token(), self._parse_signed()
            tree = tree if sign.text == "+" else self._make_operation(sign._replace(text="negative"), tree)
        else:
            tree = self._parse_power()
        self._depth -= 1
        return tree

    def _parse_power(self) -> Node:
        tree = self._parse_atom()
        if self._next.text in POWERS:
            token = self._consume_token()
            return self._make_operation(token._replace(text="^"), tree, make_number(POWERS[token.text]))
        return (
            self._make_operation(self._consume_token(), tree, self._parse_signed()) if self._next.text == "^" else tree
        )

    def _parse_atom(self) -> Node:
        word = self._next.text
        if word and word[0] in "0123456789." and word != ".":
            if float(word) > MAX_MAGNITUDE:
                self._raise_error("This number is too large.", self._next.position)
            return make_number(float(self._consume_token().text))
        if word == "e" or (word and word in list(self._syntax.variables)):
            self._consume_token()
            return make_number(math.e) if word == "e" else make_variable(word)
        if word in FUNCTIONS:
            function = self._consume_token()
            operands = (
                self._parse_brackets(FUNCTIONS[word]) if self._next.text == "(" else [self._parse_signed()]
            )  # as in ln a
            if len(operands) != FUNCTIONS[word]:
                self._raise_error(f"{word} takes two arguments, as in {word}(0, 1 - z).", function.position)
            return self._make_operation(function, *operands)
        if word != "(":
            self._raise_unexpected_token()
        return self._parse_brackets(1)[0]

    def _parse_brackets(self, max_count: int) -> list[Node]:
        opening, operands = self._consume_token(), [self._parse_sum()]
        while self._next.text == "," and len(operands) < max_count:
            self._consume_token()
            operands.append(self._parse_sum())
        if not self._next.text:
            self._raise_error("This bracket is never closed.", opening.position)
        if self._next.text != ")":
            self._raise_unexpected_token()
        self._consume_token()
        return operands

    def _make_operation(self, operation: Token, *operands: Node) -> Node:
        """Fold constant operands at once, so that an overflow such as 9^9^9 is reported at its position."""
        if not is_number(*operands):
            return Node(operation.text, operands)
        with np.errstate(all="ignore"):
            value = float(OPERATIONS[operation.text](*(np.float64(operand.value) for operand in operands)))
        if not abs(value) <= MAX_MAGNITUDE or (operation.text == "ln" and operands[0].value == 0):
            self._raise_error("This makes a number that is too large, or no number at all.", operation.position)
        return make_number(value)

    @property
    def _next(self) -> Token:
        return self._tokens[-1]

    def _consume_token(self) -> Token:
        return self._tokens.pop()

    def _raise_unexpected_token(self) -> NoReturn:
        word, position = self._next
        if not word:
            self._raise_error(
                "Something is missing at the end." if self._text.strip() else "The formula is empty.", position
            )
        variables, advice = ", ".join(self._syntax.variables), ADVICE | self._syntax.advice
        default_advice = f"A formula may use {variables}, numbers, + - * / ^, brackets, and {', '.join(FUNCTIONS)}."
        if word in "+-*/^" or word[0].isdigit():
            default_advice = "Something is missing before it."
        self._raise_error(f"“{word[:20]}” cannot stand here. {advice.get(word, default_advice)}", position)

    def _raise_error(self, message: str, position: int) -> NoReturn:
        before, after = self._text[max(0, position - 20) : position], self._text[position : position + 10]
        error = ExpressionError(
            f"{message} At character {position + 1}: {before}▸{after}",
            code="invalid-expression",
            setting=self._syntax.setting,
        )
        error.position = position
        raise error
