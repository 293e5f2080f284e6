"""Keeps Python 2's meaning where Python 3 gives the same syntax another."""

import ast

from tailrace.runner.python2 import detection

RUNTIME = "tailrace.runner.python2.runtime"
# Names that end in two underscores escape both `import *` and mangling inside classes.
DIVIDE, DIVIDE_IN_PLACE = "__divide__", "__divide_in_place__"
OWNER, INDEX = "__dividend_owner__", "__dividend_index__"


def preserve(tree: ast.Module) -> ast.Module:
    """Rewrite `/` and what mixes text with bytes, and import the builtins that this needs."""
    from tailrace.runner.python2 import runtime

    if "division" not in detection.future_features(tree):
        tree = _ClassicDivision().visit(tree)
    for call in [node for node in ast.walk(tree) if isinstance(node, ast.Call)]:
        _allow_text_or_bytes(call)
    mentioned = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    # As globals they yield to the program's own names, just as builtins do.
    if needed := sorted(mentioned.intersection(runtime.__all__)):
        position = int(ast.get_docstring(tree) is not None)
        while detection.is_future_import(tree.body[position]):
            position += 1
        imports = ast.ImportFrom(RUNTIME, [ast.alias(name) for name in needed], 0)
        tree.body.insert(position, ast.copy_location(imports, tree.body[position]))
    return ast.fix_missing_locations(tree)


def _allow_text_or_bytes(call: ast.Call) -> None:
    """The two were one type, so a file's mode did not matter, and text could be decoded."""
    match call:
        # Python 2 pickled text and arrays alike as bytes, which only Latin-1 reads back.
        case ast.Call(ast.Attribute(ast.Name("pickle"), "load" | "loads"), [_], []):
            call.keywords.append(ast.keyword("encoding", ast.Constant("latin1")))
    match call:
        case ast.Call(ast.Attribute(ast.Name("pickle"), "load" | "dump")):
            call.func, call.args = _load("__with_binary_file__"), [call.func, *call.args]
        case ast.Call(ast.Attribute(ast.Name("csv"), "reader" | "writer" | "DictReader"), [_, *_]):
            call.args[0] = ast.Call(_load("__as_text_file__"), [call.args[0]], [])
        case ast.Call(ast.Attribute(owner, "decode"), [ast.Constant(str(codec)), *_]) if (
            codec.lower() in ("utf8", "utf-8")
        ):
            call.func, call.args = _load("__decode__"), [owner, *call.args]
        case ast.Call(ast.Name("str"), [_, ast.Constant("utf8" | "utf-8"), *_]):  # Once `unicode`.
            call.func = _load("__decode__")
        case ast.Call(ast.Name("open"), [_, ast.Constant("U" | "rU")]):
            call.args[1] = ast.Constant("r")


class _ClassicDivision(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.op, ast.Div):
            return node
        return ast.copy_location(ast.Call(_load(DIVIDE), [node.left, node.right], []), node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        self.generic_visit(node)
        if not isinstance(node.op, ast.Div):
            return node
        # The parts of the target are evaluated once, and kept for the assignment.
        dividend: ast.expr
        target: ast.expr
        match node.target:
            case ast.Name(name):
                dividend, target = _load(name), node.target
            case ast.Attribute(owner, name):
                dividend = ast.Attribute(_keep(OWNER, owner), name, ast.Load())
                target = ast.Attribute(_load(OWNER), name, ast.Store())
            case ast.Subscript(owner, index):
                dividend = ast.Subscript(_keep(OWNER, owner), _keep(INDEX, index), ast.Load())
                target = ast.Subscript(_load(OWNER), _load(INDEX), ast.Store())
        quotient = ast.Call(_load(DIVIDE_IN_PLACE), [dividend, node.value], [])
        return ast.copy_location(ast.Assign([target], quotient), node)


def _load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _keep(name: str, value: ast.expr) -> ast.NamedExpr:
    return ast.NamedExpr(ast.Name(name, ast.Store()), value)
