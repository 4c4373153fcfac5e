"""Runs a program as `python` would, for `python -m gisel.triton` and `python -m gisel.tinygrad`."""

import os
import runpy
import sys
from collections.abc import Callable


def launch(name: str, install: Callable[[], None]) -> None:
    """Calls `install`, and then runs the script or module that the command line names."""
    match sys.argv[1:]:
        case ["-m", module, *arguments]:
            sys.argv = [module, *arguments]
            install()
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [script, *arguments] if not script.startswith("-"):
            sys.argv = [script, *arguments]
            if not sys.flags.safe_path:
                sys.path[0] = os.path.dirname(os.path.realpath(script))
            install()
            runpy.run_path(script, run_name="__main__")
        case _:
            print(f"usage: python -m {name} (SCRIPT | -m MODULE) [ARGUMENT...]", file=sys.stderr)
            sys.exit(2)
