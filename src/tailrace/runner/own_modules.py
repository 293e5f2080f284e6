"""Imports the program's own modules, which may be Python 2 as well. Libraries are left alone."""

import os
import sys
from collections.abc import Iterable
from importlib import machinery
from types import CodeType
from typing import Any

import tailrace
from tailrace.runner import source


def library_folders() -> set[str]:
    """The entries of the path that come with the environment, and tailrace itself."""
    chosen_by_user = _absolute(os.environ.get("PYTHONPATH", "").split(os.pathsep))
    return _absolute(sys.path) - chosen_by_user | _absolute(tailrace.__path__)


def install_importer(script_folder: str, libraries: set[str], version: int | None) -> None:
    """Put the script's folder first on the path, and read its modules as that version of Python."""
    libraries = libraries - _absolute([script_folder])

    class Loader(machinery.SourceFileLoader):
        def get_code(self, fullname: str) -> CodeType:
            # No bytecode is kept: a translation in __pycache__ would reach plain `python` too.
            in_package = "." in fullname or self.is_package(fullname)
            tree = source.parse_file(self.path, version, in_package=in_package).tree
            return source.compiled(tree, self.path)

    make_finder = machinery.FileFinder.path_hook(
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (Loader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )

    def find_own(folder: str) -> Any:
        if not _is_own(folder, libraries):
            raise ImportError("left to the usual finders")
        return make_finder(folder)

    sys.path.insert(0, script_folder)
    sys.path_hooks.insert(0, find_own)
    for folder in list(sys.path_importer_cache):
        if _is_own(folder, libraries):
            del sys.path_importer_cache[folder]


def _is_own(folder: str, libraries: set[str]) -> bool:
    """The nearest entry of the path decides, since a project may hold its own site-packages."""
    (inside,) = _absolute([folder])
    root = max(filter(inside.startswith, _absolute(sys.path) | libraries), key=len, default="")
    if root in libraries or not os.path.isdir(root):
        return False
    # `pip install --target` makes a folder of libraries anywhere.
    return not any(name.endswith(".dist-info") for name in os.listdir(root))


def _absolute(folders: Iterable[str]) -> set[str]:
    """Each with a final separator, so that a prefix of a path is a folder that holds it."""
    return {os.path.join(os.path.normcase(os.path.abspath(x)), "") for x in folders}
