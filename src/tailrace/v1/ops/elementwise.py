"""Arithmetic, comparisons and logic, element by element."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from tailrace import engine
from tailrace.engine import EQUAL, SELECT, Node

from ..framework import Tensor, apply, convert_to_tensor, define, overloads
from ..framework.building import operands
from ..framework.indexed_slices import stored_as, stored_values

__all__ = [
    "abs",
    "accumulate_n",
    "acos",
    "acosh",
    "add",
    "add_n",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "ceil",
    "clip_by_value",
    "cos",
    "cosh",
    "div",
    "div_no_nan",
    "divide",
    "divide_no_nan",
    "equal",
    "exp",
    "expm1",
    "floor",
    "floor_div",
    "floordiv",
    "floormod",
    "greater",
    "greater_equal",
    "is_finite",
    "is_inf",
    "is_nan",
    "less",
    "less_equal",
    "log",
    "log1p",
    "log_sigmoid",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "mod",
    "multiply",
    "negative",
    "not_equal",
    "pow",
    "realdiv",
    "reciprocal",
    "rint",
    "round",
    "rsqrt",
    "scalar_mul",
    "sigmoid",
    "sign",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "squared_difference",
    "subtract",
    "tan",
    "tanh",
    "truediv",
    "truncatediv",
    "truncatemod",
    "xdivy",
    "xlogy",
]


class Unary(Protocol):
    def __call__(self, x: Any, name: str | None = None) -> Tensor: ...


class Binary(Protocol):
    def __call__(self, x: Any, y: Any, name: str | None = None) -> Tensor: ...


def unary(op_type: str, compose: Callable[[Node], Node], **traits: Any) -> Unary:
    """Define an op type of one input, and give the function that builds it."""
    define(op_type, "x", **traits)(compose)

    def function(x: Any, name: str | None = None) -> Tensor:
        return apply(op_type, name, x)

    function.__name__ = function.__qualname__ = op_type.lower()
    return function


def binary(
    op_type: str, compose: Callable[..., Node], default_name: str | None = None, **traits: Any
) -> Binary:
    """As `unary`. The first argument sets the dtype, so `tf.add(1, floats)` is an error."""
    define(op_type, "x y", **traits)(compose)

    def function(x: Any, y: Any, name: str | None = None) -> Tensor:
        return apply(op_type, name or default_name, x, y)

    function.__name__ = function.__qualname__ = op_type.lower()
    return function


def _rounding(compose: Callable[[Node], Node]) -> Callable[[Node], Node]:
    return lambda x: x if x.dtype.kind in "iu" else compose(x)


def _logical(compose: Callable[..., Node]) -> Callable[..., Node]:
    def checked(*inputs: Node) -> Node:
        if inputs[0].dtype != bool:
            raise TypeError(f"needs booleans, but got {inputs[0].dtype}")
        return compose(*inputs)

    return checked


def _divisor(y: Node) -> Node:
    """Dividing integers by zero is an error; floats give infinity."""
    return y if y.dtype.kind == "f" else engine.check(y, ~EQUAL(y, 0), "integer division by zero")


def _floored_quotient(x: Node, y: Node) -> Node:
    """Floats are divided first, so 1 // 0.1 is 10, where Python has 9."""
    return engine.FLOOR(x / y) if x.dtype.kind == "f" else x // _divisor(y)


def truncated_quotient(x: Node, y: Node) -> Node:
    """x / y rounded towards zero."""
    floored = x // y
    return SELECT((floored < 0) & ~EQUAL(x % y, 0), floored + 1, floored)


def quotient_or_zero(x: Node, y: Node) -> Node:
    is_zero = EQUAL(y, 0)
    return SELECT(is_zero, 0, x / SELECT(is_zero, 1, y))


def _sum(x: Node, y: Node) -> Node:
    """Strings are joined."""
    if not x.dtype.hasobject:
        return x + y
    return engine.host(_joined, EQUAL(x, y).type._replace(dtype=x.dtype), x, y)


def _joined(x: engine.Array, y: engine.Array) -> engine.Array:
    return np.asarray(x + y, object)


def _power(x: Node, y: Node) -> Node:
    if y.dtype.kind == "i":
        y = engine.check(y, y >= 0, "cannot raise an integer to the negative power {}", y)
    return engine.POWER(x, y)


def _cosine_of_arcsine(x: Node) -> Node:
    """With one root of the product, the slope at either end would be NaN."""
    return engine.SQRT(1 - x) * engine.SQRT(1 + x)


def _arcsinh(x: Node) -> Node:
    """Odd by construction, so that no large negative number cancels."""
    size = SELECT(x < 0, -x, x)
    result = _or_log_of_double(
        size, lambda x: engine.LOG1P(x + x * (x / (1 + engine.SQRT(1 + x * x))))
    )
    return SELECT(x < 0, -result, result)


def _arccosh(x: Node) -> Node:
    return _or_log_of_double(x, lambda x: engine.LOG(x + engine.SQRT(x - 1) * engine.SQRT(x + 1)))


def _or_log_of_double(x: Node, formula: Callable[[Node], Node]) -> Node:
    """Where the formula for an inverse sinh or cosh could overflow, it is log(2x) to the bit."""
    is_huge = x > float(np.finfo(engine.common_dtype([x], "f")).max) ** 0.5 / 2
    far = engine.LOG(SELECT(is_huge, x, 1)) + float(np.log(2))
    return SELECT(is_huge, far, formula(SELECT(is_huge, 2, x)))


def _truncated_remainder(x: Node, y: Node) -> Node:
    """With the sign of x. A quotient of floats would be rounded, and spoil what is left over."""
    if x.dtype.kind != "f":
        return x - truncated_quotient(x, _divisor(y)) * y
    sign = SELECT(x < 0, -1, engine.constant(1, x.dtype))
    return sign * (sign * x % engine.ABS(y))


def _x_times(function: Callable[[Node, Node], Node]) -> Callable[[Node, Node], Node]:
    """Zero wherever x is, whatever y is."""
    return lambda x, y: SELECT(EQUAL(x, 0), 0, function(x, SELECT(EQUAL(x, 0), 1, y)))


negative = unary("Neg", engine.NEGATIVE)
abs = unary("Abs", engine.ABS)
sign = unary("Sign", lambda x: SELECT(EQUAL(x, x), engine.SIGN(x), 0))
square = unary("Square", lambda x: x * x)
sqrt = unary("Sqrt", engine.SQRT)
rsqrt = unary("Rsqrt", lambda x: 1 / engine.SQRT(x))
reciprocal = unary("Reciprocal", lambda x: 1 / x)
exp = unary("Exp", engine.EXP)
expm1 = unary("Expm1", engine.EXPM1)
log = unary("Log", engine.LOG)
log1p = unary("Log1p", engine.LOG1P)
sigmoid = unary("Sigmoid", engine.SIGMOID)
log_sigmoid = unary("LogSigmoid", lambda x: -engine.SOFTPLUS(-x))
sin = unary("Sin", engine.SIN)
cos = unary("Cos", engine.COS)
tan = unary("Tan", lambda x: engine.SIN(x) / engine.COS(x))
asin = unary("Asin", lambda x: engine.ARCTAN2(x, _cosine_of_arcsine(x)))
acos = unary("Acos", lambda x: engine.ARCTAN2(_cosine_of_arcsine(x), x))
atan = unary("Atan", lambda x: engine.ARCTAN2(x, 1))
sinh = unary("Sinh", lambda x: (engine.EXPM1(x) - engine.EXPM1(-x)) * 0.5)
cosh = unary("Cosh", lambda x: (engine.EXP(x) + engine.EXP(-x)) * 0.5)
tanh = unary("Tanh", engine.TANH)
asinh = unary("Asinh", _arcsinh)
acosh = unary("Acosh", _arccosh)
atanh = unary("Atanh", lambda x: (engine.LOG1P(x) - engine.LOG1P(-x)) * 0.5)
floor = unary("Floor", engine.FLOOR, differentiable=False)
ceil = unary("Ceil", lambda x: -engine.FLOOR(-x), differentiable=False)
rint = unary("Rint", engine.RINT, differentiable=False)
round = unary("Round", _rounding(engine.RINT), differentiable=False)
is_nan = unary("IsNan", engine.is_nan)
is_inf = unary("IsInf", lambda x: EQUAL(engine.ABS(x), np.inf))
is_finite = unary("IsFinite", engine.is_finite)
logical_not = unary("LogicalNot", _logical(lambda x: ~x))

add = binary("Add", _sum)
subtract = binary("Sub", engine.SUBTRACT)
multiply = binary("Mul", engine.MULTIPLY)
realdiv = binary("RealDiv", engine.DIVIDE)
floor_div = binary("FloorDiv", _floored_quotient, differentiable=False)
mod = floormod = binary("FloorMod", lambda x, y: x % _divisor(y))
truncatediv = binary(
    "TruncateDiv", lambda x, y: truncated_quotient(x, _divisor(y)), differentiable=False
)
truncatemod = binary("TruncateMod", _truncated_remainder)
div_no_nan = divide_no_nan = binary("DivNoNan", quotient_or_zero, "div_no_nan")
pow = binary("Pow", _power)
squared_difference = binary("SquaredDifference", lambda x, y: (x - y) * (x - y))
maximum = binary("Maximum", engine.MAXIMUM)
minimum = binary("Minimum", engine.MINIMUM)
xlogy = binary("Xlogy", _x_times(lambda x, y: x * engine.LOG(y)))
xdivy = binary("Xdivy", _x_times(engine.DIVIDE))
equal = binary("Equal", EQUAL)
not_equal = binary("NotEqual", lambda x, y: ~EQUAL(x, y))
less = binary("Less", engine.LESS)
less_equal = binary("LessEqual", engine.LESS_EQUAL)
greater = binary("Greater", lambda x, y: x > y)
greater_equal = binary("GreaterEqual", lambda x, y: x >= y)
logical_and = binary("LogicalAnd", _logical(lambda x, y: x & y))
logical_or = binary("LogicalOr", _logical(lambda x, y: x | y))
logical_xor = binary("LogicalXor", _logical(lambda x, y: ~EQUAL(x, y)))

_add_operator = binary("AddV2", _sum)
define("Atan2", "y x")(engine.ARCTAN2)


def atan2(y: Any, x: Any, name: str | None = None) -> Tensor:
    return apply("Atan2", name, y, x)


@define("TrueDiv", "x y")
def _true_quotient(x: Node, y: Node) -> Node:
    if x.dtype.kind in "iu":
        dtype = np.float32 if x.dtype.itemsize <= 2 else np.float64
        return engine.cast(x, dtype) / engine.cast(y, dtype)
    return x / y


def _dividing(default_name: str, float_type: str, integer_type: str) -> Binary:
    def function(x: Any, y: Any, name: str | None = None) -> Tensor:
        with operands(name or default_name, x, y) as (scope, x, y):
            return apply(float_type if x.dtype.is_floating else integer_type, scope, x, y)

    function.__name__ = function.__qualname__ = default_name
    return function


truediv = _dividing("truediv", "RealDiv", "TrueDiv")
div = _dividing("div", "RealDiv", "FloorDiv")
floordiv = _dividing("floordiv", "FloorDiv", "FloorDiv")


def _operator(function: Binary, default_name: str) -> Binary:
    """With an operator, the side that is not a tensor takes the other's dtype."""

    def overload(x: Any, y: Any, name: str | None = None) -> Tensor:
        with operands(name or default_name, x, y) as (scope, x, y):
            return function(x, y, scope)

    return overload


divide = _operator(truediv, "truediv")


def scalar_mul(scalar: Any, x: Any, name: str | None = None) -> Any:
    with operands(name or "Mul", scalar, stored_values(x)) as (scope, scalar, values):
        scalar.shape.assert_has_rank(0)
        return stored_as(x, multiply(scalar, values, scope))


@define("AddN", "*inputs")
def _add_n(first: Node, *others: Node) -> Node:
    for other in others:
        shape = engine.unify_shapes(first.type.shape, other.type.shape)
        first = engine.expect_shape(first + other, shape)
    return first


def add_n(inputs: Any, name: str | None = None) -> Tensor:
    if not (inputs := list(inputs)):
        raise ValueError("tf.add_n needs at least one tensor")
    return apply("AddN", name, inputs)


def accumulate_n(
    inputs: Any, shape: Any = None, tensor_dtype: Any = None, name: str | None = None
) -> Tensor:
    total = add_n([convert_to_tensor(x, tensor_dtype) for x in inputs], name)
    total.set_shape(shape)
    return total


@define("ClipByValue", "t clip_value_min clip_value_max")
def _clip_by_value(t: Node, low: Node, high: Node) -> Node:
    return engine.expect_shape(engine.clip(t, low, high), t.type.shape)


def clip_by_value(
    t: Any, clip_value_min: Any, clip_value_max: Any, name: str | None = None
) -> Tensor:
    given = stored_values(t), clip_value_min, clip_value_max
    clipped: Tensor = stored_as(t, apply("ClipByValue", name or "clip_by_value", *given))
    return clipped


overloads.update(
    {
        "neg": negative,
        "abs": abs,
        "invert": logical_not,
        "add": _operator(_add_operator, "add"),
        "sub": _operator(subtract, "sub"),
        "mul": _operator(multiply, "mul"),
        "div": _operator(div, "div"),
        "truediv": divide,
        "floordiv": _operator(floordiv, "floordiv"),
        "mod": _operator(mod, "mod"),
        "pow": _operator(pow, "pow"),
        "and": _operator(logical_and, "and"),
        "or": _operator(logical_or, "or"),
        "xor": _operator(logical_xor, "xor"),
        "lt": less,
        "le": less_equal,
        "gt": greater,
        "ge": greater_equal,
    }
)
