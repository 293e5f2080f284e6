"""Reads a Jupyter notebook's code cells as Python trees."""

import ast
import bisect
import itertools
import json
import re
import textwrap
from typing import Any, NamedTuple

from tailrace.runner import source
from tailrace.runner.python2 import detection

# The name by which a cell reaches the kernel module.
KERNEL = "__kernel__"
# These only measure or hide what their code does, so the code runs, once.
TRANSPARENT = r"(?:time|timeit|prun|capture)\b"
IPYTHON_LINE = r"""
    ^(?P<indent>[ \t]*)
    (?: (?P<target>\w+[ \t]*=[ \t]*)? (?P<command>(?:!(?!=)|%(?=[a-zA-Z]))(?:.*\\\n)*.*)
      | \?.* | [\w.]+\?\??[ \t]*$ )
"""
STRING_OR_COMMENT = r"""(?P<quote>'{3}|"{3}|'|")(?s:\\.|.)*?(?P=quote)|\#.*"""
TOKEN = re.compile(rf"{IPYTHON_LINE}|{STRING_OR_COMMENT}|\\\n[ \t]*.|[][(){{}}]", re.M | re.X)


class Cell(NamedTuple):
    """A code cell. Its name stands for a file's in messages, and counts the other cells too."""

    name: str
    text: str
    statements: list[ast.stmt]


def parse_notebook(path: str, version: int | None = None) -> tuple[list[Cell], int]:
    """The code cells, and the version of Python that they are written in."""
    cells, kernel_version = _read(path)
    # As one text, so that an import or a sign of Python 2 in one cell counts for all of them.
    texts = [_without_ipython(cell.text) + "\n" for cell in cells]
    starts = list(itertools.accumulate((text.count("\n") for text in texts[:-1]), initial=0))
    try:
        tree, version = source.parse("".join(texts), path, version or kernel_version)
    except SyntaxError as error:
        index = bisect.bisect_left(starts, error.lineno or 1) - 1
        lines = texts[index].split("\n")
        line = min((error.lineno or 1) - starts[index], len(lines))
        raise SyntaxError(error.msg, (cells[index].name, line, None, lines[line - 1])) from None
    for statement in tree.body:
        # IPython takes these anywhere in a cell, and by now they have had their effect.
        if not detection.is_future_import(statement):
            index = bisect.bisect_left(starts, statement.lineno) - 1
            cells[index].statements.append(ast.increment_lineno(statement, -starts[index]))
    return cells, version


def _read(path: str) -> tuple[list[Cell], int | None]:
    try:
        with open(path, "rb") as file:
            document = json.load(file)
        # Before format 4, cells were kept in worksheets and their text was called input.
        entries = [
            cell for sheet in document.get("worksheets", [document]) for cell in sheet["cells"]
        ]
        cells = [
            Cell(f"{path}[cell {number}]", _text(entry), [])
            for number, entry in enumerate(entries, 1)
            if entry["cell_type"] == "code"
        ]
        language = document.get("metadata", {}).get("language_info", {})
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise SyntaxError(f"{path} is not a Jupyter notebook: {error!r}") from None
    return cells, 2 if str(language.get("version")).startswith("2.") else None


def _text(entry: dict[str, Any]) -> str:
    return re.sub(r"\r\n?", "\n", "".join(entry.get("source", entry.get("input", ""))))


def _without_ipython(text: str) -> str:
    """Turn magics and shell commands into calls of the kernel module, line for line."""
    text = textwrap.dedent(re.sub(rf"\A(\s*)%%{TRANSPARENT}.*", r"\1", text))
    if text.lstrip().startswith("%%"):
        return f"{KERNEL}.run_command({text.lstrip()!a}, globals())"
    text = re.sub(
        rf"(?m)^([ \t]*)%{TRANSPARENT}(?:[ \t]+-[a-z] ?\d*(?= ))*[ \t]+(?=\S)", r"\1", text
    )
    position = depth = 0
    while token := TOKEN.search(text, position):
        position = token.end()
        if token["indent"] is None:
            depth += (token[0] in "([{") - (token[0] in ")]}")
        elif depth > 0:  # Within brackets, a line that starts with % continues a formula.
            position = token.end("indent") + 1
        else:
            call = "pass"  # A request for help needs somebody to read it.
            if command := token["command"]:
                options = ", capture=True" if token["target"] else ""
                call = f"{KERNEL}.run_command({command!a}, globals(){options})"
            line = token["indent"] + (token["target"] or "") + call + "\n" * token[0].count("\n")
            text = text[: token.start()] + line + text[token.end() :]
            position = token.start() + len(line)
    return text
