"""Parses a program's source, whether it is Python 3 or Python 2."""

import ast
import importlib.util
import sys
from types import CodeType
from typing import NamedTuple

from tailrace.runner import arrays
from tailrace.runner.python2 import detection, meaning, syntax


class Source(NamedTuple):
    """A Python 3 tree, with the line numbers and the Python version of the text that it is from."""

    tree: ast.Module
    version: int


def compiled(tree: ast.Module | ast.Interactive, path: str) -> CodeType:
    mode = "exec" if isinstance(tree, ast.Module) else "single"
    return compile(arrays.preserve(tree), path, mode, dont_inherit=True)


def parse_file(path: str, version: int | None = None, *, in_package: bool = False) -> Source:
    with open(path, "rb") as file:
        data = file.read()
    try:
        text = importlib.util.decode_source(data)
    except (SyntaxError, UnicodeDecodeError) as error:
        raise SyntaxError(f"cannot decode {path}: {error}") from None
    return parse(text, path, version or detection.version_in_shebang(text), in_package=in_package)


def parse(text: str, path: str, version: int | None = None, *, in_package: bool = False) -> Source:
    """Version 3 never translates, 2 translates all that can be Python 2, None looks for signs."""
    try:
        tree = ast.parse(text, path)
    except SyntaxError as error:
        if version == 3:
            raise
        failure = error
    else:
        sign = detection.python2_sign(text, tree) if version is None else None
        suspected = version == 2 or sign
        if not suspected or detection.needs_python3(tree) or detection.has_python3_keywords(tree):
            return Source(tree, 3)
        if sign:  # This is a guess that changes what `/` means, so it is not made in silence.
            note = f"tailrace: {path} uses {sign}, so it is read as Python 2 (see --python)"
            print(note, file=sys.stderr)
        tree = syntax.convert(text, path, in_package, detection.has_print_statement(tree))
        return Source(meaning.preserve(tree), 2)
    try:
        tree = syntax.convert(text, path, in_package, print_statement=True)
        if not detection.needs_python3(tree):
            return Source(meaning.preserve(tree), 2)
    except SyntaxError as error:
        # The parser that got further has the right version, and so has found the real mistake.
        if (error.lineno or 0) > (failure.lineno or 0):
            failure = error
    raise failure
