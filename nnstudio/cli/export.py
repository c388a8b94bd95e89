"""The export command."""

from argparse import Namespace

from nnstudio.cli.output import check_output_path, print_result
from nnstudio.export.formats import export_run
from nnstudio.storage.run_file import open_model


def run_export_command(arguments: Namespace) -> int:
    check_output_path(arguments.out, arguments.force)
    for path in export_run(open_model(arguments.model), arguments.out):
        print_result(f"Wrote {path}")
    return 0
