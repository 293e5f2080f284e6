"""Tells which Python a text is meant for, when Python 3 can parse it."""

import ast
import re
from collections.abc import Iterator
from typing import TypeGuard

# Names whose use fails on Python 3. Those that are also plausible names for variables are left out.
BUILTINS = {"xrange", "raw_input", "unicode", "basestring", "unichr", "execfile", "reduce"}
MODULES = {"cPickle", "cStringIO", "StringIO", "urllib2", "urlparse", "ConfigParser", "__builtin__"}
METHODS = {"iteritems", "iterkeys", "itervalues", "has_key"}
VERSION_TESTS = r"(?i)version|py(thon)?_?[23]"
FALLBACK_ERRORS = r"\b((Name|Import|ModuleNotFound|Attribute)Error|Exception)\b"
PYTHON3_NODES = (
    ast.JoinedStr,
    ast.MatMult,
    ast.AnnAssign,
    ast.Nonlocal,
    ast.YieldFrom,
    ast.AsyncFunctionDef,
    ast.NamedExpr,
    ast.Match,
)


def version_in_shebang(text: str) -> int | None:
    """Only `python2` counts: people paste a `python3` line above source of any age."""
    return 2 if text.startswith("#!") and "python2" in text.partition("\n")[0] else None


def python2_sign(text: str, tree: ast.Module) -> str | None:
    """Something in the source that only Python 2 can run, if there is any."""
    # Searching the text first spares most programs a walk over their tree.
    if re.search(r"print\s*>>|\)\s*(%|\.format)", text) and has_print_statement(tree):
        return "print as a statement"
    if not any(name in text for name in BUILTINS | MODULES | METHODS):
        return None
    defined = {name for node in ast.walk(tree) for name in _names_defined(node)}
    for node in _unguarded_nodes(tree):
        match node:
            case ast.Name(name) if name in BUILTINS - defined:
                return name
            case ast.Import([ast.alias(name), *_]) | ast.ImportFrom(name, _, 0) if name in MODULES:
                return name
            # With arguments it is a helper such as six.iteritems(mapping).
            case ast.Call(ast.Attribute(_, name), arguments) if name in METHODS - defined:
                if len(arguments) == (name == "has_key"):
                    return name
    return None


def has_print_statement(tree: ast.Module) -> bool:
    """`print >>file, x` and `print ("%d") % x` parse as Python 3, and fail when they run."""
    for node in ast.walk(tree):
        match node:
            case ast.BinOp(ast.Name("print") | ast.Call(ast.Name("print"))):
                return True
            case ast.Attribute(ast.Call(ast.Name("print"))):
                return True
    return False


def needs_python3(tree: ast.Module) -> bool:
    """Whether the source has syntax that Python 2 lacks."""
    for node in ast.walk(tree):
        match node:
            case ast.arg(annotation=ast.expr()) | ast.FunctionDef(returns=ast.expr()):
                return True
            case ast.arguments(kwonlyargs=[_, *_]) | ast.Call(ast.Name("super"), []):
                return True
            case _ if isinstance(node, PYTHON3_NODES):
                return True
    return False


def has_python3_keywords(tree: ast.Module) -> bool:
    """Python 2 lacks these too, but converting it brings them in: `end=` and `metaclass=`."""
    for node in ast.walk(tree):
        match node:
            case ast.ClassDef(keywords=[_, *_]):
                return True
            case ast.Call(ast.Name("print"), _, [_, *_]):
                return "print_function" not in future_features(tree)
    return False


def future_features(tree: ast.Module) -> set[str]:
    return {alias.name for node in tree.body if is_future_import(node) for alias in node.names}


def is_future_import(node: ast.AST) -> TypeGuard[ast.ImportFrom]:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def _names_defined(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(name, ast.Store()) | ast.arg(name) | ast.FunctionDef(name):
            return [name]
        case ast.alias(name, other_name):
            return [other_name or name]
    return []


def _unguarded_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Skips what source for both Pythons puts behind a version test or a fallback."""
    match node:
        case ast.If(test) | ast.IfExp(test) if re.search(VERSION_TESTS, ast.unparse(test)):
            return
        case ast.Try(handlers=handlers) if any(map(_catches_missing_names, handlers)):
            return
    yield node
    for child in ast.iter_child_nodes(node):
        yield from _unguarded_nodes(child)


def _catches_missing_names(handler: ast.ExceptHandler) -> bool:
    return handler.type is None or bool(re.search(FALLBACK_ERRORS, ast.unparse(handler.type)))
