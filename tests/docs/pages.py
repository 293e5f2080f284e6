"""The manual's pages, and the one way in which their code blocks are run.

A page's blocks run in order, in one folder, and its Python blocks share their names.

- A `python` or `sh` block runs. A `text` block straight after it is what it must print.
- In a `console` block, each line that starts with `$ ` runs, and must print the lines below it.
  It must fail if, and only if, it ends in `# Refused`.
- In output, `...` stands for any text. A number with a decimal point may be off by 2%, or by what
  `<!-- within 10% -->` before the block allows.
- A block after `<!-- not run: REASON -->` is only parsed, and its commands' options must exist. So
  is one that starts a script in benchmarks/, scripts/ or tests/, since those take minutes.

Given a page's path, this file prints the page's output, and leaves its files in the current folder.
"""

import contextlib
import functools
import io
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from unittest import mock

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"(?ms)^(?:<!-- ([^\n]*) -->\n+)?```(\w*)\n(.*?)^```$")
OWN_SCRIPT = re.compile(r"(?:python )?((?:benchmarks|scripts|tests)/\S+\.(?:py|sh)\b)")
# A test must not install, serve for ever or call other hosts, even if a mark is forgotten.
NEEDS_MARK = re.compile(r"pip install|--coordinator|tailrace draw|tensorboard|\bssh\b")
DECIMAL = re.compile(r"(\d+\.\d+)")
TOLERANCE = 0.02


class Block(NamedTuple):
    line: int
    language: str
    code: str
    is_run: bool
    output: str | None = None
    tolerance: float = TOLERANCE


def blocks_of(text):
    blocks, end = [], 0
    for fence in FENCE.finditer(text):
        mark, language, code = fence.groups("")
        line, is_run = text.count("\n", 0, fence.start(3)), not mark.startswith("not run: ")
        within = re.fullmatch(r"within (\d+)%", mark)
        tolerance = int(within[1]) / 100 if within else TOLERANCE
        if language == "console":
            for command, output in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", code):
                blocks.append(Block(line, "sh", command, is_run, output, tolerance))
        elif language in ("python", "sh"):
            blocks.append(Block(line, language, code, is_run and not OWN_SCRIPT.match(code)))
        elif language != "text":
            raise ValueError(f"line {line}: no way to check a block of {language!r}")
        elif blocks and not text[end : fence.start()].strip():
            blocks[-1] = blocks[-1]._replace(output=code, tolerance=tolerance)
        end = fence.end()
    return blocks


def run_blocks(blocks, name):
    """Each block that ran, with what it printed."""
    names = {"__name__": "__main__"}
    for block in blocks:
        if block.language == "python":
            code = compile("\n" * block.line + block.code, name, "exec")
            if block.is_run:
                with contextlib.redirect_stdout(io.StringIO()) as printed:
                    exec(code, names)
                yield block, printed.getvalue()
        elif block.is_run:
            assert not NEEDS_MARK.search(block.code), f"line {block.line} needs `not run`"
            yield block, _shell("-e", block.code)
        else:
            _shell("-n", block.code)
            for command in re.split(r"\n|&&", block.code.replace("\\\n", " ")):
                _check_options(command)


def _shell(option, code):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    result = subprocess.run(
        ["sh", option, "-c", code],
        env=os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    is_refusal = option == "-e" and code.endswith("# Refused")
    assert bool(result.returncode) == is_refusal, f"{code}\n{result.stdout}"
    return result.stdout


def _check_options(command):
    if script := OWN_SCRIPT.search(command):
        files = (ROOT / script[1]).parent.glob("*.py")  # Scripts share some options.
        known, rest = "".join(x.read_text("utf-8") for x in files), command[script.end() :]
        assert (ROOT / script[1]).is_file(), command
    elif ours := re.search(r"\btailrace (\w+)(.*?)(\S+\.py\b|$)", command):
        known, rest = _help(ours[1]), ours[2]
    else:
        return
    for option in re.findall(r"(?<!\S)--[\w-]+", rest.partition(" #")[0]):
        assert re.search(rf"{option}(?![\w-])", known), f"{command}: there is no {option}"


@functools.cache
def _help(subcommand):
    from tailrace.cli import main

    arguments = mock.patch("sys.argv", ["tailrace", subcommand, "--help"])
    with arguments, contextlib.redirect_stdout(io.StringIO()) as text:
        try:
            main()
        except SystemExit as stop:
            assert stop.code == 0, f"there is no command {subcommand}"
    return text.getvalue()


def matches(printed, block):
    quoted = DECIMAL.split(block.output.strip())
    words = (re.escape(part).replace(r"\.\.\.", ".*?") for part in quoted[::2])
    found = re.fullmatch(DECIMAL.pattern.join(words), printed.strip(), re.DOTALL)
    return bool(found) and all(
        abs(float(actual) - float(number)) <= block.tolerance * float(number)
        for actual, number in zip(found.groups(), quoted[1::2], strict=True)
    )


if __name__ == "__main__":
    for _, printed in run_blocks(blocks_of(Path(sys.argv[1]).read_text("utf-8")), sys.argv[1]):
        print(printed)
