"""The options that a run's data was loaded with, as text that holds no absolute path and no example."""

from pathlib import Path

from nnstudio.data.dataset import DataSource
from nnstudio.data.read_options import ReadOptions


def get_data_options(source: DataSource) -> dict[str, str]:
    """Return the values by option name, such as {"noise": "0.3"}. An option that was left to be guessed is absent."""
    values = {"test_data": source.test_path} | {name: getattr(source, name) for name in ReadOptions.model_fields}
    if source.points is not None:
        values["count"] = len(source.points)
    elif source.is_points:
        values |= {"noise": source.resolved_noise, "count": source.resolved_point_count}
    return {name.replace("_", " "): _format_value(value) for name, value in values.items() if value is not None}


def _format_value(value: object) -> str:
    match value:
        case Path():
            return value.name
        case bool():
            return "yes" if value else "no"
        case tuple():
            return ", ".join(map(str, value)) or "none"
    return str(value).removesuffix(".0")
