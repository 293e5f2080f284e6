"""Writes docs/supported.md from the code. Run it after adding a name to the API."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import tailrace.v1 as tf
from tailrace.v1.framework.refusals import OUT_OF_SCOPE
from tailrace.v1.paths import view_sources

PAGE = Path(__file__).parents[1] / "docs" / "supported.md"
INTRODUCTION = """\
# Supported names

Each name takes TensorFlow 1.15's arguments, and refuses by name any that it cannot honour. See the
[differences](differences.md) too. `tailrace check PATH` lists what a program uses that is not here.
`tensorflow.examples.tutorials.mnist.input_data` has `read_data_sets` and `DataSet`.

`python scripts/list_supported.py` generates this page."""


def public_names(module: ModuleType) -> list[str]:
    """`__all__`, or else what a type checker would take the module to export."""
    if "__all__" in vars(module):
        return sorted(module.__all__, key=alphabetical)
    imports = [x for x in ast.walk(ast.parse(inspect.getsource(module))) if type(x) is ast.alias]
    exported = {x.name for x in imports if x.asname == x.name}
    borrowed = {x.asname or x.name for x in imports}
    # Which submodules are attributes depends on what has been imported so far.
    own = {x for x in dir(module) if not isinstance(getattr(module, x), ModuleType)}
    return sorted((x for x in exported | own - borrowed if x[0] != "_"), key=alphabetical)


def alphabetical(name: str) -> tuple[str, str]:
    return name.lower(), name


def listing(names: list[str]) -> str:
    return textwrap.fill(", ".join(f"`{name}`" for name in names), 100, break_long_words=False)


def sections(title: str, module: ModuleType, titles: dict[ModuleType, str]) -> Iterator[str]:
    """A module that is reached by several paths is listed once."""
    if module in titles:
        yield f"## {title}\n\nThe same as `{titles[module]}`."
        return
    titles[module] = title
    members = {name: getattr(module, name) for name in public_names(module)}
    inner = {
        name: member
        for name, member in members.items()
        if isinstance(member, ModuleType) and member.__name__.startswith(tf.__name__)
    }
    if names := [name for name in members if name not in inner]:
        yield f"## {title}\n\n{listing(names)}"
    for name, member in inner.items():
        yield from sections(f"{title}.{name}", member, titles)


def page() -> str:
    views = sorted(f"tf.{path}" for path, sources in view_sources().items() if sources)
    excluded = [
        f"| {subject} | {', '.join(f'`tf.{name}`' for name in names.split())} |"
        for subject, names in OUT_OF_SCOPE.items()
    ]
    parts = [
        INTRODUCTION,
        *sections("tf", tf, {}),
        "## Inner modules",
        "These can be imported too. They hold the public names, and a few that are not public.",
        listing(views),
        "## Out of scope",
        "Apart from what is listed above, these are refused with a message that says so.",
        "\n".join(["| Subject | Names |", "|---|---|", *excluded]),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
