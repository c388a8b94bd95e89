"""Pasted text is kept as a file, because a run holds only the path of its text."""

from hashlib import sha256
from pathlib import Path

from nnstudio.data.readers.text_files import MAX_CHARACTERS
from nnstudio.errors import InputError
from nnstudio.storage.files import get_data_directory, write_atomically


def save_pasted_text(text: str) -> Path:
    """Return the path of a UTF-8 file that holds `text`. It is named by its content, so it replaces no other text."""
    if not text.strip():
        raise InputError("There is no text. Paste or type some.", code="empty-file")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The text has more than the limit of {MAX_CHARACTERS:,} characters.", code="too-large")
    content = text.encode("utf-8", "replace")
    path = get_data_directory() / "texts" / f"pasted-{sha256(content).hexdigest()[:12]}.txt"
    write_atomically(path, content, create_directory=True)
    return path
