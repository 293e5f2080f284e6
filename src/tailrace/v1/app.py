"""`tf.app`."""

import sys
from collections.abc import Callable
from typing import Any, NoReturn

from . import flags
from .framework import refuse_missing_names

__all__ = ["flags", "run"]


def run(main: Callable[[list[str]], Any] | None = None, argv: list[str] | None = None) -> NoReturn:
    """Parse the flags, call `main` with the arguments that are left, and exit with its result."""
    program, argv = sys.modules["__main__"], sys.argv if argv is None else argv
    # Abseil's own `run` would define flags such as log_dir over those of the program.
    if any(x.lstrip("-") not in flags.FLAGS for x in {"-h", "--help"}.intersection(argv[1:])):
        print(program.__doc__ or f"usage: {argv[0]} [flags]", flags.FLAGS, sep="\n")
        sys.exit(0)
    try:
        rest = flags.FLAGS(argv, known_only=True)
    except flags.Error as error:
        sys.exit(f"{argv[0]}: {error}\nPass --help to see the flags.")
    sys.exit((main or program.main)(rest))


refuse_missing_names(__name__)
