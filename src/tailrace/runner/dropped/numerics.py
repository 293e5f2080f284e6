"""What NumPy and SciPy had."""

import math
import sys
import warnings
from types import ModuleType
from typing import Any

from tailrace.runner.dropped.amending import add_lazy_names, add_names

BUILTIN_ALIASES = {
    "int": int,
    "float": float,
    "complex": complex,
    "object": object,
    "str": str,
    "unicode": str,
}
RENAMED = {
    "Inf": "inf",
    "Infinity": "inf",
    "infty": "inf",
    "PINF": "inf",
    "NaN": "nan",
    "NAN": "nan",
    "float_": "float64",
    "complex_": "complex128",
    "string_": "bytes_",
    "unicode_": "str_",
    "alltrue": "all",
    "sometrue": "any",
    "product": "prod",
    "cumproduct": "cumprod",
    "round_": "round",
    "mat": "asmatrix",
    "row_stack": "vstack",
    "trapz": "trapezoid",
    "bool8": "bool_",
}


def _numpy(numpy: ModuleType) -> None:
    exported = {old: getattr(numpy, new) for old, new in RENAMED.items()}
    exported |= {
        "NINF": -math.inf,
        "math": math,
        "alen": len,
        "asscalar": lambda array: array.item(),
        "asfarray": lambda a, dtype=float: numpy.asarray(a, dtype),
        "in1d": lambda a, *args, **kwargs: numpy.isin(numpy.ravel(a), *args, **kwargs),
    }
    for name in "AxisError", "ComplexWarning", "RankWarning", "VisibleDeprecationWarning":
        exported[name] = getattr(numpy.exceptions, name)
    add_names(numpy, **exported, **BUILTIN_ALIASES, warnings=warnings)
    numpy.__all__.extend(exported.keys() - numpy.__all__)
    # A printed list of results should read [0.5], as it did, and not [np.float32(0.5)].
    numpy.set_printoptions(legacy="1.25")
    from_text, set_options = numpy.fromstring, numpy.set_printoptions

    def fromstring(string: Any, dtype: Any = float, count: int = -1, sep: str = "") -> Any:
        if sep:
            return from_text(string, dtype, count, sep=sep)
        data = string.encode() if isinstance(string, str) else string
        return numpy.frombuffer(data, dtype, count).copy()

    def set_printoptions(*args: Any, **options: Any) -> None:
        if math.isnan(options.get("threshold") or 0):  # The usual way to ask for every element.
            options["threshold"] = sys.maxsize
        set_options(*args, **options)

    vars(numpy).update(fromstring=fromstring, set_printoptions=set_printoptions)


def _scipy(scipy: ModuleType) -> None:
    import numpy

    from tailrace.runner.dropped import scipy_misc

    vars(scipy)["misc"] = sys.modules["scipy.misc"] = scipy_misc
    moved = ("comb", "factorial", "logsumexp")
    add_lazy_names(scipy_misc, {name: f"scipy.special:{name}" for name in moved})
    # SciPy offered all of NumPy's names, but some of its functions gave complex results.
    shared = {*numpy.__all__} - {*scipy.__all__} - {*numpy.emath.__all__}
    homes = {name: f"numpy:{name}" for name in shared if not name.startswith("_")}
    add_lazy_names(
        scipy, homes | {name: f"numpy.lib.scimath:{name}" for name in numpy.emath.__all__}
    )


def _integrate(integrate: ModuleType) -> None:
    add_names(integrate, cumtrapz=integrate.cumulative_trapezoid, trapz=integrate.trapezoid)


AMENDMENTS = {
    "numpy": _numpy,
    "scipy": _scipy,
    "scipy.integrate": _integrate,
    "scipy.ndimage": lambda ndimage: add_lazy_names(ndimage, {"imread": "scipy.misc:imread"}),
}
