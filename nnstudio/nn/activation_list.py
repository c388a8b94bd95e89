"""Every activation that can be named or typed: the built-in ones, and any expression in z."""

import re

import numpy as np

from nnstudio.errors import InputError, suggest_alternatives
from nnstudio.nn.expressions.activation import MAX_TESTED_Z, ExpressionActivation
from nnstudio.nn.expressions.parser import MAX_MAGNITUDE, UNDEFINED_REASON, ExpressionError
from nnstudio.nn.layers.activations import ACTIVATIONS, Activation

ACTIVATION_LABELS = {"sigmoid": "Sigmoid", "tanh": "Tanh", "relu": "ReLU", "leaky-relu": "Leaky ReLU", "gelu": "GELU"}


def create_activation(text: str) -> Activation:
    """Return a new layer. `text` is a key of `ACTIVATIONS`, or an expression in z."""
    return ACTIVATIONS[text]() if text in ACTIVATIONS else ExpressionActivation(text)


def format_activation(text: str) -> str:
    """Return a name as textbooks spell it, and an expression unchanged."""
    return ACTIVATION_LABELS.get(text, text)


def normalize_activation_text(text: str) -> str:
    """Return `text` as it is stored: a key of `ACTIVATIONS`, or a valid expression. Raises `InputError` otherwise."""
    normalized = text.strip().lower()
    if (name := re.sub("[_ ]", "-", normalized)) in ACTIVATIONS:
        return name
    try:
        _validate_expression(normalized)
    except ExpressionError:
        if re.fullmatch(r"[a-z][a-z0-9-]{2,40}", name):
            suggestion = suggest_alternatives(name, list(ACTIVATIONS))
            message = f"there is no “{text}”. {suggestion} It may also be a formula in z, such as z*sigmoid(z)."
            raise InputError(message, "activation", code="invalid-value") from None
        raise
    return " ".join(normalized.split())


def _validate_expression(text: str) -> None:
    """Raise `InputError` unless f and f′ are finite on a grid of z, and f′ is not 0 on all of it."""
    activation, z = ExpressionActivation(text), np.arange(-100 * MAX_TESTED_Z, 100 * MAX_TESTED_Z + 1) / 100
    a = activation.compute_activation(z)
    derivative = activation.compute_derivative(z, a)
    if not (np.abs([a, derivative]) <= MAX_MAGNITUDE).all():
        reason = UNDEFINED_REASON
    elif (np.abs(derivative) < 1e-12).all():
        reason = "it has no gradient: no change of z changes it"
    else:
        return
    message = f"this formula cannot train a network, because {reason}."
    raise InputError(message, "activation", code="untrainable-activation")
