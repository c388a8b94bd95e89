"""Checks a user's model, and makes the private copy of it that a run builds its models from."""

from collections.abc import Mapping
from copy import replace
from itertools import zip_longest
from math import prod

import numpy as np

from nnstudio.errors import InputError
from nnstudio.nn import Conv2d, Linear, MaxPool2d, Module, Parameter, Sequential, Unflatten
from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.custom_architecture import ModelDescription, describe_layers, has_given_values
from nnstudio.nn.parameter_vector import copy_state
from nnstudio.nn.trace import LayerTrace, Trace, trace_forward
from nnstudio.nn.user_code import UserLayer, adapt_user_layers
from nnstudio.training.run import Run


def check_model(model: object) -> Module:
    """Return `model`, or raise `InputError` if it is no module, or if training would miss some of its values."""
    if not isinstance(model, Module):
        actual = f"the class {model.__name__}" if isinstance(model, type) else f"a {type(model).__name__}"
        raise _create_error(f"should be an instance of nn.Module, such as nn.Sequential(...), not {actual}.")
    for module in model.iter_modules():
        if isinstance(module, Sequential) and not all(isinstance(layer, Module) for layer in module.layers):
            raise _create_error("each layer of a Sequential must be an instance of nn.Module, such as nn.ReLU().")
    names_by_id: dict[int, str] = {}
    for name, parameter in model.named_parameters():
        if (first_name := names_by_id.setdefault(id(parameter), name)) != name:
            raise _create_error(f"{first_name} and {name} are one parameter. Each layer needs its own.")
    for module in model.iter_modules():
        for name, value in vars(module).items():
            items = value.values() if isinstance(value, Mapping) else value if isinstance(value, list | tuple) else ()
            parameters = (p for item in items for p in (item.parameters() if isinstance(item, Module) else [item]))
            if any(isinstance(p, Parameter) and id(p) not in names_by_id for p in parameters):
                raise _create_error(
                    f"the parameters in {type(module).__name__}.{name} would not be trained. Make each nn.Parameter "
                    "an attribute, and keep layers in attributes or in lists."
                )
    for name, buffer in model.named_buffers():
        if np.asarray(buffer).dtype.kind != "f":
            raise _create_error(f"the buffer {name} must be an array of floats, because it is stored as float32.")
    if not names_by_id:
        raise _create_error("it has no nn.Parameter attribute, so there is nothing to train.")
    return model


def create_template(model: Module, input_shape: Shape) -> Sequential:
    """Return a copy of `model` that takes flat inputs and shares no array with it."""
    replica = model.create_replica(alias_parameters=False)
    for parameter, original in zip(replica.parameters(), model.parameters(), strict=True):
        if has_given_values(original):
            parameter.data[...], parameter.is_initialized = original.data, True
    for module in replica.iter_modules():
        for name, buffer in module.named_buffers(recurse=False):
            setattr(module, name, np.array(buffer, np.float32))
    adapt_user_layers(replica)
    layers = replica.layers if type(replica) is Sequential else (replica,)
    if len(input_shape) == 3 and isinstance(_find_first_layer(replica), Conv2d | MaxPool2d):
        layers = (Unflatten(1, input_shape), *layers)
    return Sequential(*layers)


def trace_replica(template: Sequential, x: Array, output_count: int) -> Trace:
    """Run a replica of `template` on the batch `x`. An exception says what the data needs."""
    first_layer, needs = _find_first_layer(template), _describe_needs(x, output_count)
    if isinstance(first_layer, Linear) and first_layer.in_features != x.shape[1]:
        raise _create_error(f"its first layer takes {first_layer.in_features:,} features. {needs}")
    try:
        with np.errstate(all="ignore"):
            return trace_forward(template.create_replica().train(), x)
    except Exception as error:
        error.add_note(f"The model was run on a batch of shape {x.shape}. {needs}")
        raise


def describe_model(template: Sequential, x: Array, output_shape: Shape) -> ModelDescription:
    """Check the model's `output_shape` for one example of the batch `x`, and measure it."""
    trace = trace_replica(template, x, output_shape[-1])
    if trace.output.shape != (len(x), *output_shape):
        needs = _describe_needs(x, output_shape[-1])
        raise _create_error(f"it returns shape {trace.output.shape} for a batch of {len(x)}. {needs}")
    return ModelDescription(
        layers=describe_layers(template),
        is_sequential=len(output_shape) > 1,
        work=max(1, sum(layer.module.estimate_work(layer.input.shape[1:]) for layer in trace.layers)),
        memory=prod(x.shape[1:]) + sum(_estimate_memory(layer) for layer in trace.layers),
    )


def attach_model(run: Run, model: object) -> Run:
    """Return `run`, which was read from a file, with the code of `model`. `model` receives the run's values."""
    if run.custom.model is None:
        raise _create_error("this run was built from its settings, so it needs no model. Leave the keyword out.")
    model = check_model(model)
    template = create_template(model, run.preprocessor.input_shape)
    for index, (actual, expected) in enumerate(zip_longest(describe_layers(template), run.custom.model.layers), 1):
        if actual != expected:
            raise _create_error(f"its layer {index} is {actual or 'absent'}; in the run it is {expected or 'absent'}.")
    stored_arrays = run.build_model(requires_code=False).state_dict().values()
    run = replace(run, custom=replace(run.custom, template=template))
    trained = run.architecture.build_model()
    for target in (trained, model):
        target.load_state_dict(dict(zip(target.state_dict(), stored_arrays, strict=True)))
    return replace(run, parameters=copy_state(trained))


def _describe_needs(x: Array, output_count: int) -> str:
    return f"The data has {x.shape[1]:,} input features, and needs {output_count:,} outputs."


def _estimate_memory(layer: LayerTrace) -> int:
    if isinstance(layer.module, UserLayer):
        return 4 * prod(layer.output.shape[1:])  # the output, its gradient, and the adapter's copies
    return layer.module.estimate_memory(layer.input.shape[1:])


def _find_first_layer(model: Module) -> Module:
    while type(model).forward is Sequential.forward and (child := next(model.children(), None)):
        model = child
    return model


def _create_error(message: str) -> InputError:
    return InputError(message, "model", code="invalid-model")
