"""A user-defined layer, for the tests of `nn` and `parallel`."""

import numpy as np

from nnstudio import nn


class Scale(nn.Module):
    """Does not call `super().__init__()`, caches its input on `self`, and assigns `grad`."""

    def __init__(self, feature_count):
        self.factor = nn.Parameter(np.ones(feature_count))

    def forward(self, x):
        self.x = x
        return x * self.factor.data

    def backward(self, grad_output):
        self.factor.grad = (grad_output * self.x).sum(axis=0)
        return grad_output * self.factor.data
