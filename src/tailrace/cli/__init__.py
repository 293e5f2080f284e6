"""The `tailrace` command. Each subcommand imports what it needs only once it is chosen."""

import argparse
import atexit
import os
import sys

from tailrace import __version__
from tailrace.cli import placement

CLASSIFIER_COMMANDS = {
    "train": "train a classifier on MNIST or on your own data",
    "evaluate": "score a classifier on labelled data",
    "predict": "classify pictures, or the rows of a table",
    "draw": "serve a page on which a classifier reads what you draw",
    "inspect": "list the variables, inputs and outputs of a saved graph or a classifier",
    "export": "write a saved graph or a classifier as ONNX",
}


def main() -> int:
    # After a script's own NumPy or SciPy product, OpenBLAS's threads would spin for 2**26 cycles on
    # the cores that the next step needs. It reads this when it is first imported.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    # These have parsers of their own, which the other commands need not wait for.
    if len(sys.argv) > 1 and sys.argv[1] in CLASSIFIER_COMMANDS:
        from tailrace.cli import classifiers

        return classifiers.main(sys.argv[1], CLASSIFIER_COMMANDS[sys.argv[1]], sys.argv[2:])

    parser = argparse.ArgumentParser(
        prog="tailrace", description="Runs TensorFlow 1 graph programs unmodified, on native code."
    )
    parser.add_argument("--version", action="version", version=f"tailrace {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    run = commands.add_parser(
        "run",
        help="run a script or notebook that imports tensorflow",
        usage="%(prog)s [-h] [--profile] [--python {2,3}] [OPTIONS] SCRIPT [ARGS ...]",
    )
    run.add_argument("--profile", action="store_true", help="report where the steps' time went")
    run.add_argument(
        "--python", type=int, choices=(2, 3), help="the source's version (default: tell by looking)"
    )
    placement.add_arguments(run)
    # One argument for both, so that everything after the script reaches it untouched, even `--`.
    run.add_argument(
        "program", nargs=argparse.REMAINDER, metavar="SCRIPT", help="followed by its own arguments"
    )
    run.set_defaults(command=_run, parser=run)

    check = commands.add_parser("check", help="list the names in a program that tailrace lacks")
    check.add_argument("paths", nargs="+", metavar="PATH", help="a script, notebook or folder")
    check.set_defaults(command=_check, parser=check)

    for name, summary in CLASSIFIER_COMMANDS.items():
        commands.add_parser(name, help=summary, add_help=False)

    options = parser.parse_args()
    status: int = options.command(options)
    return status


def _run(options: argparse.Namespace) -> int:
    from tailrace.runner import program

    if not options.program:
        options.parser.error("the following arguments are required: SCRIPT")
    script, *arguments = options.program
    if os.path.isdir(script):
        options.parser.error(f"cannot run {script}: it is a folder")
    if not os.access(script, os.R_OK):
        options.parser.error(f"cannot run {script}: there is no such readable file")
    try:
        if executor := placement.prepare(options):
            os.environ["TAILRACE_EXECUTOR"] = executor  # For its threads and children too.
    except (ImportError, ValueError) as error:
        options.parser.error(str(error))
    if options.profile:
        from tailrace.executors import profile

        profile.start()
        atexit.register(lambda: print(profile.report(), file=sys.stderr))
    program.run(script, arguments, options.python)
    return 0


def _check(options: argparse.Namespace) -> int:
    from tailrace.runner import check

    programs = [program for path in options.paths for program in check.find_programs(path)]
    if not programs:
        options.parser.error(f"no scripts or notebooks in {', '.join(options.paths)}")
    failures = 0
    for program in programs:
        findings = check.check_program(program)
        failures += bool(findings)
        for file, line, message in findings:
            print(f"{file}:{line}: {message}")
    print(f"{len(programs) - failures} of {len(programs)} files use only names that tailrace has")
    return 1 if failures else 0
