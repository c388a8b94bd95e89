"""Neural networks and their training, in NumPy alone, with PyTorch's names.

Training repeats one step. Here it is for one layer, whose parameters start at 0, and one example:

    >>> import numpy as np
    >>> from nnstudio.nn.losses import QuadraticLoss
    >>> layer = Linear(in_features=2, out_features=1)
    >>> x, y = np.array([[1.0, 2.0]]), np.array([[5.0]])  # the input, and the target output
    >>> z = layer.forward(x)                              # 1. the output, 0
    >>> delta = QuadraticLoss().compute_delta(z, y)       # 2. the loss is C = ½ (z − y)², so ∂C/∂z = z − y = −5
    >>> grad_input = layer.backward(delta)                # 3. the chain rule gives each parameter's gradient
    >>> layer.weight.grad.tolist(), layer.bias.grad.tolist()
    ([[-5.0, -10.0]], [-5.0])
    >>> for parameter in layer.parameters():              # 4. gradient descent, which `SGD` implements
    ...     parameter.data -= 0.125 * parameter.grad
    >>> layer.forward(x).tolist()                         # closer to the target
    [[3.75]]

Read in this order. Each file's other definitions, and the files that it imports, can be skipped:

    layers/linear.py        `Linear`: z = x·wᵀ + b, and the gradients of w, b and x (steps 1 and 3)
    layers/activations.py   `Activation` and `Sigmoid`: a = f(z), and its derivative
    containers.py           `Sequential.forward` and `backward`: the loops over several layers
    losses.py               `QuadraticLoss`: C, and its gradient (step 2)
    optimizers.py           `SGD`: w ← w − η ∂C/∂w (step 4)
    train_step.py           `TrainStep.run` and `Backpropagation.compute_gradient`: all four steps, for one batch
    layers/conv2d.py        `Conv2d`: the layer for images

Notation:

    x, y     a layer's input, and the target for the model's output
    w, b     a layer's weights and biases: the parameters, which training changes
    z, a     a layer's weighted input x·wᵀ + b, and its activation f(z). The last layer's z is called the logits.
    C        the loss, or cost: one number that measures the error of the output
    δ        `delta`, ∂C/∂z. For a layer whose output is not a z, ∂C/∂output is called `grad_output`.
    η        the learning rate, 0.125 above
    ·, ᵀ, ⊙  NumPy's `@`, `.T` and `*`
    batch    the examples of one step, along axis 0 of each array. An epoch is one pass over all training examples.

Backpropagation is the chain rule applied one layer at a time, from the output to the input. Comments tag its four
equations BP1 to BP4, the numbers that they have in Nielsen's *Neural Networks and Deep Learning*:

    (BP1)  δ = ∂C/∂z                      in the last layer, by differentiating the loss directly
    (BP2)  δ = (δ_next·w_next) ⊙ f′(z)    in each earlier layer, from the δ and w of the layer after it
    (BP3)  ∂C/∂b = δ                      summed over the batch
    (BP4)  ∂C/∂w = δᵀ·x                   the matrix product sums over the batch

`Linear.backward` computes the first factor of (BP2), and `Activation.backward` multiplies it by the second.
"""

from nnstudio.nn.containers import Sequential
from nnstudio.nn.gradient_check import GradientError, check_gradients
from nnstudio.nn.layers.activations import GELU, Activation, LeakyReLU, ReLU, Sigmoid, Tanh
from nnstudio.nn.layers.attention import CausalAttention
from nnstudio.nn.layers.batch_norm import BatchNorm
from nnstudio.nn.layers.conv2d import Conv2d
from nnstudio.nn.layers.dropout import Dropout
from nnstudio.nn.layers.embedding import Embedding, PositionEmbedding
from nnstudio.nn.layers.layer_norm import LayerNorm
from nnstudio.nn.layers.linear import Linear
from nnstudio.nn.layers.pooling import GlobalAveragePool, MaxPool2d
from nnstudio.nn.layers.reshaping import Flatten, Unflatten
from nnstudio.nn.layers.residual import Residual
from nnstudio.nn.layers.transformer import PositionwiseLinear, TransformerBlock
from nnstudio.nn.losses import Loss
from nnstudio.nn.module import Module
from nnstudio.nn.optimizers import SGD, Adam, Momentum, Muon, Optimizer
from nnstudio.nn.parameter import Parameter

__all__ = [
    "GELU",
    "SGD",
    "Activation",
    "Adam",
    "BatchNorm",
    "CausalAttention",
    "Conv2d",
    "Dropout",
    "Embedding",
    "Flatten",
    "GlobalAveragePool",
    "GradientError",
    "LayerNorm",
    "LeakyReLU",
    "Linear",
    "Loss",
    "MaxPool2d",
    "Module",
    "Momentum",
    "Muon",
    "Optimizer",
    "Parameter",
    "PositionEmbedding",
    "PositionwiseLinear",
    "ReLU",
    "Residual",
    "Sequential",
    "Sigmoid",
    "Tanh",
    "TransformerBlock",
    "Unflatten",
    "check_gradients",
]
