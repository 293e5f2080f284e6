"""Imports the program's own modules, which may be Python 2 as well. Libraries are left alone."""

import os
import sys
from collections.abc import Iterable
from importlib import machinery
from types import CodeType
from typing import Any

import tailrace
from tailrace.runner import source


def install_importer(script_folder: str, version: int | None) -> None:
    """Put the script's folder first on the path, and read its modules as that version of Python."""
    chosen_by_user = {script_folder, *_absolute(os.environ.get("PYTHONPATH", "").split(os.pathsep))}
    libraries = _absolute(sys.path) - chosen_by_user | _absolute(tailrace.__path__)

    class Loader(machinery.SourceFileLoader):
        def get_code(self, fullname: str) -> CodeType:
            # No bytecode is kept: a translation in __pycache__ would reach plain `python` too.
            in_package = "." in fullname or self.is_package(fullname)
            tree = source.parse_file(self.path, version, in_package=in_package).tree
            return compile(tree, self.path, "exec", dont_inherit=True)

    make_finder = machinery.FileFinder.path_hook(
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (Loader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )

    def is_own(folder: str) -> bool:
        """The nearest entry of the path decides, since a project may hold its own site-packages."""
        inside = os.path.abspath(folder) + os.sep
        roots = [
            root for root in _absolute(sys.path) | libraries if inside.startswith(root + os.sep)
        ]
        return bool(roots) and max(roots, key=len) not in libraries

    def find_own(folder: str) -> Any:
        if not is_own(folder):
            raise ImportError("left to the usual finders")
        return make_finder(folder)

    sys.path.insert(0, script_folder)
    sys.path_hooks.insert(0, find_own)
    for folder in chosen_by_user:
        sys.path_importer_cache.pop(folder, None)


def _absolute(folders: Iterable[str]) -> set[str]:
    return {os.path.abspath(folder) for folder in folders}
