import ast
import importlib.util
from pathlib import Path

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
KNOW_NO_GRAPHS = {"formats", "datasets"}


def imported_layers(path):
    package = ".".join(path.relative_to(ROOT.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = (
                "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else ""
            )
            prefix = importlib.util.resolve_name(start, package) + "." if start else ""
            for alias in node.names:
                top, layer, *_ = [*(prefix + alias.name).split("."), ""]
                if top == "tailrace" and layer in LAYERS:
                    yield layer


def test_every_package_is_a_layer():
    packages = {path.parent.name for path in ROOT.glob("*/__init__.py")}
    assert packages == set(LAYERS) - {"cache", "drafts"}


def test_imports_point_down():
    upward = []
    for level, layer in enumerate(LAYERS):
        barred = {*LAYERS[level + 1 :], *(["engine", "executors"] * (layer in KNOW_NO_GRAPHS))}
        for path in [*ROOT.glob(f"{layer}.py"), *(ROOT / layer).rglob("*.py")]:
            upward += [(str(path), name) for name in imported_layers(path) if name in barred]
    assert upward == []
