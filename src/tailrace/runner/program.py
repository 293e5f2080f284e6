"""Runs a script or notebook as the main module, the way `python SCRIPT` would."""

import ast
import builtins
import os
import sys
from types import ModuleType, TracebackType
from typing import Any

from tailrace.runner import arrays, dropped, source
from tailrace.runner.after_import import after_import
from tailrace.runner.alias import install_alias
from tailrace.runner.own_modules import install_importer, library_folders

# Tells a process that multiprocessing starts afresh which program it belongs to.
PROGRAM_VARIABLE = "TAILRACE_PROGRAM"
HIDDEN_MODULES = ("tailrace.runner.", "importlib._bootstrap", "_frozen_importlib", "ast.")


def run(path: str, arguments: list[str], version: int | None = None) -> None:
    """Hand this process over to a program. What it raises, SystemExit included, passes through."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    sys.argv[:] = [path, *arguments]
    if not sys.flags.safe_path:
        del sys.path[0]  # Python put it there for tailrace's own entry point.
    try:
        _execute(vars(main), os.path.abspath(path), library_folders(), version)
    except BaseException as error:
        _report_without_runner(error)
        raise


def run_in_child(namespace: dict[str, Any]) -> None:
    """Define the program's functions again, in a process that multiprocessing has started."""
    _execute(namespace, *ast.literal_eval(os.environ[PROGRAM_VARIABLE]))


def _execute(
    namespace: dict[str, Any], path: str, libraries: set[str], version: int | None
) -> None:
    os.environ[PROGRAM_VARIABLE] = ascii((path, libraries, version))
    namespace.update(__file__=path, __builtins__=builtins, __cached__=None, __package__=None)
    if path.endswith(".ipynb"):
        from tailrace.runner import kernel, notebook

        cells, found_version = notebook.parse_notebook(path, version)
        _prepare_imports(path, libraries, 2 if found_version == 2 else version)
        os.chdir(os.path.dirname(path))  # Jupyter starts a kernel beside its notebook.
        kernel.run_cells(cells, namespace)
    else:
        tree, found_version = source.parse_file(path, version)
        _prepare_imports(path, libraries, 2 if found_version == 2 else version)
        exec(source.compiled(tree, path), namespace)


def _prepare_imports(path: str, libraries: set[str], version: int | None) -> None:
    # The folder is added even under PYTHONSAFEPATH, which no Python of TensorFlow 1's day knew.
    install_importer(os.path.dirname(os.path.realpath(path)), libraries, version)
    install_alias()
    vars(builtins).update(arrays.BUILTINS)
    after_import(dropped.AMENDMENTS | {"multiprocessing.spawn": _start_children_here})


def _start_children_here(spawn: ModuleType) -> None:
    """A child would run the script by itself, with no `tensorflow` and no Python 2."""
    describe_parent = spawn.get_preparation_data

    def describe_with_runner(name: str) -> dict[str, Any]:
        description: dict[str, Any] = describe_parent(name)
        description.pop("init_main_from_path", None)
        return description | {"init_main_from_name": "tailrace.runner.child"}

    vars(spawn)["get_preparation_data"] = describe_with_runner


def _report_without_runner(error: BaseException) -> None:
    """Python still reports the error and picks the exit status, but from the program's frames."""
    report, frames = sys.excepthook, _program_frames(error.__traceback__)
    sys.excepthook = lambda kind, value, _: report(kind, value.with_traceback(frames), frames)


def _program_frames(traceback: TracebackType | None) -> TracebackType | None:
    entries = []
    while traceback:
        if not f"{traceback.tb_frame.f_globals.get('__name__')}.".startswith(HIDDEN_MODULES):
            entries.append(traceback)
        traceback = traceback.tb_next
    for entry in reversed(entries):
        traceback = TracebackType(traceback, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return traceback
