"""Which inputs a model responds to: the saliency of each input value, and a unit's top-activating examples."""

from collections.abc import Collection

import numpy as np

from nnstudio.analysis.ablation import create_ablations
from nnstudio.analysis.trace import trace_batch
from nnstudio.analysis.units import Unit
from nnstudio.nn.arrays import Array
from nnstudio.nn.functional.memory_order import one_hot
from nnstudio.nn.trace import trace_forward
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.resource_estimates import choose_inference_batch_size
from nnstudio.training.run import Run


def create_score_gradient(run: Run, logits: Array) -> Array:
    """Return ∂m/∂z, where the score m is the largest logit minus the mean logit or, for regression, the prediction."""
    output_count = logits.shape[1]
    if isinstance(run.task, RegressionTask):
        return one_hot(np.zeros(len(logits), int), output_count)
    return one_hot(logits.argmax(axis=1), output_count) - 1 / output_count


def compute_saliency(run: Run, example: Array, ablated_units: Collection[Unit] = ()) -> Array:
    """Return x ⊙ ∂m/∂x, of shape `input_shape`, where m is the score of `create_score_gradient`."""
    model, x = run.build_model(), run.preprocessor.transform(example[None])
    with np.errstate(all="ignore"):
        trace = trace_forward(model, x, create_ablations(model, ablated_units))
        saliency: Array = np.nan_to_num(trace.backward(create_score_gradient(run, trace.output)) * x)
    return saliency.reshape(run.preprocessor.input_shape)


def find_top_activating_examples(run: Run, unit: Unit, inputs: Array, count: int) -> Array:
    """Return the indices of the `count` rows of `inputs` that give `unit` its largest z, in descending order of z.

    For a feature map, the largest z of any cell counts.
    """
    batch_size, maxima = choose_inference_batch_size(run.architecture.size), []
    for start in range(0, len(inputs), batch_size):
        z = trace_batch(run, inputs[start : start + batch_size])[unit.layer_index].z
        maxima.append(z[:, unit.unit_index].reshape(len(z), -1).max(axis=1))
    return np.argsort(-np.concatenate(maxima), kind="stable")[:count]
