"""Rewrites that make a finished graph cheaper. They run after differentiation."""

from __future__ import annotations

from collections.abc import Sequence

from . import arrangement as arrange
from . import control, matrices, slices
from . import elementwise as each
from .node import EXTENT, Node
from .rewriting import Rewriter, is_number, same_shape
from .sizes import as_node, dim_of, lengths
from .types import UNKNOWN, is_determined


def simplifier() -> Rewriter:
    rules = [
        drop_markers,
        name_sizes,
        merge_views,
        slice_through,
        broadcast_last,
        drop_identities,
        move_signs,
        expand_small_powers,
        outer_product,
    ]
    return Rewriter(rules, merge=True)


def drop_markers(node: Node) -> Node | None:
    return node.inputs[0] if node.primitive in (control.WATCH, control.STOP_GRADIENT) else None


def name_sizes(node: Node) -> Node | None:
    """Shape arithmetic with a symbolic answer needs none of its operands."""
    is_size = node.known is not None and node.value is None and node.type.shape == ()
    if is_size and node.primitive not in (EXTENT, each.CAST) and dim_of(node) != UNKNOWN:
        return each.cast(as_node(node), node.dtype)
    return None


def merge_views(node: Node) -> Node | None:
    match node:
        case Node(arrange.TRANSPOSE, [x]) if node.attrs["order"] == tuple(range(node.rank)):
            return x
        case Node(arrange.TRANSPOSE, [Node(arrange.TRANSPOSE, [x]) as inner]):
            return arrange.transpose(x, [inner.attrs["order"][i] for i in node.attrs["order"]])
        case Node(arrange.RESHAPE, [Node(arrange.RESHAPE, [x, *_]), *dims]):
            return arrange.reshape(x, dims)
        case Node(arrange.BROADCAST, [Node(arrange.BROADCAST, [x, *_]), *dims]):
            return arrange.broadcast(x, dims)
        case Node(arrange.RESHAPE | arrange.TRANSPOSE, [Node(arrange.BROADCAST, [x, *_]), *_]):
            if x.type.shape == () and is_determined(node.type.shape):
                return arrange.broadcast(x, lengths(node))
    return None


def slice_through(node: Node) -> Node | None:
    """A slice that lies within one piece of what was put together needs only that piece."""
    if node.primitive is not slices.SLICE or not is_determined(node.type.shape):
        return None
    whole, axis, window = node.inputs[0], node.attrs["axis"], slices.static_window(node)
    # A loop, since what was joined a piece at a time is nested as deeply as it is long.
    while window and whole.attrs.get("axis") == axis and is_determined(whole.type.shape):
        if whole.primitive is slices.SPREAD and (filled := slices.static_window(whole)):
            if window.stop <= filled.start or filled.stop <= window.start:
                return arrange.full_like(node, 0)
            found = _within(whole.inputs[:1], axis, window.start - filled.start, len(window))
        elif whole.primitive is slices.CONCAT:
            found = _within(whole.inputs, axis, window.start, len(window))
        else:
            break
        if found is None:
            break
        whole, window = found
    if not window or whole is node.inputs[0]:
        return None
    return slices.take(whole, axis, window.start, len(window))


def _within(pieces: Sequence[Node], axis: int, start: int, count: int) -> tuple[Node, range] | None:
    """The one of several pieces in a row that holds all these positions, and where it does."""
    for piece in pieces:
        size = piece.type.shape and piece.shape[axis]
        if not isinstance(size, int) or start < 0:
            break
        if start + count <= size:
            return piece, range(start, start + count)
        start -= size
    return None


def broadcast_last(node: Node) -> Node | None:
    """Compute on the operands as they were before being repeated."""
    if not node.primitive.elementwise or not is_determined(node.type.shape):
        return None
    inputs = [
        x.inputs[0] if x.primitive is arrange.BROADCAST and is_determined(x.type.shape) else x
        for x in node.inputs
    ]
    if tuple(inputs) == node.inputs:
        return None
    return arrange.broadcast(node.primitive(*inputs, **node.attrs), lengths(node))


def drop_identities(node: Node) -> Node | None:
    match node:
        case Node(each.MULTIPLY | each.DIVIDE, [x, one]) if is_number(one, 1):
            return x if one.type.shape == () or same_shape(x, node) else None
        case Node(each.MULTIPLY, [one, x]) if is_number(one, 1):
            return x if one.type.shape == () or same_shape(x, node) else None
        case Node(each.ADD, [x, zero]) if is_number(zero, 0):
            return x if zero.type.shape == () or same_shape(x, node) else None
        case Node(each.ADD, [zero, x]) if is_number(zero, 0):
            return x if zero.type.shape == () or same_shape(x, node) else None
    return None


def move_signs(node: Node) -> Node | None:
    """Let a subtraction, or another sign, absorb a sign."""
    match node:
        case Node(each.NEGATIVE, [Node(each.NEGATIVE, [x])]):
            return x
        case Node(each.ADD, [x, Node(each.NEGATIVE, [y])] | [Node(each.NEGATIVE, [y]), x]):
            return x - y
        case Node(each.SUBTRACT, [x, Node(each.NEGATIVE, [y])]):
            return x + y
    return None


def expand_small_powers(node: Node) -> Node | None:
    match node:
        case Node(each.POWER, [x, exponent]) if exponent.type.shape == ():
            for times in range(1, 5):
                if is_number(exponent, times):
                    return x if times == 1 else x * each.POWER(x, times - 1)
    return None


def outer_product(node: Node) -> Node | None:
    """A product along a single term is no sum at all."""
    match node:
        case Node(matrices.MATMUL, [a, b]) if a.type.shape and b.type.shape:
            return a * b if a.shape[-1] == b.shape[-2] == 1 else None
    return None
