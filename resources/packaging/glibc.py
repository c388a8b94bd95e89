"""Finds the oldest glibc on which a Linux bundle can start."""

import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path


def describe_required_glibc(binaries: Iterable[Path]) -> str:
    """Name the newest GLIBC symbol version that the ELF files `binaries` import, and a file that imports it."""
    version, path = max((parse_glibc_version(_read_headers(path)), path) for path in binaries)
    return f"The bundle needs GLIBC_{'.'.join(map(str, version))} or later, for {path.name}."


def parse_glibc_version(headers: str) -> tuple[int, ...]:
    """Return the newest GLIBC version that the output of `objdump --private-headers` requires, or () if none."""
    references = headers.partition("Version References:")[2]
    versions = re.findall(r"\bGLIBC_([\d.]+)", references)
    return max((tuple(map(int, version.split("."))) for version in versions), default=())


def _read_headers(path: Path) -> str:
    command = ["objdump", "--private-headers", str(path)]  # PyInstaller needs objdump too
    return subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | {"LC_ALL": "C"}).stdout
