"""Checks a layer's `backward`, or a loss's `compute_delta`, against finite differences."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.containers import Sequential
from nnstudio.nn.finite_differences import FiniteDifferences
from nnstudio.nn.gradient_errors import describe_wrong_shape, describe_wrong_values
from nnstudio.nn.layers.dropout import find_dropout_layers
from nnstudio.nn.layers.embedding import Embedding
from nnstudio.nn.losses import Loss
from nnstudio.nn.module import Module
from nnstudio.nn.parameter import GradientShapeError
from nnstudio.nn.parameter_vector import flatten_parameters
from nnstudio.nn.user_code import InvalidResultError, UserLoss, adapt_user_layers

BATCH_SIZES = (3, 5, 7, 11, 13)  # the first that is no other dimension is used, so that axes cannot be confused
DEFAULT_OUTPUT_SHAPE = (4,)


class GradientError(AssertionError):
    """A gradient differs from its finite-difference estimate."""


def check_gradients(
    module: Module | Loss,
    input_shape: Shape | int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    *,
    inputs: ArrayLike | None = None,
    targets: ArrayLike | None = None,
) -> None:
    """Raise `GradientError` unless every gradient of `module` is right. The check runs in float64, on a copy.

    Args:
        module: A layer or a model, for the gradients of its input and its parameters; or a loss, for its δ.
        input_shape: The shape of one example, without the batch axis. The inputs are then random.
        batch_size: The number of random examples.
        seed: Of the random inputs, and of the noise that is added to the copy's parameters, as zeros hide errors.
        inputs: A batch in place of the random one, such as positive numbers, or the integer indices of an embedding.
        targets: For a loss, y in place of one-hot rows.
    """
    if not isinstance(module, Module | Loss):
        raise TypeError(f"module must be an instance of nn.Module or nn.Loss, not {module!r}.")
    rng = np.random.default_rng(seed)
    if inputs is not None:
        x = np.array(inputs)
        x = x.astype(np.float64) if x.dtype.kind == "f" else x
    elif input_shape is None and isinstance(module, Module):
        raise TypeError("check_gradients needs input_shape or inputs.")
    else:
        shape = (input_shape,) if isinstance(input_shape, int) else tuple(input_shape or DEFAULT_OUTPUT_SHAPE)
        x = _sample_inputs(module, (batch_size or _choose_batch_size(module, shape), *shape), rng)

    global_state = np.random.get_state()
    try:
        with np.errstate(all="ignore"):
            if isinstance(module, Loss):
                problems = _check_loss(module, x.astype(np.float64), targets, rng)
            else:
                problems = _check_model(_create_noisy_replica(module, rng), x, rng)
    except InvalidResultError as error:
        problems = [str(error)]
    finally:
        np.random.set_state(global_state)
    if problems:
        raise GradientError("\n".join(problems))


def _sample_inputs(module: Module | Loss, shape: Shape, rng: np.random.Generator) -> Array:
    """Return tokens if the first layer is an `Embedding`, and otherwise normal samples."""
    while isinstance(module, Sequential) and module.layers:
        module = module.layers[0]
    return rng.integers(module.num_embeddings, size=shape) if isinstance(module, Embedding) else rng.normal(size=shape)


def _choose_batch_size(module: Module | Loss, input_shape: Shape) -> int:
    shapes = [parameter.shape for parameter in module.parameters()] if isinstance(module, Module) else []
    lengths = {length for shape in (input_shape, *shapes) for length in shape}
    return next((size for size in BATCH_SIZES if size not in lengths), BATCH_SIZES[0])


def _create_noisy_replica(module: Module, rng: np.random.Generator) -> Module:
    """Zeros become small random values. Other values keep their sign, which the layer may rely on."""
    replica = module.create_replica()
    adapt_user_layers(replica)
    flatten_parameters(replica, np.float64)
    for parameter in replica.parameters():
        noise, std = rng.normal(size=parameter.shape), min(0.5, prod(parameter.shape[1:]) ** -0.5)
        parameter.data[...] = np.where(parameter.data == 0, std * noise, parameter.data * np.exp(0.3 * noise))
    for layer in find_dropout_layers(replica):
        layer.rng = rng.spawn(1)[0]
    return replica


def _check_loss(loss: Loss, z: Array, targets: ArrayLike | None, rng: np.random.Generator) -> list[str]:
    output_count = z.shape[-1]
    labels = np.arange(prod(z.shape[:-1])).reshape(z.shape[:-1]) % max(2, output_count)
    y = np.eye(max(2, output_count))[labels, :output_count] if targets is None else np.array(targets, np.float64)
    adapted, name = UserLoss(loss), f"{type(loss).__name__}.compute_delta(z, y)"

    def compute_losses() -> Array:
        return adapted.compute_value(z, y).reshape(len(z), -1).sum(axis=1)

    delta = adapted.compute_delta(z, y)
    if not np.isfinite(compute_losses()).all():
        return ["compute_value is not finite. z holds logits, of either sign: the loss applies the output function."]
    sample = FiniteDifferences(compute_losses, z, rng).sample_gradient(delta)
    return list(filter(None, [describe_wrong_values(name, delta, sample)]))


def _check_model(model: Module, x: Array, rng: np.random.Generator, name: str = "") -> list[str]:
    """Return the problems of the last child of `model` that has any, or else those of `model` itself."""
    problems = _check_module(model, x, rng)
    if not problems:
        return []
    from nnstudio.nn.trace import trace_forward  # imported late, to keep pydantic out of `import nnstudio.nn`

    trace = trace_forward(model, x.copy())
    for child_name, child in reversed(list(model.named_children())):
        path = f"{name}.{child_name}".lstrip(".")
        if child in trace and (child_problems := _check_model(child, trace[child].input.copy(), rng, path)):
            return child_problems
    return [f"In {type(model).__name__}{f' (layer {name})' if name else ''}:", *problems]


def _check_module(module: Module, x: Array, rng: np.random.Generator) -> list[str]:
    run_forward = _make_repeatable(module, x)
    output = run_forward()
    if not np.isfinite(output).all():
        return ["forward returns values that are not finite. If it needs, say, positive inputs, pass inputs=."]
    if not np.array_equal(output, run_forward()):
        return ["forward is random, so it has no fixed gradient. Keep its generator in an attribute, or call .eval()."]
    grad_output = rng.normal(size=output.shape)  # ∂C/∂output for C = Σ grad_output ⊙ output

    def compute_losses() -> Array:
        terms = grad_output * run_forward()
        return np.asarray(terms.reshape(len(x) if terms.shape[:1] == x.shape[:1] else 1, -1).sum(axis=1))

    def iter_corrected_inputs() -> Iterator[tuple[Array, str]]:
        if grad_input.shape == grad_output.shape:
            yield grad_input * grad_output, "It is not multiplied by grad_output, as the chain rule requires."
        for name, parameter in module.named_parameters(recurse=False):
            if len(parameter.shape) == 2 and parameter.shape[0] == parameter.shape[1]:
                run_forward()
                parameter.data[...] = parameter.data.T.copy()
                corrected = module.backward(grad_output.copy())
                parameter.data[...] = parameter.data.T.copy()
                yield corrected, f"backward uses {name} transposed."

    try:
        grad_input = np.array(module.backward(grad_output.copy()))
    except GradientShapeError as error:
        name = next(name for name, parameter in module.named_parameters() if parameter is error.parameter)
        return [describe_wrong_shape(f"{name}.grad", error.shape, error.parameter.shape, len(x))]
    gradients = [
        (f"{name}.grad", parameter.grad.copy(), parameter.data) for name, parameter in module.named_parameters()
    ]
    if x.dtype.kind == "f":  # indices have no gradient
        gradients.insert(0, ("grad_input", grad_input, x))

    problems = []
    for name, actual, values in gradients:
        if actual.shape != values.shape:
            problems.append(describe_wrong_shape(name, actual.shape, values.shape, len(x)))
        else:
            sample = FiniteDifferences(compute_losses, values, rng).sample_gradient(actual)
            problems.append(describe_wrong_values(name, actual, sample, iter_corrected_inputs() if values is x else ()))
    return list(filter(None, problems))


def _make_repeatable(module: Module, x: Array) -> Callable[[], Array]:
    """Return a function that runs `forward` on `x`, each time with the same random numbers."""
    generators = [
        (layer, name, deepcopy(value))
        for layer in module.iter_modules()
        for name, value in vars(layer).items()
        if isinstance(value, np.random.Generator | np.random.RandomState)
    ]

    def run_forward() -> Array:
        np.random.seed(0)  # `check_gradients` restores the global generator
        for layer, name, generator in generators:
            setattr(layer, name, deepcopy(generator))
        return module.forward(x.copy())

    return run_forward
