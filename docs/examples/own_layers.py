"""Write a linear layer, the sigmoid and two losses yourself, check their gradients, and repeat lesson 2 with them.

    python own_layers.py [--epochs 15] [--seeds 5]

Without options it trains each loss for one epoch on five seeds, which is where the two differ most.
"""

import argparse

import numpy as np
from numpy import ndarray

import nnstudio
from nnstudio import nn


def sigmoid(z: ndarray) -> ndarray:
    return (1 + np.tanh(z / 2)) / 2  # equals 1 / (1 + e⁻ᶻ), and cannot overflow


class Linear(nn.Module):
    def __init__(self, in_features: int, out_features: int) -> None:
        # These have no values yet, so the setting `init` draws them. `nn.Parameter(array)` would keep yours.
        self.weight = nn.Parameter.from_shape((out_features, in_features))
        self.bias = nn.Parameter.from_shape((out_features,))

    def forward(self, x: ndarray) -> ndarray:
        self.x = x  # (batch_size, in_features)
        return x @ self.weight.data.T + self.bias.data

    def backward(self, delta: ndarray) -> ndarray:
        self.weight.grad = delta.T @ self.x  # the product sums over the batch
        self.bias.grad = delta.sum(axis=0)
        return delta @ self.weight.data


class Sigmoid(nn.Module):
    def forward(self, z: ndarray) -> ndarray:
        self.a = sigmoid(z)
        return self.a

    def backward(self, grad_output: ndarray) -> ndarray:
        return grad_output * self.a * (1 - self.a)


class CrossEntropy(nn.Loss):
    """C = −Σ [y ln a + (1 − y) ln(1 − a)], with a = σ(z). A loss receives the logits z, and applies σ itself."""

    def compute_value(self, z: ndarray, y: ndarray) -> ndarray:
        return (y * np.logaddexp(0, -z) + (1 - y) * np.logaddexp(0, z)).sum(axis=1)  # −ln σ(z) = ln(1 + e⁻ᶻ)

    def compute_delta(self, z: ndarray, y: ndarray) -> ndarray:
        return sigmoid(z) - y


class Quadratic(nn.Loss):
    """C = ½ Σ (a − y)², with a = σ(z)."""

    def compute_value(self, z: ndarray, y: ndarray) -> ndarray:
        return np.square(sigmoid(z) - y).sum(axis=1) / 2

    def compute_delta(self, z: ndarray, y: ndarray) -> ndarray:
        a = sigmoid(z)
        return (a - y) * a * (1 - a)  # the one factor by which the two losses differ is σ′(z) = a (1 − a)


def train_network(loss: nn.Loss, seed: int, epochs: int, train_size: int) -> nnstudio.Run:
    """Train with the settings of lesson 2."""
    return nnstudio.train(
        "mnist",
        model=nn.Sequential(Linear(784, 30), Sigmoid(), Linear(30, 10)),
        loss=loss,
        preset="classic",
        init="large",
        learning_rate=3,
        epochs=epochs,
        train_size=train_size,
        seed=seed,
    )


def compare_losses(epochs: int, seed_count: int, train_size: int) -> dict[str, list[float]]:
    """Return each loss's test accuracy for each seed."""
    nn.check_gradients(Linear(4, 2), input_shape=(4,))
    nn.check_gradients(Sigmoid(), input_shape=(4,))
    accuracies = {}
    for loss in (Quadratic(), CrossEntropy()):
        nn.check_gradients(loss)
        runs = [train_network(loss, seed, epochs, train_size) for seed in range(seed_count)]
        accuracies[type(loss).__name__] = [run.metrics["test_accuracy"] for run in runs]
    return accuracies


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--train-size", type=int, default=50_000)
    arguments = parser.parse_args()
    for name, values in compare_losses(arguments.epochs, arguments.seeds, arguments.train_size).items():
        print(f"{name:13}", *(f"{value:.1%}" for value in values))
