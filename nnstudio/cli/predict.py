"""The predict command."""

from argparse import Namespace
from collections.abc import Sequence

from nnstudio.analysis.number_recognition import NO_DIGIT_MESSAGE, NumberPrediction
from nnstudio.cli.output import check_output_path, print_json, print_message, print_result
from nnstudio.cli.read_flags import read_with_flags
from nnstudio.cli.task_formatters import create_formatter
from nnstudio.errors import report_file_errors
from nnstudio.export.predictions import FilePredictions, encode_prediction_table, enumerate_rows
from nnstudio.formatting import format_count
from nnstudio.storage.files import write_atomically
from nnstudio.storage.run_file import open_model
from nnstudio.tasks.next_token import NextTokenTask, create_text_run_error
from nnstudio.training.run import Run


def run_predict_command(arguments: Namespace) -> int:
    if arguments.out:
        check_output_path(arguments.out, arguments.force, arguments.files)
    run = open_model(arguments.model)
    if isinstance(run.task, NextTokenTask):
        raise create_text_run_error()
    results = []
    for path in arguments.files:
        read_result = read_with_flags(
            run, path, arguments, requires_labels=False, allows_segmentation=not arguments.no_cutting
        )
        with report_file_errors(path):
            results.append(FilePredictions.from_read_result(run, path, read_result))
        if arguments.json:
            _print_json_lines(run, results[-1])
        elif not arguments.out:
            _print_text_lines(run, results[-1])
    if arguments.out:
        write_atomically(arguments.out, encode_prediction_table(run, results))
        prediction_count = sum(len(result.predictions.outputs) for result in results)
        print_message(f"Wrote {format_count(prediction_count, 'prediction')} to {arguments.out}")
        _report_low_confidence_rows(run, results)
    return 0


def _print_json_lines(run: Run, result: FilePredictions) -> None:
    for index in range(len(result.predictions.outputs)):
        number = result.numbers.get(index)
        prediction = _convert_number_to_json(number) if number else result.predictions.to_json(index)
        print_json({"file": str(result.get_file(index)), "index": index, **prediction, "output": run.settings.output})


def _print_text_lines(run: Run, result: FilePredictions) -> None:
    formatter, prediction_count = create_formatter(run), len(result.predictions.outputs)
    for index in range(prediction_count):
        number = result.numbers.get(index)
        text = _format_number(number) if number else formatter.format_prediction(result.predictions, index)
        position = f" #{index + 1}" if prediction_count > 1 and not result.files else ""
        print_result(f"{result.get_file(index)}{position}: {text}")


def _report_low_confidence_rows(run: Run, results: Sequence[FilePredictions]) -> None:
    """Name the low-confidence predictions on standard error, since the output table has no column for them."""
    formatter, row_names = create_formatter(run), []
    for row_name, result, index in enumerate_rows(results):
        number = result.numbers.get(index)
        if number.is_low_confidence if number else formatter.is_low_confidence(result.predictions, index):
            row_names.append(row_name)
    if row_names:
        print_message(f"Low confidence: {format_count(len(row_names), 'row')} ({', '.join(row_names)})")


def _convert_number_to_json(number: NumberPrediction) -> dict[str, object]:
    characters = [number.predictions.to_json(index) for index in range(len(number.predictions.outputs))]
    if len(characters) == 1:
        return characters[0] | {"label": number.text, "doubtful": number.is_low_confidence}
    return {"label": number.text, "probabilities": None, "doubtful": number.is_low_confidence, "characters": characters}


def _format_number(number: NumberPrediction) -> str:
    if number.text is None:
        return "no prediction"
    if number.warning == NO_DIGIT_MESSAGE:
        return f"{NO_DIGIT_MESSAGE} (low confidence)"
    return number.text.replace("\n", " / ") + (f" ({number.warning})" if number.is_low_confidence else "")
