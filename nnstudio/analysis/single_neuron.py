"""A loss in isolation: as a function of one output's z, and of the weight and bias of a single neuron."""

from typing import NamedTuple

import numpy as np

from nnstudio.nn.arrays import Array
from nnstudio.nn.cost_list import find_cost
from nnstudio.nn.functional.probabilities import log_sum_exp
from nnstudio.nn.optimizers import OPTIMIZERS
from nnstudio.nn.outputs import OUTPUTS

NEURON_OPTIMIZERS = [name for name in OPTIMIZERS if name != "muon"]  # without a hidden matrix, Muon is Adam


class NeuronDataset(NamedTuple):
    inputs: tuple[float, ...]
    targets: tuple[float, ...]


ONE_EXAMPLE = NeuronDataset((1,), (0,))
SIX_EXAMPLES = NeuronDataset((-1, 0, 1, 1.5, 2, 3), (0, 0, 1, 0, 1, 1))  # not separable, so the loss has a minimum
NEURON_DATASETS = {"one-point": ONE_EXAMPLE, "six-points": SIX_EXAMPLES}  # by a lesson's "neuron-data"


def compute_loss_and_delta(
    cost: str, output: str, z: Array, target: Array | float = 1, class_count: int = 2
) -> tuple[Array, Array]:
    """Return the loss and δ of one output for each value of `z`, both of the shape of `z`.

    On softmax, the other `class_count` − 1 outputs have equal logits and equal targets, and z is this output's logit
    minus their log-sum-exp.
    """
    loss = find_cost(cost).outputs[output].loss
    logits, y = _create_batch(output, z, target, class_count)
    with np.errstate(all="ignore"):
        return loss.compute_value(logits, y).reshape(z.shape), loss.compute_delta(logits, y)[:, 0].reshape(z.shape)


def _create_batch(output: str, z: Array, target: Array | float, class_count: int = 2) -> tuple[Array, Array]:
    """Return logits and targets with a row for each value of `z`, which is in column 0."""
    logits, y = z.reshape(1, -1), np.broadcast_to(target, z.shape).reshape(1, -1)
    if output == "softmax":
        other_count = class_count - 1
        logits = np.vstack([logits, np.full((other_count, z.size), -np.log(other_count))])
        y = np.vstack([y, np.repeat((1 - y) / other_count, other_count, axis=0)])
    return logits.T, y.T  # batch-first, and in the memory order in which sums over outputs are fast


def compute_margins(z: Array, labels: Array, output: str) -> Array:
    """Return the z of `compute_loss_and_delta` for each example's true class. `z` is (example_count, class_count)."""
    true_logits = z[np.arange(len(labels)), labels]
    if output != "softmax":
        return true_logits
    is_true_class = np.arange(z.shape[1]) == labels[:, None]
    return true_logits - log_sum_exp(np.where(is_true_class, -np.inf, z))[:, 0]


def compute_loss_surface(cost: str, output: str, dataset: NeuronDataset, weights: Array, biases: Array) -> Array:
    """Return the mean loss over `dataset`, of shape (len(biases), len(weights))."""
    z = weights[None, :, None] * dataset.inputs + biases[:, None, None]
    return compute_loss_and_delta(cost, output, z, np.array(dataset.targets))[0].mean(axis=2)


def train_neuron(
    weight: float,
    bias: float,
    cost: str,
    learning_rate: float,
    step_count: int,
    output: str = "sigmoid",
    optimizer: str = "sgd",
    dataset: NeuronDataset = ONE_EXAMPLE,
) -> Array:
    """Return a structured array with a row for the initial state and one after each step.

    Its columns are "weight", "bias", "output" (for the first example), "gradient" (∂C/∂w) and "loss".
    """
    y, parameters = np.array(dataset.targets), np.array([weight, bias], float)
    x = np.column_stack([dataset.inputs, np.ones(len(y))])  # the bias is the weight of a constant input
    compute_delta = find_cost(cost).outputs[output].loss.compute_delta
    update_parameters = OPTIMIZERS[optimizer](parameters).step
    apply_output = OUTPUTS["linear" if output == "linear" else "sigmoid"].apply  # a softmax of two is a sigmoid
    logits, targets = _create_batch(output, np.zeros(len(y)), y)
    path, gradients = np.empty((2, step_count + 1, 2))
    rows = np.empty(step_count + 1, [(name, float) for name in ("weight", "bias", "output", "gradient", "loss")])
    with np.errstate(all="ignore"):
        for step in range(step_count + 1):
            logits[:, 0] = x @ parameters
            gradient = compute_delta(logits, targets)[:, 0] @ x / len(y)
            path[step], gradients[step] = parameters, gradient
            update_parameters(gradient, learning_rate)
        z = path @ x.T
        rows["weight"], rows["bias"], rows["gradient"] = path[:, 0], path[:, 1], gradients[:, 0]
        rows["output"] = apply_output(z)[:, 0]
        rows["loss"] = compute_loss_and_delta(cost, output, z, y)[0].mean(axis=1)
    return rows
