"""Code for a matrix product that skips the zeros of one factor.

A block of rows first notes where its non-zeros are, as bits. The other factor then passes through
the L1 cache block by block, and each row takes just the terms that it has bits for. Those are
added in the same order as ever, so the result is that of the dense product. Where the other
factor is not finite, no term is skipped. Whether to try at all is decided anew at each call.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterator

from tailrace.engine import DType

from ..planning.costs import blocks
from ..planning.kernels import Product
from .assembler import Code, Variable
from .loops import vectors
from .points import Point
from .products import OuterProduct
from .values import BOOL, I64, U64, Integer, Value, scalar_name

DENSEST = 0.35  # With more non-zeros than this, the dense product is the faster.
FEWEST_ROWS = 4  # With fewer, making sure that the other factor is finite costs all the gain.
SAMPLES = 8
WORD = 64
MOST_WORDS = 8192  # For a block of rows. They are kept on the stack, as are its running sums.
MOST_ROWS = 128
BLOCK_BYTES = 50 << 10  # A little more than L1 does no harm: few rows touch every term.
NARROWEST_PANEL = 5  # Fewer vectors leave the multipliers waiting on each other.


def write_outer_products(point: Point, kernel: Product) -> None:
    product, code = SparseProduct(point, kernel), point.code
    if not product.may_pay():
        return product.write()
    skips = product.is_sparse()
    with code.when(skips):
        product.write_skipping()
    with code.when(~skips):
        product.write()


class _Table:
    """A matrix on the stack."""

    def __init__(self, code: Code, dtype: DType, size: int, stride: Integer) -> None:
        self._code, self._dtype, self._stride = code, dtype, stride
        self._start = code.allocate(f"[{size} x {scalar_name(dtype)}]")

    def at(self, major: Value, minor: Integer) -> Value:
        line = self._code.offset(self._start, major * self._stride, self._dtype)
        return self._code.offset(line, minor, self._dtype)


class SparseProduct(OuterProduct):
    def may_pay(self) -> bool:
        costs, width = self.scope.costs, self.point.width
        rows, columns, depth = (max(span.usual) for span in (self.rows, self.columns, self.depth))
        return (
            self.left.buffer.mostly_zeros
            and len(self.kernel.summed) == 1
            and self.left.contiguous_axis in (self.row, self.kernel.depth)
            and costs.sparse_product(rows, columns, depth, width)
            < costs.outer_tile((rows,), (columns,), depth, width).cycles
        )

    def is_sparse(self) -> Value:
        """Judged from a few lines, evenly spaced."""
        code, scope, along = self.code, self.scope, self.left.contiguous_axis
        assert along is not None
        across = self.kernel.depth if along is self.row else self.row
        lines, found = scope.span(across), Variable(code.integer(0))
        samples = code.least(lines.length, SAMPLES)
        with code.loop(0, samples) as sample:
            line = self.point.moved(across, sample * lines.length // samples + lines.start)
            for point in vectors(line, along):
                bits = point.load(self.left).differs(0).mask_bits()
                found.set(found.get() + code.intrinsic("ctpop", bits))
        is_sparse = found.get() * 100 < samples * scope.span(along).length * int(100 * DENSEST)
        fits = code.integer(self.depth.length) <= MOST_WORDS // self._row_step * WORD
        return is_sparse & fits & (code.integer(self.rows.length) >= FEWEST_ROWS)

    @property
    def _row_step(self) -> int:
        """How many rows find their bits together."""
        return self.point.width if self.left.contiguous_axis is self.row else 1

    def _block(self) -> tuple[int, int]:
        """The vectors and the words of a block of the other factor."""
        room, depth = BLOCK_BYTES // self.code.target.vector_bytes, max(self.depth.usual)
        fits_whole = room // depth >= NARROWEST_PANEL
        widest = min(room // (depth if fits_whole else WORD), self.code.target.registers // 2 - 2)
        needed = blocks(max(self.columns.usual), self.point.width)
        count = blocks(needed, blocks(needed, widest))
        return count, blocks(depth, WORD) if fits_whole else room // count // WORD

    def write_skipping(self) -> None:
        code, width, step = self.code, self.point.width, self._row_step
        widest, block_words = self._block()
        words = (self.depth.length + WORD - 1) // WORD
        height = code.least(MOST_WORDS // step // words * step, MOST_ROWS)
        bits = _Table(code, I64, MOST_WORDS, height)
        kept = _Table(code, self.left.dtype, MOST_ROWS * widest * width, widest * width)
        with code.loop(self.rows.start, self.rows.stop, height) as top:
            rows = code.least(self.rows.stop - top, height)
            self._find_bits(bits, top, rows)
            for column, count, left in self.scope.blocks(self.columns, widest, width):
                last = self.last_mask(count, left)
                with code.loop(0, words, block_words) as first:
                    stop = code.integer(code.least(first + block_words, words))
                    may_skip = self._is_finite(first, stop, column, count, last)
                    with code.loop(0, rows) as row:
                        sums = self.zeros(count)
                        places = [kept.at(row, number * width) for number in range(count)]
                        with code.when(first > 0):
                            for total, place in zip(sums, places, strict=True):
                                total.set(code.load(place, self.left.dtype, width))
                        for k in self._terms(bits, row, first, stop, may_skip):
                            panel = self.vectors.panel(k, column, count, last)
                            self.accumulate(sums, self.scalars.scalar([top + row], [k]), panel)
                        with code.when(stop < words):
                            for total, place in zip(sums, places, strict=True):
                                code.store(total.get(), place)
                        with code.when(stop >= words):
                            self.finish({self.row: top + row}, column, sums, last)

    def _find_bits(self, table: _Table, top: Value, rows: Integer) -> None:
        code, width, depth = self.code, self.point.width, self.depth
        with code.loop(0, rows, self._row_step) as row, code.loop(0, depth.length, WORD) as first:
            if self._row_step == 1:
                bits = code.integer(0)
                for shift in range(0, WORD, width):
                    mask = code.first_lanes(depth.length - first - shift, width)
                    values = self.scalars.vector([top + row], [first + depth.start, shift], mask)
                    bits = bits | values.differs(0).mask_bits() << shift
            else:
                mask = code.first_lanes(rows - row, width)
                found = Variable(code.constant(0, I64, width))
                with code.loop(0, code.least(depth.length - first, WORD)) as k:
                    values = self.scalars.vector([top + row], [first + depth.start + k], mask)
                    marked = found.get() | code.integer(1) << k
                    found.set(code.select(values.differs(0), marked, found.get()))
                bits = found.get()
            code.store(bits, table.at(first // WORD, row))

    def _is_finite(
        self, first: Value, stop: Integer, column: Value, count: int, last: Value | None
    ) -> Value:
        """Of a block of the other factor, which this also brings into the cache."""
        code, depth, doubts = self.code, self.depth, self.zeros(count)
        with code.loop(first * WORD, code.least(stop * WORD, depth.length)) as k:
            panel = self.vectors.panel(k + depth.start, column, count, last)
            self.accumulate(doubts, code.constant(0, self.right.dtype), panel)
        unsure = [doubt.get().differs(0) for doubt in doubts]
        unsure[-1] = unsure[-1] if last is None else unsure[-1] & last
        return ~functools.reduce(operator.or_, unsure).any()

    def _terms(
        self, table: _Table, row: Value, first: Value, stop: Integer, may_skip: Value
    ) -> Iterator[Value]:
        """Write the loop over a row's terms in a block. Yields each one's place in the sum."""
        code = self.code
        with code.loop(first, stop) as word:
            spare = WORD - code.least(self.depth.length - word * WORD, WORD)
            every = code.constant(-1, U64) >> code.integer(spare).viewed(U64)
            rest = Variable(code.select(may_skip, code.load(table.at(word, row), I64), every))
            with code.when(rest.get().differs(0)), code.repeat() as again:
                bits = rest.get()
                lowest = code.call("llvm.cttz.i64", [bits, code.constant(True, BOOL)], bits)
                yield word * WORD + self.depth.start + lowest
                rest.set(bits := bits & (bits - 1))
                again.set(bits.differs(0))
