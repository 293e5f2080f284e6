"""Measures how many float32 operations a second this machine's cores can do together."""

import ctypes
import time
from concurrent.futures import ThreadPoolExecutor

from tailrace.executors import settings
from tailrace.executors.native import llvm
from tailrace.executors.native.codegen.arithmetic import across_lanes
from tailrace.executors.native.codegen.assembler import Module, Variable
from tailrace.executors.native.codegen.values import F32, I64
from tailrace.executors.native.target import current_target

CHAINS, TURNS = 12, 20_000_000  # Enough independent sums to keep every multiplier busy.


def peak_flops():
    target, threads = current_target(), settings.threads()
    module = Module(target)
    with module.function("spin", [I64, F32], F32) as code:
        turns, factor = code.arguments
        lanes = code.vector(range(target.lanes), I64).converted("sitofp", F32)
        sums = [Variable(lanes + float(chain)) for chain in range(CHAINS)]
        with code.loop(0, turns):
            for total in sums:
                total.set(code.fma(total.get(), factor, factor))
        code.leave(across_lanes("add", sum(total.get() for total in sums)))
    library = llvm.Library(llvm.object_code(str(module), target), target, ["spin"])
    spin = ctypes.CFUNCTYPE(ctypes.c_float, ctypes.c_int64, ctypes.c_float)(
        library.addresses["spin"]
    )

    def seconds():
        start = time.perf_counter()
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(spin, [TURNS] * threads, [0.5] * threads))
        return time.perf_counter() - start

    return 2 * target.lanes * CHAINS * TURNS * threads / min(seconds() for _ in range(5))


if __name__ == "__main__":
    print(f"{peak_flops() / 1e9:.0f} GFLOP/s")
