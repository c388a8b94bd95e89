"""The files that NN Studio ships: MNIST, presets, lessons, pen styles, the bundled model and the icon."""

from importlib.resources import files
from pathlib import Path

RESOURCE_DIRECTORY = Path(str(files(__name__)))
