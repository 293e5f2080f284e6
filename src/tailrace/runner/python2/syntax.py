"""Converts Python 2 syntax to Python 3 through fissix, keeping every line's number."""

import ast
import importlib.util
import marshal
import re
import warnings
from typing import Any

from tailrace import __version__, cache

# The fixers for builtins are left out: they go by spelling alone, and so rewrite the program's own
# `filter`, `input` or `long`. The runtime module supplies those names instead.
FIXERS = (
    "dict except exec execfile funcattrs has_key imports imports2 metaclass methodattrs ne next "
    "nonzero numliterals paren print raise renames repr sorted tuple_params types unicode urllib "
    "xreadlines"
)
PRINT_FUNCTION = r"(?m)^from\s+__future__\s+import\s+(\([^)]*|.*)\bprint_function\b"


def convert(text: str, path: str, in_package: bool, print_statement: bool) -> ast.Module:
    """The tree of a Python 2 text, or a SyntaxError."""
    # Within a package, Python 2 looks for an imported name among the module's siblings first.
    fixers = FIXERS + (" import" if in_package else "")
    job = (text, path, fixers, print_statement and not re.search(PRINT_FUNCTION, text))
    # fissix takes 100 ms to start, which is as long as many a program then runs.
    name = "python2-" + importlib.util.source_hash(repr((__version__, job)).encode()).hex()
    converted = cache.read(name)
    if converted is None:
        converted = marshal.dumps(_refactor(*job))
        cache.write(name, converted)
    new_text, old_lines = marshal.loads(converted)
    try:
        with warnings.catch_warnings(action="ignore"):  # Python 2 had no quarrel with "\d".
            tree: ast.Module = ast.parse(new_text, path)
    except SyntaxError as error:
        raise _syntax_error(error.msg, text, path, old_lines[error.lineno or 0]) from None
    for node in ast.walk(tree):
        if hasattr(node, "lineno"):
            line = old_lines[node.lineno]
            # Columns have moved, and a traceback that has none underlines nothing.
            vars(node).update(lineno=line, end_lineno=line, col_offset=-1, end_col_offset=-1)
    return tree


def _refactor(text: str, path: str, fixers: str, print_statement: bool) -> tuple[str, list[int]]:
    """The new text, and the old number of each of its lines."""
    tool = _refactoring_tool(fixers, print_statement)
    from fissix.pgen2 import parse, token, tokenize

    try:
        tree = tool.refactor_string(text + "\n", path)
    except parse.ParseError as error:
        raise _syntax_error("invalid syntax", text, path, error.context[1][0]) from None
    except tokenize.TokenError as error:
        raise _syntax_error(error.args[0], text, path, error.args[1][0]) from None
    except IndentationError as error:
        raise _syntax_error(error.msg, text, path, error.lineno or 1) from None
    old_lines = [1, 1]  # Lines count from 1.
    for leaf in tree.leaves():
        # To Python 2 a tab reaches the next multiple of 8 columns. Strings keep theirs.
        leaf.prefix = leaf.prefix.expandtabs()
        if leaf.type == token.INDENT:
            leaf.value = leaf.value.expandtabs()
        old_lines += [old_lines[-1] + 1] * leaf.prefix.count("\n")
        old_lines[-1] = leaf.lineno or old_lines[-1]  # What a fixer made has no line.
        old_lines += [old_lines[-1] + 1] * leaf.value.count("\n")
    return str(tree), old_lines


def _refactoring_tool(fixers: str, print_statement: bool) -> Any:
    import pathlib
    import tempfile

    import fissix

    # Left alone, fissix keeps its grammar in the home folder, and fails if that is read-only.
    with tempfile.TemporaryDirectory() as scratch:
        fissix.CACHE_DIR = pathlib.Path(scratch)
        from fissix.refactor import RefactoringTool

    names = [f"fissix.fixes.fix_{name}" for name in fixers.split()]
    return RefactoringTool(names, {"print_function": not print_statement}, explicit=names)


def _syntax_error(message: str, text: str, path: str, line: int) -> SyntaxError:
    lines = text.rstrip("\n").split("\n")
    line = min(line, len(lines))
    return SyntaxError(f"{message} (read as Python 2)", (path, line, None, lines[line - 1]))
