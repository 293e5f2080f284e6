"""From a Program to object code, with a manifest of the memory that the code expects."""

from __future__ import annotations

from tailrace.engine import Dim, Program

from . import frame, llvm
from .codegen.step import write_step
from .manifest import Manifest, Outlook
from .planning.costs import Costs
from .planning.invariants import hoist_invariants
from .planning.kernels import Role
from .planning.layout import choose_layouts
from .planning.memory import Memory
from .planning.schedule import Plan, schedule
from .planning.translation import translate
from .target import Target


def compile_program(program: Program, outlook: Outlook, target: Target) -> tuple[Manifest, bytes]:
    costs = Costs(target, outlook.sizes)
    kernels = hoist_invariants(choose_layouts(translate(program, outlook), costs))
    plan = schedule(kernels, costs, outlook.threads)
    memory = Memory(plan, frame.SIZES + len(outlook.sizes))
    text = write_step(plan, memory, costs, program)
    return _manifest(plan, memory), llvm.object_code(text, target)


def _manifest(plan: Plan, memory: Memory) -> Manifest:
    threads = plan.chunks if any(phase.is_parallel for phase in plan.phases) else 1
    manifest = Manifest(memory.words, threads, [], [], [], _summary(plan))
    for buffer, (word, copies, shape, *_) in memory.places.items():
        if buffer.role is Role.STATE:
            manifest.state.append((word, buffer.number))
        elif buffer.role is Role.CONSTANT:
            manifest.constants.append((word, buffer.number))
        elif buffer.role is Role.TEMPORARY:
            dims = list(map(_factor_and_symbols, shape))
            dims.append(dims.pop(buffer.inner or 0) if dims else (1,))
            manifest.scratch.append((word, copies, buffer.dtype.itemsize, dims))
    return manifest


def _factor_and_symbols(dim: Dim) -> tuple[int, ...]:
    return (dim,) if isinstance(dim, int) else (dim.factor, *dim.symbols)


def _summary(plan: Plan) -> str:
    """Phase by phase, such as "7 kernels over n0 by 96 on 2 threads; 2 kernels"."""
    phases = []
    for phase in plan.phases:
        groups = []
        for group in phase.groups:
            count, split = len(group.tasks), group.split
            tiles = f" over {split.units} by {group.tile}" if split else ""
            groups.append(f"{count} kernel{'s' * (count > 1)}{tiles}")
        threads = f" on {plan.chunks} threads" * phase.is_parallel
        phases.append(", ".join(groups) + threads + " in a loop or a branch" * bool(phase.blocks))
    return "; ".join(phases)
