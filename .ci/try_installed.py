"""A smoke test of the wheel. Run it in an environment that has the wheel installed and cannot import the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image, ImageDraw
from PySide6.QtWidgets import QApplication

import nnstudio
from nnstudio.gui.app.main_window import MainWindow
from nnstudio.gui.dialogs.manual import get_docs_directory
from nnstudio.lessons.course import COURSE_ORDER


def run_command(*arguments: str) -> list[dict[str, object]]:
    output = subprocess.check_output([Path(sys.executable).with_name("nnstudio"), *arguments, "--json"], text=True)
    return [json.loads(line) for line in output.splitlines()]


assert Path(nnstudio.__file__).is_relative_to(sys.prefix), nnstudio.__file__
*_, last_epoch, end = run_command("train", "--out", "run.safetensors")
assert end["status"] == "finished"
assert last_epoch["test_accuracy"] >= 0.98, last_epoch

image = Image.new("L", (200, 200), "white")
ImageDraw.Draw(image).line([(50, 40), (150, 40), (90, 170)], "black", 8)
image.save("seven.png")
for model in ([], ["--model", "run.safetensors"]):
    assert run_command("predict", *model, "seven.png")[0]["label"] == "7"
assert len(run_command("lesson")) == len(COURSE_ORDER)
assert (get_docs_directory() / "guide.md").is_relative_to(sys.prefix)
assert (get_docs_directory() / "images" / "window.png").exists()

examples = get_docs_directory() / "examples"
subprocess.check_call([sys.executable, examples / "own_adam.py"])
subprocess.check_call([sys.executable, examples / "own_layers.py", "--seeds", "1", "--train-size", "2000"])
notebook = nbformat.read(examples / "first_notebook.ipynb", 4)
NotebookClient(notebook, startup_timeout=300).execute()

app, window = QApplication([]), MainWindow()
window.show()
assert not window.windowIcon().pixmap(32).isNull()
window.close()
print(f"The installed wheel trains to {last_epoch['test_accuracy']:.2%}, runs the examples and opens its window.")
