"""Write Adam yourself, and compare it with the built-in optimizers on two interlocked spirals.

python own_adam.py
"""

import numpy as np
from numpy import ndarray

import nnstudio
from nnstudio import nn


class Adam(nn.Optimizer):
    """w ← w − η m̂ / (√v̂ + ε). `parameters` is one flat vector of all weights and biases."""

    beta1, beta2, epsilon = 0.9, 0.999, 1e-8

    def __init__(self, parameters: ndarray) -> None:
        super().__init__(parameters)
        self.m = np.zeros_like(parameters)  # the moving average of the gradient
        self.v = np.zeros_like(parameters)  # the moving average of its square
        self.step_count = 0

    def step(self, gradient: ndarray, learning_rate: float) -> None:
        self.step_count += 1
        self.m = self.beta1 * self.m + (1 - self.beta1) * gradient
        self.v = self.beta2 * self.v + (1 - self.beta2) * gradient**2
        m_hat = self.m / (1 - self.beta1**self.step_count)  # both averages start at 0, so early ones are too small
        v_hat = self.v / (1 - self.beta2**self.step_count)
        self.parameters -= learning_rate * m_hat / (np.sqrt(v_hat) + self.epsilon)


dataset = nnstudio.load_dataset("points:spiral")
optimizers = {"SGD": "sgd", "Built-in Adam": "adam", "Your Adam": Adam}
runs = {
    name: nnstudio.train(
        dataset, optimizer=optimizer, hidden="32,32", activation="tanh", learning_rate=0.02, batch_size=32, epochs=60
    )
    for name, optimizer in optimizers.items()
}
for name, run in runs.items():
    print(f"{name:14} test loss {run.metrics['test_loss']:.4f}, accuracy {run.metrics['test_accuracy']:.1%}")
