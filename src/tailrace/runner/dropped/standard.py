"""What Python's own library had up to 3.7."""

import collections.abc
import math
from types import ModuleType
from typing import Any

from tailrace.runner.dropped.amending import add_lazy_names, add_names


def _collections(module: ModuleType) -> None:
    add_names(module, **{name: getattr(collections.abc, name) for name in collections.abc.__all__})


def _random(random: ModuleType) -> None:
    from_sequence = random.sample

    def sample(population: Any, k: int, **options: Any) -> Any:
        is_set = isinstance(population, collections.abc.Set)
        return from_sequence(tuple(population) if is_set else population, k, **options)

    vars(random)["sample"] = sample


def _urllib(urllib: ModuleType) -> None:
    """Importing TensorFlow imported these, so programs get by with `import urllib`."""
    add_lazy_names(urllib, {name: f"urllib.{name}" for name in ("error", "parse", "request")})


AMENDMENTS = {
    "collections": _collections,
    "fractions": lambda fractions: add_names(fractions, gcd=math.gcd),
    "random": _random,
    "threading": lambda threading: add_names(threading.Thread, isAlive=threading.Thread.is_alive),
    "time": lambda time: add_names(time, clock=time.process_time),
    "urllib": _urllib,
}
