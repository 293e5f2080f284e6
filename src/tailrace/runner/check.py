"""Finds the TensorFlow names in a program that tailrace lacks, without running the program."""

import ast
import os
from collections.abc import Iterable, Iterator, Sequence
from types import ModuleType
from typing import NamedTuple

from tailrace.runner import alias, notebook, source


class Finding(NamedTuple):
    file: str
    line: int
    message: str


def find_programs(path: str) -> Iterator[str]:
    """A file, or the scripts and notebooks under a folder, but for hidden ones and environments."""
    if not os.path.isdir(path):
        yield path
    for folder, subfolders, files in os.walk(path):
        if "pyvenv.cfg" in files:
            subfolders.clear()
            continue
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in sorted(files):
            if name.endswith((".py", ".ipynb")) and not name.startswith("."):
                yield os.path.join(folder, name)


def check_program(path: str) -> list[Finding]:
    """Each use of a name that tailrace lacks, in order; or why the file cannot be read."""
    try:
        if path.endswith(".ipynb"):
            parts = {cell.name: cell.statements for cell in notebook.parse_notebook(path)[0]}
        else:
            parts = {path: source.parse_file(path).tree.body}
    except SyntaxError as error:
        return [Finding(error.filename or path, error.lineno or 1, f"cannot parse: {error.msg}")]
    except OSError as error:
        return [Finding(path, 1, f"cannot read: {error.strerror}")]
    uses = _Scope({}).collect(parts.items())
    findings = {Finding(file, line, fault) for file, line, name in uses if (fault := _fault(name))}
    return sorted(findings, key=lambda found: (list(parts).index(found.file), found))


def _fault(dotted_name: str) -> str | None:
    """Why a name such as `tensorflow.nn.relu` is not there, if it is not."""
    value: object = alias.resolve_module(alias.ALIAS)
    for name in dotted_name.split(".")[1:]:
        try:
            if isinstance(value, ModuleType):
                value = alias.resolve_member(value, name)
            elif isinstance(value, type):
                value = getattr(value, name)
            else:  # What an object such as FLAGS holds is known only when the program runs.
                return None
        except (AttributeError, ImportError) as error:
            return f"{dotted_name.replace(alias.ALIAS, 'tf', 1)}: {error}"
    return None


class _Scope(ast.NodeVisitor):
    """Follows which of one scope's variables stand for which TensorFlow names."""

    def __init__(self, bindings: dict[str, str]) -> None:
        self._bindings = dict(bindings)
        self._file = ""
        self._uses: list[tuple[str, int, str]] = []
        self._functions: list[tuple[str, ast.FunctionDef | ast.Lambda]] = []

    def collect(self, parts: Iterable[tuple[str, Sequence[ast.AST]]]) -> list[tuple[str, int, str]]:
        """The file, line and dotted name of each use, here and in the functions defined here."""
        for file, nodes in parts:
            self._file = file
            for node in nodes:
                self.visit(node)
        # A function runs later, and so sees what is imported below it too.
        for file, function in self._functions:
            self._uses += _Scope(self._bindings).collect(
                [(file, list(ast.iter_child_nodes(function)))]
            )
        return self._uses

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.Lambda) -> None:
        self._functions.append((self._file, node))

    visit_Lambda = visit_FunctionDef

    def visit_arg(self, node: ast.arg) -> None:
        self._bind(node.arg, None)

    def visit_Import(self, node: ast.Import) -> None:
        for imported in node.names:
            self._use(imported, imported.name)
            top = imported.name.partition(".")[0]
            self._bind(imported.asname or top, imported.name if imported.asname else top)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = "." * node.level + (node.module or "")
        for imported in node.names:
            name = f"{module}.{imported.name}".removesuffix(".*")
            self._use(imported, name)
            self._bind(imported.asname or imported.name, name)

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit(node.value)
        name = self._dotted_name(node.value)
        for target in node.targets:
            if isinstance(target, ast.Name):
                self._bind(target.id, name)
            else:
                self.visit(target)

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Store):
            self._bind(node.id, None)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        if isinstance(node.ctx, ast.Load) and (name := self._dotted_name(node)):
            self._use(node, name)
        else:
            self.generic_visit(node)

    def _dotted_name(self, node: ast.expr) -> str | None:
        match node:
            case ast.Name(variable):
                return self._bindings.get(variable)
            case ast.Attribute(owner, attribute) if prefix := self._dotted_name(owner):
                return f"{prefix}.{attribute}"
        return None

    def _bind(self, variable: str, name: str | None) -> None:
        if name and alias.is_aliased(name):
            self._bindings[variable] = name
        else:
            self._bindings.pop(variable, None)

    def _use(self, node: ast.expr | ast.alias, name: str) -> None:
        if alias.is_aliased(name):
            self._uses.append((self._file, node.lineno, name))
