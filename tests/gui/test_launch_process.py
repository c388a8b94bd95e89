"""The window opens in a new interpreter, where the order of imports is the app's own and not pytest's."""

import os
import subprocess
import sys

SCRIPT = """
import os
from nnstudio.gui.app.launch import start_app

app, window = start_app()
print(window.isVisible(), flush=True)
os._exit(0)
"""


def test_window_opens_in_a_new_interpreter(tmp_path):
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "NNSTUDIO_HOME": str(tmp_path)}
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True, check=False
    )
    assert result.stdout.strip() == "True", result.stderr
