import ast
import functools
import graphlib
import importlib.util
from pathlib import Path

import pytest

import tailrace

ROOT = Path(tailrace.__file__).parent
LAYERS = [
    "drafts",
    "cache",
    "engine",
    "executors",
    "formats",
    "datasets",
    "v1",
    "models",
    "exporting",
    "runner",
    "cli",
]
# Within a package, from the bottom up. Parts that are not listed must only form no cycle.
ORDERS = {
    "tailrace": " ".join(LAYERS),
    "tailrace.executors": "storage interpreter tiers native function turns",
    "tailrace.executors.native": "target planning codegen compiler step regions",
    "tailrace.v1": "framework runtime ops nn layers train importing saved_model contrib keras",
}
APART = [
    *((files, graphs) for files in ("formats", "datasets") for graphs in ("engine", "executors")),
    ("executors.jax", "executors.native"),
    ("executors.native", "executors.jax"),
]
UPWARD = {
    # The compiler is loaded once a Program is hot.
    ("executors.tiers", "executors.native"),
    # Cells are layers, but programs find them in `tf.nn`.
    ("v1.nn.rnn_cell", "v1.layers"),
    # A graph loads the protocol buffers only when it is asked for one.
    ("v1.framework.graph", "v1.framework.serialization"),
    ("v1.framework.operation", "v1.framework.serialization"),
    # A run with steps is made of smaller runs.
    ("v1.runtime.session", "v1.runtime.stages"),
}


def statements(node, runs=True):
    """Each import, and whether it runs or only serves annotations."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node, runs
    runs = runs and getattr(getattr(node, "test", None), "id", None) != "TYPE_CHECKING"
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from statements(child, runs)


@functools.cache
def is_module(name):
    path = ROOT.parent.joinpath(*name.split("."))
    return path.is_dir() or path.with_suffix(".py").is_file()


@functools.cache
def imports():
    """Pairs of a module and another of ours that it imports, each with whether that runs."""
    pairs = {}
    for path in ROOT.rglob("*.py"):
        *package, stem = path.relative_to(ROOT.parent).with_suffix("").parts
        for node, runs in statements(ast.parse(path.read_text("utf-8"))):
            is_from = isinstance(node, ast.ImportFrom)
            start = "." * node.level + (node.module or "") if is_from else ""
            origin = start and importlib.util.resolve_name(start, ".".join(package))
            for alias in node.names:
                name = f"{origin}.{alias.name}".lstrip(".")
                if name.startswith("tailrace."):
                    pair = ".".join([*package, stem]), name if is_module(name) else origin
                    pairs[pair] = runs or pairs.get(pair, False)
    return pairs


def matches(pair, patterns):
    return any(
        all(f"{name}.".startswith(f"tailrace.{x}.") for name, x in zip(pair, pattern, strict=True))
        for pattern in patterns
    )


def parts_of(package):
    """For each module or package in it, the others there that it imports."""
    uses = {}
    for pair, runs in imports().items():
        counts = runs or package == "tailrace"  # Within a layer, annotations may point up.
        if counts and all(x.startswith(f"{package}.") for x in pair) and not matches(pair, UPWARD):
            user, used = (x.removeprefix(f"{package}.").partition(".")[0] for x in pair)
            if user not in (used, "__init__"):
                uses.setdefault(user, set()).add(used)
    return uses


def test_everything_at_the_top_is_a_layer():
    found = {x.stem for x in ROOT.iterdir() if x.suffix == ".py" or (x / "__init__.py").exists()}
    assert found - {"__init__", "__main__"} == set(LAYERS)


@pytest.mark.parametrize("package", ORDERS)
def test_imports_point_down(package):
    order, uses = ORDERS[package].split(), parts_of(package)
    assert all(is_module(f"{package}.{part}") for part in order)
    upward = [(x, y) for at, x in enumerate(order) for y in order[at + 1 :] if y in uses.get(x, ())]
    assert upward == []


def test_no_package_has_a_cycle_among_its_parts():
    for path in ROOT.rglob("__init__.py"):
        package = ".".join(path.parent.relative_to(ROOT.parent).parts)
        try:
            graphlib.TopologicalSorter(parts_of(package)).prepare()
        except graphlib.CycleError as error:
            pytest.fail(f"in {package}: {' is imported by '.join(error.args[1])}")


def test_some_layers_know_nothing_of_each_other():
    assert [pair for pair in imports() if matches(pair, APART)] == []


def test_each_exception_is_still_needed():
    assert [x for x in UPWARD if not any(matches(pair, [x]) for pair in imports())] == []
