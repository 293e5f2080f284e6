"""Cuts a group's split loop into a share for each thread, and each share into tiles."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass

from .costs import L1_BYTES, L2_BYTES, L3_BYTES, Costs, blocks, streaming_cycles
from .fusion import Task, fuse
from .kernels import CHUNK, Axis, Buffer, Product, Role

VECTOR_GRANULE = 16  # Shares that start at multiples of this have whole vectors and cache lines.
# Tiles are multiples of these, to make whole register tiles: with lanes along the loop, or not.
LANES_STEP, ROWS_STEP = 48, 12
LONG_TILE, LONGEST_TILE = 288, 768
SLIGHT_SHARE, MINOR_SHARE = 0.005, 0.1
MOST_TILE_BYTES = 48 << 20
# Where two cores write halves of one row, each one's prefetcher takes lines from the other.
CYCLES_PER_SHARED_ROW = 200


@dataclass
class Group:
    """Kernels that each tile passes through in turn."""

    tasks: list[Task]
    cycles_alone: float  # If one thread does every chunk.
    cycles_shared: float
    tile: int
    granule: int
    tiled: dict[Buffer, int]  # Buffers that hold just one tile, and the dimension that is cut.

    @property
    def split(self) -> Axis | None:
        return self.tasks[0].split


def chunk_start(length: int, chunk: int, chunks: int, granule: int) -> int:
    """Where a share begins. The same arithmetic runs on compiled values."""
    return (length * chunk + chunks * granule // 2) // (chunks * granule) * granule


def shares(length: int, chunks: int, granule: int) -> list[int]:
    starts = [min(chunk_start(length, chunk, chunks, granule), length) for chunk in range(chunks)]
    return [stop - start for start, stop in zip(starts, [*starts[1:], length], strict=True)]


def make_group(
    tasks: Sequence[Task], cycles: float, local: Container[Buffer], costs: Costs, chunks: int
) -> Group:
    """`cycles` is the tasks' arithmetic. A `local` buffer is cut one way, and used only here."""
    tasks = fuse(tasks)
    cut = {x.buffer: x.dimension_of(axis) for kernel, axis in tasks for x in kernel.accesses}
    sizes = {x.buffer: costs.touched(x) for task in tasks for x in task.kernel.accesses}
    split = tasks[0].split
    if split is None:
        cycles += sum(map(streaming_cycles, sizes.values()))
        return Group(tasks, cycles, cycles, 0, 1, {})
    for buffer in {x.buffer for task in tasks for x in task.kernel.writes if CHUNK in x.axes}:
        sizes[buffer] //= chunks
    tiled = {
        buffer: dimension
        for buffer, dimension in cut.items()
        if dimension is not None and buffer.role is Role.TEMPORARY and buffer in local
    }
    swept = [buffer for buffer in cut if cut[buffer] is None]
    sliced = [buffer for buffer in cut if cut[buffer] is not None and buffer not in tiled]
    crossed = [x for x in sliced if cut[x] == x.inner and len(x.shape) > 1]

    length = costs.length(split.units)
    in_lanes = [
        k for k, axis in tasks if axis and k.lanes is axis and axis.scale == 1 and len(k.axes) > 1
    ]
    # For a little of the work to fill its vectors, a tile of pictures is not worth making long.
    is_heavy = sum(sizes[x] for x in tiled) // length * LANES_STEP > L3_BYTES
    has_lanes = sum(costs.kernel(k, k.lanes) for k in in_lanes) > is_heavy * cycles / 8
    granule = VECTOR_GRANULE if has_lanes or length >= 8 * VECTOR_GRANULE * chunks else 1
    share = max(shares(length, chunks, granule))
    uses = Counter(buffer for task in tasks for buffer in task.kernel.buffers)
    reused = sum(sizes[x] for x in (*tiled, *sliced) if uses[x] > 1)
    has_short_runs = any(sizes[buffer] > L1_BYTES for buffer in crossed)
    tile = _tile(
        tasks, costs, reused // length + 1, sum(sizes[x] for x in swept), has_lanes, has_short_runs
    )
    if share <= tile * 1.5:
        tile = blocks(share, granule) * granule

    def time(part: float) -> float:
        """For a core that does this part of the loop. Its caches hold only what it touches."""
        passes = part * length / share * blocks(share, tile)
        # Sweeps overlap with arithmetic.
        total = (
            cycles * part + sum(uses[x] * passes * streaming_cycles(sizes[x]) for x in swept) / 2
        )
        total += sum(streaming_cycles(sizes[x] * part) * (1 + (x in crossed)) for x in sliced)
        spilled = reused * min(tile, share) / length
        return total + (passes * streaming_cycles(spilled) if spilled > L2_BYTES else 0)

    written = [x for x in crossed if any(task.kernel.buffers.get(x) for task in tasks)]
    shared_rows = sum(sizes[x] // x.dtype.itemsize // length for x in written)
    shared = time(share / length) + shared_rows * CYCLES_PER_SHARED_ROW
    return Group(tasks, time(1), shared, tile, granule, tiled)


def _tile(
    tasks: Sequence[Task],
    costs: Costs,
    unit_bytes: int,
    swept_bytes: int,
    has_lanes: bool,
    has_short_runs: bool,
) -> int:
    """Short enough to stay in cache, and long enough to repay what is done once for each tile."""
    # Each product, with the rows that it has for one unit of the tile.
    products = {
        Task(kernel, axis): costs.points(kernel.akin(axis)) // costs.length(axis.units)
        for kernel, axis in tasks
        if isinstance(kernel, Product) and axis
    }
    work = {task: costs.points(task.kernel.axes) for task in products}
    dense_share = sum(work[x] for x in work if products[x] == 1) / max(sum(work.values()), 1)
    if unit_bytes * ROWS_STEP > L2_BYTES and work and dense_share < MINOR_SHARE:
        # Dense layers beside convolutions get no more pictures than they need to be bearable.
        if dense_share >= SLIGHT_SHARE and not has_lanes:
            return ROWS_STEP
        products = {task: rows for task, rows in products.items() if rows > 1}
    room, least, scale = L1_BYTES, 1, ROWS_STEP
    if products:
        room, scale = L2_BYTES // 2, min(products.values())
        least = min(4 * swept_bytes * scale // unit_bytes, LANES_STEP)
        adds_lanes = any(
            kernel.lanes is kernel.depth is axis
            for kernel, axis in products
            if isinstance(kernel, Product)
        )
        if swept_bytes > L2_BYTES:
            least = LONGEST_TILE if swept_bytes > L3_BYTES else LONG_TILE
        elif adds_lanes:
            least = min(max(2 * L2_BYTES // unit_bytes, 2 * LANES_STEP), LONG_TILE)
    least = min(
        blocks(max(least, LONG_TILE * has_short_runs), scale), MOST_TILE_BYTES // unit_bytes
    )
    most = LONG_TILE if products else room
    step = LANES_STEP if has_lanes else blocks(ROWS_STEP, scale)
    return max(max(min(room // unit_bytes, most), least) // step, 1) * step
