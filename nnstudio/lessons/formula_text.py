"""Formulas as plain text. In their source, a_{label} is a subscript, a^{2} a superscript, and {1/2} a fraction."""

import re


def to_plain_text(equation: str) -> str:
    return re.sub(r"\{(.*?)/(.*?)\}", r"(\1)/(\2)", re.sub(r"([_^])\{(.*?)\}", r"\1\2", equation))
