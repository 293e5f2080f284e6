"""Gives NumPy, SciPy and Matplotlib back what they had in TensorFlow 1's day."""

import math
import sys
from types import ModuleType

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
}


def restore_numpy(numpy: ModuleType) -> None:
    exported = {old: getattr(numpy, new) for old, new in RENAMED.items()}
    exported |= {"NINF": -math.inf, "math": math, "asscalar": lambda array: array.item()}
    for name, value in (exported | BUILTIN_ALIASES).items():
        vars(numpy).setdefault(name, value)
    numpy.__all__.extend(exported.keys() - numpy.__all__)
    # A printed list of results should read [0.5], as it did, and not [np.float32(0.5)].
    numpy.set_printoptions(legacy="1.25")


def restore_scipy(scipy: ModuleType) -> None:
    from tailrace.runner import scipy_misc

    vars(scipy)["misc"] = sys.modules["scipy.misc"] = scipy_misc


def restore_matplotlib(matplotlib: ModuleType) -> None:
    """A LaTeX preamble could be a list of lines."""
    validators = matplotlib.RcParams.validate
    as_string = validators["pgf.preamble"]
    for key in ("pgf.preamble", "text.latex.preamble"):
        validators[key] = lambda x: as_string("\n".join(x) if isinstance(x, list | tuple) else x)
