"""The options that say what runs a command's steps, and which processes run them together."""

import argparse
import os
import sys
from urllib.parse import urlsplit

# As `executors.EXECUTORS`, which `tailrace --help` should not have to import.
EXECUTORS = ("auto", "interpreter", "native", "jax")
# Where launchers put the count of processes, this one's number, and its number on its own host.
LAUNCHERS = (
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"),
    ("WORLD_SIZE", "RANK", "LOCAL_RANK"),
    ("PMI_SIZE", "PMI_RANK", "MPI_LOCALRANKID"),
    ("SLURM_NTASKS", "SLURM_PROCID", "SLURM_LOCALID"),  # Last, since the others may run inside it.
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("devices and processes").add_argument
    add("--executor", choices=EXECUTORS, help="what runs the steps (default: TAILRACE_EXECUTOR)")
    add(
        "--coordinator",
        metavar="HOST:PORT",
        help="train on JAX with other processes, which meet where process 0 listens",
    )
    add("--processes", type=int, metavar="COUNT", help="of the job (default: the launcher's)")
    add("--process", type=int, metavar="NUMBER", help="this one's, from 0 (default: likewise)")


def prepare(options: argparse.Namespace) -> str | None:
    """Join the other processes, if there are any, and name the executor, if one is asked for."""
    executor = options.executor or os.environ.get("TAILRACE_EXECUTOR", "").strip().lower()
    coordinator = options.coordinator
    if coordinator is None and executor == "jax":
        coordinator = os.environ.get("JAX_COORDINATOR_ADDRESS") or None
    if coordinator is None:
        if options.processes is not None or options.process is not None:
            raise ValueError("--processes and --process need --coordinator")
    elif options.executor not in (None, "jax"):
        raise ValueError(f"several processes need the jax executor, not {options.executor}")
    else:
        executor = "jax"
        host, port = _address(coordinator)
        _join(host, port, *_place(options.processes, options.process))
    if executor == "jax":
        import tailrace.executors.jax  # noqa: F401 (its absence should show before any work)
    return "jax" if coordinator else options.executor


def _address(text: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{text}")
        if parts.hostname and parts.port and parts.netloc == text and "@" not in text:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise ValueError(f"the coordinator must be a HOST:PORT such as 10.0.0.5:7000, not {text!r}")


def _place(count: int | None, number: int | None) -> tuple[int, int, int | None]:
    device = None
    if count is None or number is None:
        names = next((x for x in LAUNCHERS if x[0] in os.environ and x[1] in os.environ), None)
        if names is None:
            raise ValueError(
                "no launcher has numbered the processes: give --processes and --process"
            )
        size, rank, local = map(os.environ.get, names)
        count = int(size or "") if count is None else count
        number = int(rank or "") if number is None else number
        device = int(local) if local else None
    if not 0 <= number < count:
        raise ValueError(f"there is no process {number} among {count}: they are numbered from 0")
    return count, number, device


def _join(host: str, port: int, count: int, number: int, device: int | None) -> None:
    if not os.environ.get("PYTHONHASHSEED", "").isdecimal():
        # Or a vocabulary made from a set would be in another order in each process.
        environment = os.environ | {"PYTHONHASHSEED": "0"}
        if sys.platform == "win32":  # There `execve` returns to the shell at once.
            import subprocess

            sys.exit(subprocess.call([sys.executable, *sys.orig_argv[1:]], env=environment))
        os.execve(sys.executable, sys.orig_argv, environment)
    from tailrace.executors.jax import cluster

    try:
        cluster.join(host, port, count, number, device)
    except OSError as error:
        raise ValueError(f"cannot reach the coordinator {host}: {error.strerror}") from None
