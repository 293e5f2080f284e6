"""Keeps what arrays could do before NumPy 2, where no name can bring it back.

An array of one element served as a number, and rows of unequal lengths made an array of objects.
NumPy's types cannot be amended, so the places where the program relies on this are rewritten.
"""

import ast
import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar

Tree = TypeVar("Tree", bound=ast.AST)

# A store that works costs nothing more. One that is refused is tried again with the number.
_STORE = """
__stored__ = VALUE
try:
    STORE
except __refusals__:
    if not __is_single__(__stored__):
        raise
    __stored__ = __stored__.item()
    STORE
del __stored__
"""


def preserve(tree: Tree) -> Tree:
    """The result needs `BUILTINS`."""
    return ast.fix_missing_locations(_OldArrays().visit(tree))  # type: ignore[no-any-return]


class _OldArrays(ast.NodeTransformer):
    def visit_Constant(self, node: ast.expr) -> ast.expr:
        return node

    visit_Name = visit_Constant  # Most nodes are these, and have nothing inside to visit.

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        match node:
            case ast.Call(ast.Name("float" | "int") | ast.Attribute(ast.Name("math"))):
                node.args = [_numeric(argument) for argument in node.args]
            case ast.Call(
                ast.Attribute(ast.Name("np" | "numpy"), "array" | "asarray" | "shape"), [rows], []
            ) if not isinstance(rows, ast.Starred):
                node.func, node.args = _builtin("__ragged__"), [node.func, *node.args]
            case ast.Call(ast.Attribute(ast.Name("np" | "numpy"), "reshape"), [_], [first, *rest]):
                if first.arg == "newshape":  # By position it suits every release.
                    node.args, node.keywords = [*node.args, first.value], rest
            case ast.Call(ast.Attribute(_, "tostring") as method, [], []):
                node.func = ast.Call(_builtin("__tostring__"), [method.value], [])
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        match node:
            case ast.BinOp(ast.Constant(str()), ast.Mod()):
                node.right = _numeric(node.right)
        return node

    def visit_Assign(self, node: ast.Assign | ast.AugAssign) -> ast.stmt | list[ast.stmt]:
        self.generic_visit(node)
        match node:
            case ast.Assign([ast.Subscript() as target]) | ast.AugAssign(ast.Subscript() as target):
                # The target may be evaluated twice. A slice takes an array as it always did.
                kinds = {type(part) for part in ast.walk(target)}
                if not kinds & {ast.Call, ast.NamedExpr, ast.Slice}:
                    return node if isinstance(node.value, ast.Constant) else _retried(node)
        return node

    visit_AugAssign = visit_Assign


def _builtin(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _numeric(value: ast.expr) -> ast.expr:
    if isinstance(value, ast.Constant | ast.Starred):
        return value
    return ast.copy_location(ast.Call(_builtin("__numeric__"), [value], []), value)


def _retried(store: ast.Assign | ast.AugAssign) -> list[ast.stmt]:
    module = ast.parse(_STORE)
    for node in ast.walk(module):
        ast.copy_location(node, store)
    keep, attempt, _ = module.body
    assert isinstance(keep, ast.Assign) and isinstance(attempt, ast.Try)
    keep.value, store.value = store.value, ast.copy_location(_builtin("__stored__"), store.value)
    attempt.body[0] = attempt.handlers[0].body[-1] = store
    return module.body


def _is_single(value: Any) -> bool:
    # There are no arrays before NumPy's import, which a program may want to configure first.
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, numpy.ndarray) and value.size == 1


@functools.cache
def _number_like() -> type:
    import numpy as np

    class Single(np.ndarray[Any, Any]):
        """Converts to a number, and still prints as the array that it is."""

        def __float__(self) -> float:
            return float(self.item())

        def __int__(self) -> int:
            return int(self.item())

        def __repr__(self) -> str:
            return repr(np.asarray(self))

    return Single


def _as_numbers(value: Any) -> Any:
    if value.__class__ is tuple:
        return tuple(map(_as_numbers, value))
    return value.view(_number_like()) if _is_single(value) and value.ndim else value


def _allowing_ragged(function: Callable[[Any], Any], rows: Any) -> Any:
    try:
        return function(rows)
    except ValueError as error:
        if "inhomogeneous" not in str(error):
            raise
    return function(sys.modules["numpy"].array(rows, object))


def _tostring(owner: Any) -> Any:
    return owner.tostring if hasattr(owner, "tostring") else owner.tobytes


# Names that end in two underscores escape mangling inside classes.
BUILTINS = {
    "__is_single__": _is_single,
    "__numeric__": _as_numbers,
    "__ragged__": _allowing_ragged,
    "__refusals__": (TypeError, ValueError),
    "__tostring__": _tostring,
}
