"""The processor that code is made for."""

from __future__ import annotations

import functools
import os
from typing import NamedTuple


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str
    vector_bytes: int
    registers: int

    @property
    def lanes(self) -> int:
        """How many float32 a vector holds."""
        return self.vector_bytes // 4

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")


NEON = Target("aarch64-unknown-linux-gnu", "generic", "+neon", 16, 32)
# What TAILRACE_VECTOR_BITS narrows an x86 processor to.
NARROWER = {256: ("x86-64-v3", 32), 128: ("x86-64-v2", 16)}


def current_target() -> Target:
    return _host(os.environ.get("TAILRACE_VECTOR_BITS") or "512")


@functools.cache
def _host(most_bits: str) -> Target:
    from llvmlite import binding

    if most_bits not in ("128", "256", "512"):
        raise ValueError(f"TAILRACE_VECTOR_BITS must be 128, 256 or 512, not {most_bits!r}")
    triple, features = binding.get_process_triple(), binding.get_host_cpu_features()
    host = Target(triple, binding.get_host_cpu_name(), features.flatten(), 16, 32)
    if not host.is_x86:
        return host
    has_avx2 = features.get("avx2") and features.get("fma")
    bits = (
        512 if features.get("avx512vl") and features.get("avx512dq") else 256 if has_avx2 else 128
    )
    if int(most_bits) < bits:
        cpu, vector_bytes = NARROWER[int(most_bits)]
        return Target(triple, cpu, "", vector_bytes, 16)
    return host._replace(vector_bytes=bits // 8, registers=32 if bits == 512 else 16)
