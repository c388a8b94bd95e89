"""Common file formats that are recognised but not read, each with advice on converting it."""

import re
from pathlib import Path
from typing import NoReturn

from nnstudio.data.readers.probe import PathProbe
from nnstudio.errors import InputError

# Descriptions by the regular expression that matches the start of the file.
UNSUPPORTED_FORMATS = {
    rb"[\xef\xbb\xbf\s]*(?i:<!doc|<html|<\?xml|<head)": "a web page, not data. The download probably failed",
    rb"version https://git-lfs": "a Git LFS pointer, not the data itself. Run git lfs pull, or download the raw file",
    rb"\x89HDF": "an HDF5 file. Save its arrays with numpy.savez, or its table as CSV",
    rb"MATLAB 7\.3": "a MATLAB 7.3 file, which is HDF5. Save it again with the option -v7",
    rb"PAR1\x15|PAR1[\0-\x1f]": "a Parquet file. Save it as CSV, with pandas.read_parquet(...).to_csv(...)",
    rb"ARROW1\0|FEA1\0": "an Arrow or Feather file. Save it as CSV",
    rb"SQLite format 3": "an SQLite database. Export the table as CSV",
    rb"RD[XA][23]\n|X\n\0\0\0[\2\3]": "an R data file. Save the table with write.csv",
    rb"[-+]?\d+( +\d+:[-\d.e]+){2}": "in LIBSVM's sparse format. Save it as CSV, with a column for each feature",
    rb"%PDF-": "a PDF document. Save its page as an image, or its table as CSV",
    rb"7z\xbc\xaf|Rar!\x1a|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": (
        "an archive in an unsupported format. Extract it first, or convert it to zip or .tar.gz"
    ),
}


def is_unsupported(probe: PathProbe) -> bool:
    return _describe_format(probe.header) is not None


def reject_file(path: Path, context: object) -> NoReturn:
    raise _create_error(PathProbe.from_path(path).header)


def reject_unsupported_format(header: bytes) -> None:
    """Raise an InputError if `header`, the first bytes of a file, matches one of `UNSUPPORTED_FORMATS`."""
    if _describe_format(header):
        raise _create_error(header)


def _describe_format(header: bytes) -> str | None:
    return next((text for pattern, text in UNSUPPORTED_FORMATS.items() if re.match(pattern, header, re.DOTALL)), None)


def _create_error(header: bytes) -> InputError:
    return InputError(f"it is {_describe_format(header)}.", code="unsupported-format")
