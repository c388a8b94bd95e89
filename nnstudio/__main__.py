"""The entry point: run a command, or open the window if no command is given."""

import io
import multiprocessing
import os
import sys
from pathlib import Path


def main() -> int:
    # Set before NumPy and SciPy load, and inherited by worker processes: OpenBLAS reserves 40 MB for each thread as it
    # loads, and macOS's Accelerate cannot be limited afterwards. `parallel/thread_pool.py` explains the one thread.
    os.environ.update(OPENBLAS_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")
    multiprocessing.freeze_support()  # in a bundled app, worker processes start here too
    from nnstudio.errors import InputError

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would encode a pipe or a file with a code page that lacks η and →.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    arguments = sys.argv[1:]
    try:
        if len(arguments) > 1 or (arguments and not _is_file_argument(arguments[0])):
            from nnstudio.cli.parser import run_command

            return run_command(arguments)
        from nnstudio.gui.app.launch import open_window

        return open_window(Path(arguments[0]) if arguments else None)
    except InputError as error:
        print(f"nnstudio: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader of standard output has exited, as `head` does
        return 0


def _is_file_argument(argument: str) -> bool:
    """Return whether `argument` is a path. An alphabetic one that names no file is a command, perhaps misspelt."""
    if argument.isalpha():
        return argument not in ("train", "lesson") and Path(argument).is_file()
    return not argument.startswith("-")


if __name__ == "__main__":
    sys.exit(main())
