"""Finds the installed modules that the app does not depend on, so that the bundle can exclude them.

PyInstaller follows optional imports too. Without this, a test tool that is installed beside the app could be bundled.
"""

from collections.abc import Iterable
from importlib.metadata import packages_distributions, requires

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def find_unrelated_modules(requirements: Iterable[str]) -> list[str]:
    """Return the installed top-level modules that `requirements` need neither directly nor transitively."""
    required_names = _resolve_requirements(requirements) | {"nnstudio", "pyinstaller"}
    return sorted(
        module
        for module, distribution_names in packages_distributions().items()
        if required_names.isdisjoint(map(canonicalize_name, distribution_names))
    )


def _resolve_requirements(requirements: Iterable[str]) -> set[str]:
    """Return the names of the distributions that `requirements` install on this platform."""
    visited: set[tuple[str, str]] = set()
    pending = [(text, "") for text in requirements]
    while pending:
        text, parent_extra = pending.pop()
        requirement = Requirement(text)
        if requirement.marker and not requirement.marker.evaluate({"extra": parent_extra}):
            continue
        name = canonicalize_name(requirement.name)
        for extra in ("", *requirement.extras):
            if (name, extra) not in visited:
                visited.add((name, extra))
                pending += [(dependency, extra) for dependency in requires(name) or ()]
    return {name for name, _ in visited}
