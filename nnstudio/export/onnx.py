"""A run's model, with its input scaling and output function, as an ONNX graph."""

import json
from math import prod

import numpy as np
from onnx import GraphProto, TensorProto, ValueInfoProto, helper

from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.preprocessing.tabular import NO_CATEGORY, TabularPreprocessor
from nnstudio.data.preprocessing.text import TextPreprocessor
from nnstudio.errors import InputError
from nnstudio.export.onnx_graph import OnnxGraph
from nnstudio.export.onnx_layers import add_layer, add_standardization
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.run import Run
from nnstudio.version import __version__

OUTPUT_OPERATORS = {"sigmoid": "Sigmoid", "softmax": "Softmax", "linear": "Identity"}
TABULAR_DOC_STRING = (
    "The metadata `inputs` names the columns of `features`. Give numbers as they stand in the table: the model scales "
    "them. For a missing number, give its entry in `means_0`. An input named column=category is 1 if the column holds "
    "that category, and otherwise 0."
)
TEXT_DOC_STRING = (
    "A token is a character's index in the metadata `vocabulary`, or 0 if it is not there. A newline precedes a text, "
    "and each item of a list. If `outputs` has an axis of positions, fill up `tokens` at the end, and read the output "
    "at the last real token. Otherwise fill up at the start with newlines, which in a list also replace earlier items."
)
MAX_ROUNDING_ERROR = 3e-4  # of an input in float32, in standard deviations


def encode_onnx(run: Run) -> bytes:
    model = helper.make_model(
        _build_graph(run),
        ir_version=8,  # the defaults of onnx are newer than the versions that onnxruntime supports
        opset_imports=[helper.make_opsetid("", 17)],
        producer_name="NN Studio",
        producer_version=__version__,
    )
    if isinstance(run.task, RegressionTask):
        metadata = {"outputs": json.dumps([run.task.target_name, *["σ"] * run.task.predicts_sigma])}
    elif isinstance(run.preprocessor, TextPreprocessor):
        metadata, model.doc_string = {"vocabulary": json.dumps(list(run.preprocessor.vocabulary))}, TEXT_DOC_STRING
    else:
        metadata = {"classes": json.dumps(run.task.output_names)}
    if isinstance(run.preprocessor, TabularPreprocessor):
        metadata["inputs"], model.doc_string = json.dumps(run.preprocessor.feature_names), TABULAR_DOC_STRING
    helper.set_model_props(model, metadata)
    return bytes(model.SerializeToString())


def _build_graph(run: Run) -> GraphProto:
    graph, model = OnnxGraph(), run.build_model()
    graph_input, x = _add_input(graph, run)
    a = graph.add_node(OUTPUT_OPERATORS[run.settings.output], add_layer(graph, model, x))
    if isinstance(run.task, RegressionTask):
        a = _add_target_scaling(graph, run.task, a)
    graph.add_node("Identity", a, output_name="outputs")
    graph_output = helper.make_tensor_value_info(
        "outputs", TensorProto.FLOAT, ["N", *run.architecture.size.output_shape]
    )
    return helper.make_graph(graph.nodes, "nnstudio", [graph_input], [graph_output], list(graph.initializers.values()))


def _add_input(graph: OnnxGraph, run: Run) -> tuple[ValueInfoProto, str]:
    """Return the graph's input, and the name of the tensor that the run's model takes."""
    preprocessor = run.preprocessor
    flat_shape: list[str | int] = ["N", prod(preprocessor.input_shape)]
    if isinstance(preprocessor, TextPreprocessor):
        return helper.make_tensor_value_info("tokens", TensorProto.INT64, flat_shape), "tokens"
    if isinstance(preprocessor, TabularPreprocessor):
        _check_float32_precision(preprocessor)
        x = add_standardization(graph, "features", **preprocessor.get_scaling())
        return helper.make_tensor_value_info("features", TensorProto.FLOAT, flat_shape), x
    if isinstance(preprocessor, ImagePreprocessor) and preprocessor.is_color:
        x = "pixels"
        if preprocessor.mean:  # a backbone has its own statistics instead
            mean, std = np.reshape([preprocessor.mean, preprocessor.std], (2, -1, 1, 1))
            x = add_standardization(graph, x, mean, 1 / std)
        x = graph.add_node("Flatten", x)
        return helper.make_tensor_value_info("pixels", TensorProto.FLOAT, ["N", *preprocessor.input_shape]), x
    return helper.make_tensor_value_info("pixels", TensorProto.FLOAT, flat_shape), "pixels"


def _add_target_scaling(graph: OnnxGraph, task: RegressionTask, outputs: str) -> str:
    """From the standardised `outputs` to the value, and σ if there is one, in the target's units."""
    if task.predicts_sigma:
        mu, log_sigma = (
            graph.add_node("Gather", outputs, graph.add_constant([column], np.int64), axis=1) for column in (0, 1)
        )
        outputs = graph.add_node("Concat", mu, graph.add_node("Exp", log_sigma), axis=1)
    scaled = graph.add_node("Mul", outputs, graph.add_constant(task.target_std))
    return graph.add_node("Add", scaled, graph.add_constant([task.target_mean, 0][: task.output_count]))


def _check_float32_precision(preprocessor: TabularPreprocessor) -> None:
    """Raise `InputError` for a column whose values float32 cannot distinguish, such as Unix times within one day."""
    for feature in preprocessor.features:
        column = preprocessor.columns[feature.column]
        rounding_error = float(np.spacing(np.float32(abs(feature.mean)))) / 2
        if feature.category == NO_CATEGORY and rounding_error * feature.scale > MAX_ROUNDING_ERROR:
            raise InputError(
                f"The column “{column.name}” runs from {column.minimum:.12g} to {column.maximum:.12g}. An ONNX model's "
                f"float32 input rounds such values by up to {rounding_error:.3g}, which would change predictions. "
                f"Subtract {column.minimum:.12g} from the column and train again, or export as .npz.",
                code="insufficient-precision",
            )
