"""What the classifier commands share: however one fails, the user gets one line and a status."""

import argparse
import importlib
import io
import os
import sys
from typing import NoReturn

INTERRUPTED = 130
PIPE_CLOSED = 141


def main(name: str, summary: str, arguments: list[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(name, summary, arguments)
    except KeyboardInterrupt:
        print(f"tailrace {name}: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # As under `| head`. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        from tailrace.cli.terminal import say

        say(f"tailrace {name}: {_describe(error)}", aside=True)
        return 1


def _run(name: str, summary: str, arguments: list[str]) -> int:
    command = importlib.import_module(f"tailrace.cli.{name}")
    parser = _Parser(prog=f"tailrace {name}", description=f"{summary[0].upper()}{summary[1:]}.")
    command.add_arguments(parser)
    status: int = command.run(parser.parse_intermixed_args(arguments))
    sys.stdout.flush()
    return status


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def _describe(error: Exception) -> str:
    from tailrace.executors.peers import OutOfStep

    match error:
        case OSError(filename=str(path), strerror=str(cause)):
            return f"{path}: {cause}"
        case OSError() | ValueError() | ImportError() | OutOfStep():
            return str(error)
        case MemoryError():
            return f"out of memory. {error}"
    return f"unexpected {error!r}; PYTHONDEVMODE=1 shows where it arose"
