"""python -m benchmarks [targets] [peers] [shapes] [photos] [formulas] [cores] [window] [wide]"""

import os
import sys
from importlib import import_module
from tempfile import TemporaryDirectory

SUITES = ("targets", "peers", "shapes", "photos", "formulas", "cores", "window", "wide")

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(SUITES):
        sys.exit(__doc__)
    for suite in sys.argv[1:] or SUITES:
        with TemporaryDirectory() as home:
            os.environ["NNSTUDIO_HOME"] = home
            import_module(f"benchmarks.{suite}").main()
