"""CSV tables for spreadsheets, such as a run's history."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

import numpy as np

from nnstudio.training.run import Run

LAYER_HEADINGS = {"gradient_norm": "speed", "saturated_fraction": "stuck"}  # by the history's column


def encode_history(run: Run) -> bytes:
    """Return a row for each epoch. Columns that were never measured are omitted."""
    history = run.history
    columns = {"epoch": history["epoch"].astype(int)}
    columns |= {name: history[name] for name in ("seconds", *run.task.list_metric_columns())}
    for name, heading in LAYER_HEADINGS.items():
        columns |= {f"layer_{number}_{heading}": column for number, column in enumerate(history[name].T, 1)}
    measured = {
        name: column.tolist() for name, column in columns.items() if not len(column) or np.isfinite(column).any()
    }
    rows = ([None if np.isnan(value) else value for value in row] for row in zip(*measured.values(), strict=True))
    return format_csv([list(measured), *rows]).encode()


def format_csv(rows: Iterable[Sequence[object]], separator: str = ",") -> str:
    writer = csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n")
    writer.writerows(map(escape_formula, row) for row in rows)
    return text.getvalue()


def escape_formula(cell: object) -> object:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    if not isinstance(cell, str) or re.fullmatch(r"[-+]?[0-9]+(\.[0-9]+)?", cell):
        return cell
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
