"""Build dist/nnstudio, a bundle that needs no Python installation, and also the Windows installer or the macOS app."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from nnstudio import __version__

PACKAGING_DIRECTORY = Path(__file__).absolute().parent
ROOT = PACKAGING_DIRECTORY.parents[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--installer-only", action="store_true", help="on any system, from a bundle for Windows in dist"
    )
    installer_only = parser.parse_args().installer_only
    makensis = _find_makensis() if installer_only or sys.platform == "win32" else None
    if not installer_only:
        subprocess.run(
            [sys.executable, "-m", "PyInstaller", "-y", PACKAGING_DIRECTORY / "nnstudio.spec"], cwd=ROOT, check=True
        )
    if makensis:
        installer = ROOT / "dist" / f"nnstudio-{__version__}-setup.exe"
        icon = ROOT / "build" / "nnstudio" / "icon.ico"
        values = {"VERSION": __version__, "ICON": icon, "BUNDLE": ROOT / "dist" / "nnstudio", "OUT": installer}
        defines = [f"-D{name}={value}" for name, value in values.items()]
        subprocess.run([makensis, "-V2", *defines, PACKAGING_DIRECTORY / "nnstudio.nsi"], check=True)
        print(f"{installer}: {installer.stat().st_size / 1e6:.0f} MB")


def _find_makensis() -> str:
    default_directory = Path(os.environ.get("PROGRAMFILES(X86)", ""), "NSIS")
    if executable := shutil.which("makensis") or shutil.which("makensis", path=default_directory):
        return executable
    raise SystemExit("The installer is built with NSIS. Install it, with `winget install NSIS.NSIS`, and try again.")


if __name__ == "__main__":
    main()
