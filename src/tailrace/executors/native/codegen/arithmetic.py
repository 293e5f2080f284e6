"""Each elementwise primitive as instructions. The same rules serve scalars and vectors.

The float32 exp, log, sin and their relatives are inline polynomials, within 4 ulp. The rest, and
float64, call the C library lane by lane.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence

import numpy as np

from tailrace.engine import DType, extreme
from tailrace.engine.random import KEY_STEPS, LOW_WORD, MULTIPLIERS, ROUNDS

from .assembler import Variable
from .values import BOOL, F32, I32, I64, U32, U64, Number, Value, type_name

# ln 2 in two parts. The first has few bits, so that its product with an exponent is exact.
LN2_HIGH = 0.693359375
LN2_LOW = math.log(2) - LN2_HIGH
# (exp(r) - 1 - r) / r**2 for |r| <= ln(2) / 2, by Chebyshev interpolation; highest power first.
EXP_TAIL = (0.0013926176, 0.008363173, 0.041666556, 0.16666578, 0.5)
# pi / 2 in three float32 parts, which reduce an angle well enough if it is not beyond the limit.
QUARTER_TURN, LARGEST_REDUCED = (
    (1.570796251296997, 7.549789415861596e-08, 5.390302529957765e-15),
    1e4,
)
# (sin(r) - r) / r**3 and (cos(r) - 1) / r**2 in powers of r**2, for |r| <= pi / 4.
SINE_TAIL = (-0.00019582856, 0.008332725, -0.16666664)
COSINE_TAIL = (2.4542896e-05, -0.0013888279, 0.041666664, -0.5)
ATANH_TAIL = (0.26851502, 0.2823662, 0.4000756, 0.6666664)  # 2 (atanh(s) - s) / s**3, for s <= 1/3.
ROUNDER = 1.5 * 2**23  # Adding this leaves a float32's nearest integer in its low bits.


def apply(function: str, operands: Sequence[Value], dtype: DType) -> Value:
    return cast(operands[0], dtype) if function == "cast" else RULES[function](*operands)


def start_of(combine: str, dtype: DType) -> float:
    """What a reduction gives for no elements."""
    return {"add": 0, "multiply": 1}.get(combine, extreme(dtype, combine == "min"))


def across_lanes(combine: str, value: Value) -> Value:
    """A vector reduced to a scalar, by halves."""
    while value.lanes > 1:
        half = value.lanes // 2
        value = RULES[combine](value.shuffled(range(half)), value.shuffled(range(half, 2 * half)))
    return value.lane(0) if value.lanes else value


def cast(x: Value, dtype: DType) -> Value:
    if dtype == BOOL:
        return x.differs(0)
    if x.dtype.kind != "f":
        to_float = "sitofp" if x.dtype.kind == "i" else "uitofp"
        return x.converted(to_float, dtype) if dtype.kind == "f" else x.resized(dtype)
    if dtype.kind == "f":
        return x.converted("fpext" if dtype.itemsize > x.dtype.itemsize else "fptrunc", dtype)
    wide = dtype if dtype in (I32, U64) else I64 if dtype.itemsize >= 4 else I32
    whole = x.converted("fptoui" if wide == U64 else "fptosi", wide)
    # Out of range, the result may be any number, but it must be one.
    return x.code.emit(f"freeze {whole}", wide, x.lanes).resized(dtype)


def _library(name: str, *operands: Value) -> Value:
    code = operands[0].code
    values = code.alike(*operands)
    name += "f" if values[0].dtype == F32 else ""
    if not values[0].lanes:
        return code.call(name, values, values[0])
    result = values[0]
    for lane in range(result.lanes):
        scalars = [value.lane(lane) for value in values]
        text = f"insertelement {result}, {code.call(name, scalars, scalars[0])}, i32 {lane}"
        result = code.emit(text, result.dtype, result.lanes)
    return result


def _inline_float32(name: str, rule: Callable[[Value], Value]) -> Callable[[Value], Value]:
    return lambda x: rule(x) if x.dtype == F32 else _library(name, x)


def _larger(a: Value, b: Number) -> Value:
    """Gives `a` if either is NaN."""
    return a.code.select(a < b, b, a)


def _smaller(a: Value, b: Number) -> Value:
    return a.code.select(a > b, b, a)


def _one_zero(x: Value) -> Value:
    return x + 0.0 if x.dtype.kind == "f" else x


def _keeping_nan(rule: Callable[[Value, Value], Value]) -> Callable[[Value, Value], Value]:
    return lambda a, b: (
        a.code.select(b.differs(b), b, rule(a, b)) if a.dtype.kind == "f" else rule(a, b)
    )


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    result = x.code.fma(x, coefficients[0], coefficients[1])
    for coefficient in coefficients[2:]:
        result = x.code.fma(result, x, coefficient)
    return result


def _split_exponent(x: Value) -> tuple[Value, Value]:
    """n + ROUNDER and r, where x = n * ln(2) + r and |r| <= ln(2) / 2."""
    code = x.code
    rounded = code.fma(x, 1 / math.log(2), ROUNDER)
    n = rounded - ROUNDER
    return rounded, code.fma(n, -LN2_LOW, code.fma(n, -LN2_HIGH, x))


def _power_of_two(n: Value) -> Value:
    """For an int32 whose low bits are an exponent that float32 has."""
    return ((n + 127) << 23).viewed(F32)


def _exp(x: Value) -> Value:
    code = x.code
    rounded, r = _split_exponent(_smaller(_larger(x, -104.0), 89.0))
    mantissa = _polynomial(r, (*EXP_TAIL, 1, 1))
    if x.lanes == 16 and code.target.is_x86:
        options = [code.constant(-1, np.dtype("i2")), code.constant(4, I32)]
        operands = [mantissa, rounded - ROUNDER, mantissa, *options]
        return code.call("llvm.x86.avx512.mask.scalef.ps.512", operands, x)
    # Two steps reach both ends of the range.
    n = rounded.viewed(I32) - int(np.float32(ROUNDER).view(I32))
    return mantissa * _power_of_two(n >> 1) * _power_of_two(n - (n >> 1))


def _expm1_within_range(x: Value) -> Value:
    rounded, r = _split_exponent(x)
    scale = _power_of_two(rounded.viewed(I32))
    return x.code.fma(scale, x.code.fma(r * r, _polynomial(r, EXP_TAIL), r), scale - 1.0)


def _signed_as(x: Value, result: Value) -> Value:
    """For a function that keeps the sign of `x`, whose arithmetic loses that of a zero."""
    return x.code.intrinsic("copysign", result, x)


def _expm1(x: Value) -> Value:
    return _signed_as(x, x.code.select(x > 80.0, _exp(x), _expm1_within_range(_larger(x, -80.0))))


def _tanh(x: Value) -> Value:
    grown = _expm1_within_range(_smaller(_larger(x + x, -20.0), 20.0))
    return _signed_as(x, grown / (grown + 2.0))


def _log(x: Value) -> Value:
    code = x.code
    # x = 2**n * m with m near 1, and log(m) = 2 atanh(s) for s = (m - 1) / (m + 1).
    n = (x.viewed(I32) - int(np.float32(math.sqrt(0.5)).view(I32))) >> 23
    f = (x.viewed(I32) - (n << 23)).viewed(F32) - 1.0
    s = f / (f + 2.0)
    tail = s * s * _polynomial(s * s, (2 / 9, 2 / 7, 2 / 5, 2 / 3))
    exponent = cast(n, F32)
    result = code.fma(exponent, LN2_HIGH, code.fma(exponent, LN2_LOW, code.fma(s, tail - f, f)))
    edge = code.select(x.equals(0), -math.inf, code.select(x > 0, x, math.nan))
    return code.select((x > 0) & (x < math.inf), result, edge)


def _log1p(x: Value) -> Value:
    rounded = x + 1.0
    lost = (x - (rounded - 1.0)) / rounded
    return _signed_as(x, _log(rounded) + x.code.select(lost.equals(lost), lost, 0))


def _softplus(x: Value) -> Value:
    small = RULES["exp"](-_abs(x))
    if x.dtype != F32:
        return _larger(x, 0) + _library("log1p", small)
    # log(1 + t) = 2 atanh(t / (2 + t)), and a t of at most 1 needs no exponent taken out.
    doubled = small / x.code.fma(small, 0.5, 1.0)
    square = doubled * doubled * 0.25
    return _larger(x, 0) + x.code.fma(
        doubled * square * 0.5, _polynomial(square, ATANH_TAIL), doubled
    )


def _wave(name: str, x: Value) -> Value:
    """The cosine is the sine a quarter of a turn on."""
    code = x.code
    rounded, r = code.fma(x, 2 / math.pi, ROUNDER), x
    for part in QUARTER_TURN:
        r = code.intrinsic("fma", rounded - ROUNDER, -part, r)
    quarters, square = rounded.viewed(I32) + int(name == "cos"), r * r
    sine, cosine = (_polynomial(square, (*tail, 1)) for tail in (SINE_TAIL, COSINE_TAIL))
    value = code.select((quarters & 1).differs(0), cosine, r * sine)
    result = Variable(code.select((quarters & 2).differs(0), -value, value))
    with code.when((is_large := _abs(x) > LARGEST_REDUCED).any()):
        result.set(code.select(is_large, _library(name, x), result.get()))
    return result.get()


def _abs(x: Value) -> Value:
    return x.code.intrinsic("fabs", x) if x.dtype.kind == "f" else x.code.select(x < 0, -x, x)


def _sign(x: Value) -> Value:
    return x.code.select(x > 0, 1, x.code.select(x < 0, -1, _abs(x)))


def _floor_divide_and_remainder(a: Value, b: Value) -> tuple[Value, Value]:
    code = a.code
    a, b = code.alike(a, b)
    if a.dtype.kind == "f":
        remainder = _library("fmod", a, b)
        quotient = code.select(b.equals(0), a / b, code.intrinsic("rint", (a - remainder) / b))
        quotient = _signed_as(a / b, quotient)
        remainder = code.select(remainder.equals(0), _signed_as(b, remainder), remainder)
    else:
        # The hardware traps on a zero divisor, and on the lowest integer over -1.
        is_minus_one = b.equals(-1) & (b < 0)
        divisor = code.select(b.equals(0) | is_minus_one, 1, b)
        quotient = code.select(b.equals(0), 0, code.select(is_minus_one, -a, a // divisor))
        remainder = a % divisor
    rounded_up = (remainder < 0) & (b > 0) | (remainder > 0) & (b < 0)
    return code.select(rounded_up, quotient - 1, quotient), code.select(
        rounded_up, remainder + b, remainder
    )


def _philox_blocks(stream: Sequence[Value], number: Value) -> list[Value]:
    """The four words of the blocks with these numbers."""
    seed, second_seed, offset, stride = stream
    seed, second_seed = seed.viewed(U64), second_seed.viewed(U64)
    counter = (offset + number * stride).viewed(U64)
    a, b, c, d = counter, counter >> 32, second_seed, second_seed >> 32
    for round in range(ROUNDS):  # Only the low 32 bits of each word count.
        first, second = (a & LOW_WORD) * MULTIPLIERS[0], (c & LOW_WORD) * MULTIPLIERS[1]
        a, b = (second >> 32) ^ b ^ (seed + round * KEY_STEPS[0]), second
        c, d = (first >> 32) ^ d ^ ((seed >> 32) + round * KEY_STEPS[1]), first
    return [a, b, c, d]


def _philox(*operands: Value) -> Value:
    """Each lane works out the whole block that its word is in, so any layout will do."""
    *stream, index = operands
    code, (a, b, c, d) = index.code, _philox_blocks(stream, index >> 2)
    is_odd, is_late = (index & 1).differs(0), (index & 2).differs(0)
    return code.select(is_late, code.select(is_odd, d, c), code.select(is_odd, b, a)).resized(U32)


def philox_run(stream: Sequence[Value], first: Value, count: int) -> Value:
    """Words that follow each other share their blocks, of which one register holds enough."""
    code, blocks = first.code, count // 2
    numbers = (first >> 2) + code.vector(range(blocks), I64)
    a, b, c, d = _philox_blocks(stream, numbers)
    low, high = (x & LOW_WORD | y << 32 for x, y in ((a, b), (c, d)))
    pairs = low.shuffled([i // 2 + i % 2 * blocks for i in range(count)], high)
    words = code.emit(f"bitcast {pairs} to {type_name(U32, 2 * count)}", U32, 2 * count)
    runs = [words.shuffled(range(start, start + count)) for start in range(4)]
    is_odd, is_late = (first & 1).differs(0), (first & 2).differs(0)
    return code.select(
        is_late, code.select(is_odd, runs[3], runs[2]), code.select(is_odd, runs[1], runs[0])
    )


RULES: dict[str, Callable[..., Value]] = {
    "negative": operator.neg,
    "abs": _abs,
    "sign": _sign,
    "floor": lambda x: x.code.intrinsic("floor", x),
    "rint": lambda x: x.code.intrinsic("rint", x),
    "sqrt": lambda x: x.code.intrinsic("sqrt", x),
    "exp": _inline_float32("exp", _exp),
    "expm1": _inline_float32("expm1", _expm1),
    "log": _inline_float32("log", _log),
    "log1p": _inline_float32("log1p", _log1p),
    "tanh": _inline_float32("tanh", _tanh),
    "sigmoid": lambda x: 1 / (RULES["exp"](-x) + 1.0),
    "softplus": _softplus,
    "sin": _inline_float32("sin", functools.partial(_wave, "sin")),
    "cos": _inline_float32("cos", functools.partial(_wave, "cos")),
    "arctan2": lambda y, x: _library("atan2", y, x),
    "power": lambda x, y: _library("pow", x, y),
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": lambda a, b: _floor_divide_and_remainder(a, b)[0],
    "remainder": lambda a, b: _floor_divide_and_remainder(a, b)[1],
    "maximum": _keeping_nan(_larger),
    "minimum": _keeping_nan(_smaller),
    "equal": Value.equals,
    "less": operator.lt,
    "less_equal": operator.le,
    "select": lambda condition, a, b: condition.code.select(condition, a, b),
    "philox": _philox,
    # The reductions. Their first operand is the result so far, so NaN is passed over.
    "max": lambda so_far, x: _larger(so_far, _one_zero(x)),
    "min": lambda so_far, x: _smaller(so_far, _one_zero(x)),
}
