"""JSON files in the data directory that each hold one pydantic model."""

from pathlib import Path
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, ValidationError

from nnstudio.errors import InputError, report_file_errors
from nnstudio.storage.files import move_file, write_atomically


class StoredModel(BaseModel):
    """Each field states its JSON key as its `alias`, so that renaming the attribute does not change the file format."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)


def read_state[Model: StoredModel](path: Path, model_type: type[Model]) -> Model:
    """Return the defaults if `path` does not exist. An invalid file is renamed, so that no later write replaces it."""
    with report_file_errors(path):
        if not path.exists():
            return model_type()
        try:
            return model_type.model_validate_json(path.read_bytes())
        except ValidationError as error:
            backup_path = path.with_name(f"{path.name}.{uuid4().hex[:8]}.damaged")
            move_file(path, backup_path)
            raise InputError(f"it is damaged, and was renamed to {backup_path.name}.", code="corrupt-file") from error


def write_state(path: Path, state: StoredModel) -> None:
    write_atomically(path, state.model_dump_json(exclude_defaults=True).encode(), create_directory=True)
