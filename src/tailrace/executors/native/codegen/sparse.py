"""Code for a matrix product that skips the zeros of one factor.

The terms that are left are added in the same order as ever, so the result is the same, provided
that the other factor is finite. Whether to skip is decided anew at each call.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ..planning.kernels import Product
from .assembler import BOOL, I32, I64, Value, Variable
from .loops import vectors
from .products import OuterProduct
from .scope import Point

DENSEST = 0.35  # With more non-zeros than this, the dense product is the faster.
FEWEST_ROWS = 4  # With fewer, making sure that the other factor is finite costs all the gain.
SAMPLES = 8
DEEPEST_BY_COLUMNS = 16384  # The bits of each row's non-zeros are kept on the stack.


def write_outer_products(point: Point, kernel: Product) -> None:
    product, code = SparseProduct(point, kernel), point.code
    if not product.may_pay():
        return product.write()
    skips = Variable(product.is_sparse())
    with code.when(skips.get()):
        skips.set(product.other_is_finite())
    with code.when(skips.get()):
        product.write_skipping()
    with code.when(~skips.get()):
        product.write()


class SparseProduct(OuterProduct):
    def may_pay(self) -> bool:
        costs, width = self.scope.costs, self.point.width
        rows, columns, depth = (max(span.usual) for span in (self.rows, self.columns, self.depth))
        return (
            self.left.buffer.mostly_zeros
            and self.left.contiguous_axis in (self.row, self.kernel.depth)
            and costs.sparse_product(rows, columns, depth, width)
            < costs.outer_tile([rows], [columns], depth, width).cycles
        )

    def is_sparse(self) -> Value:
        """Judged from a few lines, evenly spaced."""
        code, scope, along = self.code, self.scope, self.left.contiguous_axis
        assert along is not None
        across = self.kernel.depth if along is self.row else self.row
        lines, found = scope.span(across), Variable(code.integer(0))
        with code.loop(0, code.least(lines.length, SAMPLES)) as sample:
            line = self.point.moved(across, sample * lines.length // SAMPLES + lines.start)
            for point in vectors(line, along):
                bits = point.load(self.left).differs(0).mask_bits()
                found.set(found.get() + code.intrinsic("ctpop", bits))
        sampled = code.least(lines.length, SAMPLES) * scope.span(along).length
        worth_it = (found.get() * 100 < sampled * int(100 * DENSEST)) & (
            code.integer(self.rows.length) >= FEWEST_ROWS
        )
        if along is self.row:
            worth_it = worth_it & (code.integer(self.depth.length) <= DEEPEST_BY_COLUMNS)
        return worth_it

    def other_is_finite(self) -> Value:
        doubts = Variable(self.code.constant(False, BOOL, self.point.width))
        with self.point.inside([self.kernel.depth]) as line:
            for point in vectors(line, self.column):
                value = point.load(self.right)
                doubts.set(doubts.get() | (value - value).differs(0))
        return ~doubts.get().any()

    def write_skipping(self) -> None:
        widest = self.code.target.registers // 2
        for column, count, left in self.scope.blocks(self.column, widest, self.point.width):
            last = self.last_mask(count, left)
            rows = self._rows_apart if self.left.contiguous_axis is self.row else self._rows
            for row, word_size, bits_at in rows():
                sums = self.zeros(count)
                with self.code.loop(0, self.depth.length, word_size) as first:
                    for k in self._set_bits(bits_at(first), first + self.depth.start):
                        panel = self.vectors.panel(k, column, count, last)
                        self.accumulate(sums, self.scalars.scalar([row], [k]), panel)
                self.finish(row, column, sums, last)

    def _set_bits(self, bits: Value, first: Value) -> Iterator[Value]:
        code, rest = self.code, Variable(bits)
        with code.when(bits.differs(0)), code.repeat() as again:
            word = rest.get()
            yield first + code.call("llvm.cttz.i64", [word, code.constant(True, BOOL)], word)
            rest.set(word := word & (word - 1))
            again.set(word.differs(0))

    def _rows(self) -> Iterator[tuple[Value, int, Callable[[Value], Value]]]:
        """Loop over rows that are contiguous. Each comes with the bits of its non-zeros."""
        code, width = self.code, self.point.width
        with code.loop(self.rows.start, self.rows.stop) as row:

            def bits_at(first: Value) -> Value:
                bits = code.integer(0)
                for shift in range(0, 64, width):
                    mask = code.first_lanes(self.depth.length - first - shift, width)
                    values = self.scalars.vector([row], [first + self.depth.start, shift], mask)
                    bits = bits | values.differs(0).mask_bits() << shift
                return bits

            yield row, 64, bits_at

    def _rows_apart(self) -> Iterator[tuple[Value, int, Callable[[Value], Value]]]:
        """The same where rows are strided: a vector's worth of rows find their bits together."""
        code, width, depth = self.code, self.point.width, self.depth
        words = code.allocate(f"[{DEEPEST_BY_COLUMNS // 32 * width} x i32]")
        with code.loop(self.rows.start, self.rows.stop, width) as top:
            mask = code.first_lanes(self.rows.stop - top, width)
            with code.loop(0, depth.length, 32) as first:
                bits = Variable(code.constant(0, I32, width))
                with code.loop(0, code.least(depth.length - first, 32)) as k:
                    values = self.scalars.vector([top], [first + depth.start + k], mask)
                    bit = code.constant(1, I32) << k.resized(I32)
                    bits.set(code.select(values.differs(0), bits.get() | bit, bits.get()))
                code.store(bits.get(), code.offset(words, first // 32 * width, I32))
            with code.loop(0, code.least(self.rows.stop - top, width)) as lane:

                def bits_at(first: Value) -> Value:
                    address = code.offset(words, first // 32 * width + lane, I32)
                    return code.load(address, I32).converted("zext", I64)

                yield top + lane, 32, bits_at
