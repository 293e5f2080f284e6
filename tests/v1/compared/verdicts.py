"""Whether tailrace's outcome of a script is TensorFlow's, and if not, whether that is on purpose.

Each verdict that starts with "documented" is an entry of docs/differences.md.
"""

import re
from typing import Any, NamedTuple

import numpy as np

TOLERANCES = {2: 2e-2, 4: 2e-5, 8: 1e-9}  # By a float's size: some twenty roundings, or more.
# Its complaints about calls that have one clear meaning.
NEEDLESS_REFUSALS = re.compile(
    "No OpKernel|Could not satisfy explicit device|list of allowed values|No gradient defined"
    "|does not match (expected )?type|that don't all match|NoneType|Number of mask dimensions"
    "|WhereOp|params is empty|_grad/|Requires delta != 0|unknown (rank|shape)|statically known"
    "|Must have updates.shape|node argsort/range"
    "|partially known TensorShape|for empty output|TensorArray has size zero"
)
INVALID_INPUTS = "is not in|negative power|cannot fit a window"
LESS_KNOWN = "documented: less of a shape is known"
# TensorFlow builds these from other arithmetic than tailrace does.
FORMULAS = "cross_entropy|batch_norm|lrn|clip_by_norm|rsqrt"


class Pair(NamedTuple):
    """One thing that both have computed, or failed to, and all that went into it."""

    kind: str
    expression: str
    arrays: list
    ours: Any
    theirs: Any

    @property
    def floats(self):
        return [x for x in self.arrays if isinstance(x, np.ndarray) and x.dtype.kind == "f"]

    @property
    def largest(self):
        return max([0, *(float(np.abs(x[np.isfinite(x)]).max(initial=0)) for x in self.floats)])

    @property
    def is_comparable(self):
        sides = self.ours, self.theirs
        if not all(isinstance(x, np.ndarray) for x in sides):
            return False
        return len({(x.dtype, x.shape) for x in sides}) == 1

    @property
    def wrong(self):
        """Floats may differ by a share of themselves, and of the operands up to 10."""
        if self.ours.dtype.kind != "f":
            return self.ours != self.theirs
        share = max(TOLERANCES[x.itemsize] for x in [self.ours, *self.floats])
        least = share * min(self.largest, 10) + 1e-37
        return ~np.isclose(self.ours.astype("f8"), self.theirs.astype("f8"), share, least, True)

    def uses(self, pattern):
        return bool(re.search(pattern, self.expression))

    def __str__(self):
        sides = self.ours, self.theirs
        if self.is_comparable and self.wrong.any():
            sides = [str(x.flat[np.argmax(self.wrong)]) for x in sides]
        shown = [_type(x) if isinstance(x, np.ndarray) else str(x)[:200] for x in sides]
        return f"{self.kind} of {self.expression}: {shown[0]}, but 1.15 has {shown[1]}"


def _type(array):
    return f"{array.dtype}{list(array.shape)}"


def _knows(ours, theirs):
    if ours is None or theirs is None:
        return theirs is None
    return len(ours) == len(theirs) and all(
        b in (a, None) for a, b in zip(ours, theirs, strict=True)
    )


def _shape_verdict(pair, is_vague, actual):
    (dtype, ours), (their_dtype, theirs) = pair.ours, pair.theirs
    if dtype != their_dtype or (isinstance(actual, np.ndarray) and not _knows(actual.shape, ours)):
        return "differs"
    if _knows(ours, theirs):
        return "agrees: shape"
    return LESS_KNOWN if is_vague else "differs"


def _verdict(pair):
    kind, _, _, ours, theirs = pair
    if isinstance(theirs, dict):
        if isinstance(ours, dict):
            return "agrees: both refuse"
        is_needless = NEEDLESS_REFUSALS.search(theirs["message"])
        return "only 1.15 cannot run it" if is_needless else "differs"
    if theirs is None and (ours is None or (pair.uses("while_loop") and not np.any(ours))):
        return "agrees: no gradient" if ours is None else "documented: zeros for None in a loop"
    if (
        pair.uses("repeat|flatten")
        and np.size(ours) == np.size(theirs) == 0
        and ours.shape != theirs.shape
    ):
        return "documented: the shape of an empty repeat or flatten"
    if pair.uses("cond") and isinstance(ours, dict) and "needs the shape [?" in ours["message"]:
        return "documented: a branch whose rank changes"
    is_invalid = isinstance(ours, dict) and re.search(INVALID_INPUTS, ours["message"])
    if is_invalid and (pair.uses("batch_gather") or not np.size(theirs)):
        return "documented: an error that 1.15 passes over"
    if not pair.is_comparable:
        return "differs"
    if not (wrong := pair.wrong).any():
        return f"agrees: {kind}"
    is_tame = all((np.abs(x) < (256 if x.itemsize == 2 else 1e10)).all() for x in pair.floats)
    if kind != "value" and not is_tame:
        return "not compared: a gradient at infinity or NaN"
    if not is_tame and pair.uses(FORMULAS) and not np.isfinite(theirs[wrong]).any():
        return "documented: a formula at infinity"
    if pair.uses("max_pool") and np.isneginf(ours[wrong]).all():
        return "documented: a formula at infinity"
    if pair.uses("Ftrl") and np.isnan(ours[wrong]).all() and not theirs[wrong].any():
        return "documented: FTRL keeps a NaN"
    if pair.uses("sort|top_k|reduce_m(ax|in)|m(ax|in)imum[(]") and any(
        np.isnan(x).any() for x in pair.floats
    ):
        return "documented: the place of NaN in an order"
    has_zero = any((x == 0).any() or not x.size for x in pair.floats)
    if kind != "value" and has_zero:
        is_lost = pair.uses(r"cumprod|pow|\*\*") and np.isnan(theirs[wrong]).all()
        is_lost |= pair.uses("depthwise") and not pair.floats[-1].size
        if is_lost or pair.uses("weighted_cross_entropy"):
            return "documented: the true gradient at a zero, or for no rows"
    return "differs"


def verdicts(script, run, wanted, ours, theirs):
    """Line by line until the two have parted, and then for the script as a whole."""
    arrays, have_parted = {name: array for name, (*_, array) in script["leaves"].items()}, False
    vague, of_constants = (
        set(),
        {x for x, leaf in script["leaves"].items() if leaf[0] == "constant"},
    )
    for name, expression, used in script["lines"]:
        arrays[name] = theirs[f"value {name}"]
        of_constants.update([name] * of_constants.issuperset(used))
        given = [arrays[x] for x in (*used, name)]
        text = f"{expression} on {' '.join(map(_type, given[:-1]))}"
        # Where rounding has changed our operands, a line is judged on TensorFlow's.
        drifted = [
            x for x in used if x[0] == "y" and ours[f"value {x}"].tobytes() != arrays[x].tobytes()
        ]
        keys = [f"value {name}", f"shape {name}", *(f"gradient {name} {x}" for x in used)]
        for key in (key for key in keys if key in ours and key in theirs):
            pair = Pair(key.split()[0], text, given, ours[key], theirs[key])
            if pair.kind == "shape":
                shapes = [run.names[x].shape for x in used]
                is_vague = vague.intersection(used) or any(x.rank is None for x in shapes)
                is_open = pair.uses("conv") and not all(x.is_fully_defined() for x in shapes)
                is_open |= pair.uses("shape|bincount|sequence_mask") and name in of_constants
                verdict = _shape_verdict(pair, is_vague or is_open, arrays[name])
                vague.update([name] * (verdict == LESS_KNOWN))
                yield verdict, pair
                continue
            verdict = _verdict(pair)
            have_parted |= verdict not in (f"agrees: {pair.kind}", "agrees: no gradient")
            if verdict == "differs" and drifted:
                again = run.fetched({key: wanted[key]}, {run.names[x]: arrays[x] for x in drifted})
                verdict = _verdict(pair := pair._replace(ours=again[key]))
            yield verdict, pair
            if pair.kind == "value" and verdict != "agrees: value":
                return
    text = "; ".join([*(line[1] for line in script["lines"]), script["optimizer"] or ""])
    given = [*arrays.values(), *(x for key, x in theirs.items() if key.startswith("gradient"))]
    for key in () if have_parted else theirs:
        if key == "training" or (key.startswith(f"gradient {name} ") and key not in keys):
            pair = Pair("whole " + key.split()[0], text, given, ours.get(key), theirs[key])
            yield _verdict(pair), pair
