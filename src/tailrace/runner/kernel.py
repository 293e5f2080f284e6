"""Runs a notebook's cells in order, doing what IPython would for their magics and results."""

import ast
import builtins
import linecache
import os
import re
import subprocess
import sys
import traceback
from typing import Any

from tailrace.runner import source
from tailrace.runner.notebook import KERNEL, Cell

# These set up Jupyter itself, so that skipping them changes no result.
JUPYTER_SETTINGS = {
    "%autoreload",
    "%config",
    "%load_ext",
    "%matplotlib",
    "%reload_ext",
    "%tensorflow_version",
}
SHELL_ALIASES = {"%cat", "%cp", "%ls", "%mkdir", "%mv", "%pwd", "%rm"}
INSTALLERS = r"\b(pip[\d.]*|conda|mamba|apt|apt-get)\b.*\b(un)?install\b"
PYLAB = "import numpy, matplotlib; from matplotlib import pylab, pyplot; from pylab import *"


def run_cells(cells: list[Cell], namespace: dict[str, Any]) -> None:
    namespace.update({KERNEL: sys.modules[__name__], "display": print})
    vars(builtins).setdefault("_", "")  # The last result, which IPython has from the start.
    sys.excepthook = traceback.print_exception  # The built-in one shows lines of real files only.
    for name, text, statements in cells:
        linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
        match statements:
            case [*leading, ast.Expr() as last] if not text.rstrip().endswith(";"):
                exec(source.compiled(ast.Module(leading, []), name), namespace)
                exec(source.compiled(ast.Interactive([last]), name), namespace)
            case _:
                exec(source.compiled(ast.Module(statements, []), name), namespace)
        _finish_figures()


def run_command(command: str, namespace: dict[str, Any], capture: bool = False) -> list[str] | None:
    """Carry out a `!command`, `%magic` or `%%magic`, or say that it was skipped."""
    first_line, _, body = command.partition("\n")
    name, _, argument = first_line.strip().partition(" ")
    argument = _expand(argument.strip(), namespace)
    if re.search(INSTALLERS, command) and name != "%%writefile":
        _skip(first_line, "a run does not change the installed packages")
    elif name.startswith("!") or name in SHELL_ALIASES:
        return _shell(_expand(command.lstrip("!%"), namespace), capture)
    elif name in ("%%bash", "%%sh"):
        _shell([name[2:], "-c", body], capture)
    elif name == "%%writefile":
        mode = "a" if argument.startswith("-a ") else "w"
        with open(argument.removeprefix("-a "), mode, encoding="utf-8") as file:
            file.write(body)
    elif name == "%cd":
        os.chdir(os.path.expanduser(argument.strip("'\"")))
    elif name == "%env" and (setting := re.fullmatch(r"(\w+)\s*[= ]\s*(.*)", argument)):
        os.environ[setting[1]] = setting[2]
    elif name == "%run" and argument.endswith(".py"):
        exec(source.compiled(source.parse_file(argument).tree, argument), namespace)
    elif name == "%pylab":
        exec(PYLAB, namespace)
    elif name not in JUPYTER_SETTINGS:
        _skip(first_line, "it needs Jupyter")
    return None


def _expand(command: str, namespace: dict[str, Any]) -> str:
    """Put the notebook's variables in place of `$name` and `{name}`."""
    return re.sub(
        r"\$(\w+)|\{(\w+)\}",
        lambda match: str(namespace.get(match[1] or match[2], match[0])),
        command,
    )


def _shell(command: str | list[str], capture: bool) -> list[str] | None:
    """A list names its own shell, since no one way to quote suits the system's everywhere."""
    sys.stdout.flush()
    output = subprocess.PIPE if capture else None
    finished = subprocess.run(
        command, shell=isinstance(command, str), stdout=output, errors="replace", check=False
    )
    return finished.stdout.splitlines() if capture else None


def _skip(line: str, reason: str) -> None:
    print(f"tailrace: skipped `{line}`: {reason}", file=sys.stderr)


def _finish_figures() -> None:
    """In Jupyter each cell draws on a fresh figure, and shows it without being asked."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot and pyplot.get_fignums():
        if pyplot.gcf().canvas.required_interactive_framework:
            pyplot.show()
        pyplot.close("all")
