"""The licence notices of the bundle, derived from the modules and libraries that PyInstaller collected."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.metadata import Distribution, distribution, packages_distributions
from pathlib import Path
from typing import Any

from PySide6 import __version__ as qt_version

from nnstudio import __version__

LICENSE_DIRECTORY = Path(__file__).parent / "licences"
LICENSE_FILE_PATTERN = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
GPL_LIBRARY_PATTERN = re.compile(r"readline|gdbm|x265|pillow_heif|VirtualKeyboard", re.IGNORECASE)


def format_notices(modules: Iterable[str], binaries: Iterable[Path]) -> str:
    """Return the notices for `modules`, the bundled module names, and `binaries`, its libraries' source paths."""
    binaries = list(binaries)
    if gpl_names := [path.name for path in binaries if GPL_LIBRARY_PATTERN.search(path.name)]:
        raise SystemExit(f"These are under the GPL, and must be left out of the bundle: {', '.join(gpl_names)}")
    series = ".".join(qt_version.split(".")[:2])
    preface = (
        (LICENSE_DIRECTORY / "preface.txt")
        .read_text("utf-8")
        .format(version=__version__, qt=qt_version, qt_series=series)
    )
    sections = [(path.stem, path.read_text("utf-8")) for path in sorted(LICENSE_DIRECTORY.glob("*GPL*"), reverse=True)]
    packages = _find_distributions(modules)
    sections += [_format_python_notice(), *map(_format_package_notice, packages), *format_crate_notices(packages)]
    sections += format_system_library_notices(binaries)
    return preface + "".join(f"\n\n{'=' * 78}\n{title}\n{'=' * 78}\n\n{text.strip()}\n" for title, text in sections)


def _find_distributions(modules: Iterable[str]) -> list[Distribution]:
    owners = packages_distributions()
    names = {owner for module in modules for owner in owners.get(module.split(".")[0], [])}
    return [distribution(name) for name in sorted(names - {"nnstudio"} | {"pyinstaller"}, key=str.lower)]


def _format_package_notice(package: Distribution) -> tuple[str, str]:
    metadata = package.metadata
    files = [
        file for file in package.files or () if "-info" in file.parts[0] and LICENSE_FILE_PATTERN.search(str(file))
    ]
    texts = [Path(str(file.locate())).read_text("utf-8", "replace") for file in files]
    declared_license = (
        metadata.get_all("License-Expression") or metadata.get_all("License") or metadata.get_all("Classifier") or [""]
    )[0]
    if not texts and not declared_license:
        raise SystemExit(f"No licence was found for {metadata['Name']}.")
    return f"{metadata['Name']} {package.version}", "\n\n".join(texts) or f"Licence: {declared_license}"


def format_crate_notices(packages: Iterable[Distribution]) -> Iterator[tuple[str, str]]:
    """Yield a (title, text) section for the Rust crates in each of `packages`, then one for each of their licences."""
    identifiers: set[str] = set()
    for package in packages:
        entries = []
        for crate in _read_crates(package):
            expression = " AND ".join(item.get("expression") or item["license"]["id"] for item in crate["licenses"])
            identifiers |= set(re.findall(r"[\w.+-]+", expression)) - {"AND", "OR", "WITH"}
            authors = crate.get("author") or f"the {crate['name']} developers"
            entries.append(f"{crate['name']} {crate['version']}: {expression}\n    Copyright {authors}")
        if entries:
            entries.append("The Rust standard library: MIT OR Apache-2.0\n    Copyright the Rust Project contributors")
            yield f"Rust crates in {package.name} {package.version}", "\n".join(entries)
    for identifier in sorted(identifiers):
        path = LICENSE_DIRECTORY / "spdx" / f"{identifier}.txt"
        text = path.read_text("utf-8") if path.exists() else f"https://spdx.org/licenses/{identifier}.html"
        yield f"{identifier}, a licence of Rust crates above", text


def _read_crates(package: Distribution) -> Iterator[dict[str, Any]]:
    """Yield the crates in the wheel's CycloneDX bills of materials (PEP 770), except those used only to build it."""
    for file in package.files or ():
        if file.match("*.dist-info/sboms/*.json"):
            for component in json.loads(file.read_text("utf-8")).get("components", []):
                is_published_crate = component.get("bom-ref", "").startswith(("registry+", "git+"))
                if is_published_crate and component.get("scope") != "excluded":
                    yield component


def _format_python_notice() -> tuple[str, str]:
    directories = Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix)
    path = next(path for directory in directories for path in sorted(directory.glob("LICENSE*.txt")))
    return f"Python {sys.version.split()[0]}", path.read_text("utf-8", "replace")


def format_system_library_notices(binaries: list[Path]) -> Iterator[tuple[str, str]]:
    """Yield (package, licence text) for the system libraries among `binaries`, on a Linux that uses dpkg or RPM."""
    libraries = [path.resolve() for path in binaries if path.parts[1:2] in (("lib",), ("lib64",), ("usr",))]
    if libraries and shutil.which("dpkg-query"):
        lines = _run_query("dpkg-query", "--search", *(f"*/{path.name}" for path in libraries))
        paths = [Path("/usr/share/doc", line.split(":")[0], "copyright") for line in lines]
    elif libraries and shutil.which("rpm"):
        paths = list(map(Path, _run_query("rpm", "--query", "--licensefiles", "--file", *map(str, libraries))))
    else:
        return
    for path in sorted(set(paths)):
        if path.is_file():
            yield path.parent.name, path.read_text("utf-8", "replace")


def _run_query(*command: str) -> list[str]:
    """Return the lines of output. The exit status is ignored, because some libraries belong to no package."""
    return subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
