"""The evaluate command."""

from argparse import Namespace

from nnstudio.cli.output import print_json, print_message, print_result
from nnstudio.cli.read_flags import read_with_flags
from nnstudio.cli.task_formatters import create_formatter
from nnstudio.errors import report_file_errors
from nnstudio.formatting import format_count
from nnstudio.storage.run_file import open_model
from nnstudio.storage.training_records import find_training_hashes
from nnstudio.training.evaluation import evaluate
from nnstudio.training.leakage import select_evaluation_set


def run_evaluate_command(arguments: Namespace) -> int:
    run, path = open_model(arguments.model), arguments.data
    result = read_with_flags(run, path, arguments, requires_labels=True)
    with report_file_errors(path):
        evaluation_set = select_evaluation_set(result, path, run, find_training_hashes(run))
        evaluation = evaluate(run, evaluation_set.examples)
    example_count, seen_count = len(evaluation.examples), evaluation_set.seen_count
    if evaluation_set.note:
        print_message(evaluation_set.note)
    if seen_count:
        print_message(f"Left out, because the run was trained on them: {format_count(seen_count, 'example')}.")
    if arguments.json:
        print_json(
            {"count": example_count, **evaluation.to_json(), "part": evaluation_set.part, "seen_count": seen_count}
        )
    elif example_count:
        subset = "the test split" if evaluation_set.part == "test" else "the rest" if seen_count else "all"
        print_result(create_formatter(run).format_evaluation(evaluation, f"{subset} of {path.name}"))
    else:
        print_result(f"No example of {path.name} is left to score.")
    return 0
