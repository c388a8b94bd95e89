# The PyInstaller specification of dist/nnstudio, and on macOS of dist/NN Studio.app. build.py runs it.
import re
import shutil
import sys
import tomllib
from pathlib import Path

from PIL import Image
from PyInstaller.utils.hooks import collect_submodules
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

sys.path.insert(0, SPECPATH)
from dependencies import find_unrelated_modules
from glibc import describe_required_glibc
from notices import format_notices

from nnstudio import __version__

root = Path(SPECPATH).parents[1]
data = root / "resources" / "nnstudio_data"
icon = Path(workpath, "icon.png")
icon_reader = QImageReader(str(data / "icon.svg"))
icon_reader.setScaledSize(QSize(1024, 1024))  # the largest size in a macOS icon
icon_reader.read().save(str(icon))
if sys.platform == "win32":
    Image.open(icon).save(icon := icon.with_suffix(".ico"))

project = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]
excluded = find_unrelated_modules(project["dependencies"])
excluded += [f"scipy.{part}" for part in "fft integrate interpolate optimize signal spatial stats".split()]
excluded += ["pillow_heif", "_pillow_heif"]  # its wheels contain x265, which is under the GPL
excluded += ["hf_xet", "huggingface_hub.cli", "huggingface_hub.inference"]  # the backbone is downloaded over plain HTTPS
excluded += ["PySide6.QtNetwork", "pyqtgraph.examples", "readline", "dbm", "curses", "tkinter"]

analysis = Analysis(
    [str(root / "nnstudio" / "__main__.py")],
    pathex=[str(root), str(data.parent)],
    datas=[
        (str(data), "nnstudio_data"),
        (str(root / "docs" / "*.md"), "nnstudio_data/docs"),
        (str(root / "docs" / "images" / "*.png"), "nnstudio_data/docs/images"),
    ],
    hiddenimports=[*collect_submodules("nnstudio.api"), "huggingface_hub.file_download"],  # imported lazily, by name
    excludes=excluded,
)
modules = PYZ(analysis.pure)

# Qt's translations, its plugins for embedded screens, and its GTK theme with the GTK libraries.
unused_qt_pattern = re.compile(
    r"translations|eglfs|EglFS|EglFs|libq(vnc|linuxfb|tuiotouch|evdev|gtk3)|Qt6Network|[Vv]irtual[Kk]eyboard|opengl32sw"
    r"|^lib(gtk|gdk|cairo|pango|atk|atspi|epoxy|pixman|harfbuzz\.|graphite|gio|thai|datrie|fribidi)"
)
files = [entry for entry in analysis.binaries + analysis.datas if not unused_qt_pattern.search(entry[0])]
# Every Linux has its own libgcc_s, and that of AlmaLinux 9 imports a symbol that was backported from glibc 2.35.
files = [entry for entry in files if entry[0] != "libgcc_s.so.1"]

notices_path = Path(workpath, "THIRD-PARTY-NOTICES.txt")
libraries = [Path(source) for _, source, kind in files if kind in ("BINARY", "EXTENSION")]
packages = [entry[0] for entry in analysis.pure] + [Path(entry[0]).parts[0].split(".")[0] for entry in files]
notices_path.write_text(format_notices(packages, libraries), "utf-8")
files.append((f"nnstudio_data/{notices_path.name}", str(notices_path), "DATA"))

license_files = {
    "NN-STUDIO-LICENCE.txt": root / "LICENSE",
    "MNIST-CREDIT.md": data / "mnist" / "CREDIT.md",
    "NAMES-CREDIT.md": data / "text" / "CREDIT.md",
    notices_path.name: notices_path,
}

# On Windows a program either has a console or cannot print, so there is one of each. On macOS a windowed program
# still prints when it is started from a terminal.
consoles = {"nnstudio": sys.platform != "darwin"} | ({"nnstudio-app": False} if sys.platform == "win32" else {})
executable_icon = None if sys.platform == "linux" else str(icon)
programs = [
    EXE(modules, analysis.scripts, name=name, console=console, exclude_binaries=True, icon=executable_icon)
    for name, console in consoles.items()
]
collection = COLLECT(*programs, files, name="nnstudio")
for name, source in license_files.items():
    shutil.copy(source, Path(DISTPATH, "nnstudio", name))

if sys.platform == "darwin":
    # Info.plist declares no document type: runs, lessons and data are all in formats that other programs own.
    BUNDLE(
        collection,
        [(name, str(source), "DATA") for name, source in license_files.items()],  # a later copy would break the signature
        name="NN Studio.app",
        icon=str(icon),
        bundle_identifier="nnstudio.NNStudio",
        version=__version__,
        info_plist={"CFBundleVersion": __version__, "LSApplicationCategoryType": "public.app-category.education"},
    )
elif sys.platform == "linux":
    print(describe_required_glibc([Path(DISTPATH, "nnstudio", "nnstudio"), *libraries]))
