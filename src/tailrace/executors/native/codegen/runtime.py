"""The code that all steps share: the workers' loop, and handing a phase out to them.

Chunk i of a phase is posted to worker i, so that its data stays in one core's cache. The caller
does chunk 0, and then takes back any chunk that has not been started. A worker that is asleep,
or has lost its core to another process, therefore delays nobody.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from .. import frame
from ..target import Target
from .assembler import Code, Module, Variable
from .values import BOOL, I32, I64, POINTER, Integer, Value

SPINS_PER_YIELD = 256  # A few microseconds, after which any other process may have the core.
SPINS_BEFORE_SLEEP = 32768  # Under a millisecond: longer than Python takes between two steps.
X86_FLUSH, ARM_FLUSH = 0x8040, 1 << 24


def flush_denormals(code: Code) -> Value:
    """Denormals can slow arithmetic a hundredfold. Returns the mode as it was."""
    if code.target.is_x86:
        slot = code.allocate("i32")
        code.call("llvm.x86.sse.stmxcsr", [slot])
        mode = code.load(slot, I32)
    else:
        mode = code.call("llvm.aarch64.get.fpcr", [], code.integer(0))
    set_float_mode(code, mode | (X86_FLUSH if code.target.is_x86 else ARM_FLUSH))
    return mode


def set_float_mode(code: Code, mode: Value) -> None:
    if code.target.is_x86:
        slot = code.allocate("i32")
        code.store(mode, slot)
        code.call("llvm.x86.sse.ldmxcsr", [slot])
    else:
        code.call("llvm.aarch64.set.fpcr", [mode])


def write_runtime(target: Target) -> str:
    module = Module(target)
    with module.function("work", [POINTER, I64]) as code:
        _work(_Pool(code), code.arguments[1])
    with module.function("dispatch", [POINTER, POINTER, POINTER, I64]) as code:
        _dispatch(_Pool(code), *code.arguments[1:])
    module.declarations["@alarm = global i64 0, align 64"] = None
    with module.function("ring", [I32]) as code:  # A signal's handler.
        code.do("store atomic i64 1, ptr @alarm monotonic, align 8")
    return str(module)


class _Pool:
    """The pool's table. Its header counts as mailbox 0."""

    def __init__(self, code: Code) -> None:
        self.code = code

    def word(self, mailbox: Integer, word: int) -> Value:
        return self.code.offset(self.code.arguments[0], mailbox * frame.MAILBOX_WORDS + word, I64)

    def pointer(self, mailbox: Integer, word: int) -> Value:
        return self.code.load(self.word(mailbox, word), POINTER)

    def read(self, mailbox: Integer, word: int) -> Value:
        return self.code.emit(f"load atomic i64, {self.word(mailbox, word)} acquire, align 8", I64)

    def write(self, mailbox: Integer, word: int, value: int) -> None:
        self.code.do(f"store atomic i64 {value}, {self.word(mailbox, word)} release, align 8")

    def change(self, mailbox: Integer, word: int, old: int, new: int) -> Value:
        """Whether the word held `old`, and so now holds `new`."""
        text = f"cmpxchg {self.word(mailbox, word)}, i64 {old}, i64 {new} acq_rel acquire"
        return self.code.emit(
            f"extractvalue {{ i64, i1 }} {self.code.emit(text, I64).name}, 1", BOOL
        )

    @contextlib.contextmanager
    def spin(self) -> Iterator[tuple[Variable, Variable]]:
        """Repeat the body while it leaves the first variable true. The second counts the turns."""
        code, turns = self.code, Variable(self.code.integer(0))
        with code.repeat() as again:
            yield again, turns
            with code.when(again.get()):
                turns.set(turns.get() + 1)
                if code.target.is_x86:
                    code.call("llvm.x86.sse2.pause", [])
                else:
                    code.call("llvm.aarch64.hint", [code.constant(1, I32)])
                with code.when((turns.get() % SPINS_PER_YIELD).equals(0)):
                    code.invoke(self.pointer(0, frame.YIELD).name, [])


def _work(pool: _Pool, mailbox: Value) -> None:
    code = pool.code
    flush_denormals(code)
    with pool.spin() as (_, turns):
        is_posted = pool.read(mailbox, frame.STATE).equals(frame.POSTED)
        with (
            code.when(is_posted),
            code.when(pool.change(mailbox, frame.STATE, frame.POSTED, frame.TAKEN)),
        ):
            phase = pool.pointer(mailbox, frame.PHASE)
            code.invoke(phase.name, [pool.pointer(mailbox, frame.FRAME), mailbox])
            pool.write(mailbox, frame.STATE, frame.IDLE)
            turns.set(0)
        with (
            code.when(turns.get() > SPINS_BEFORE_SLEEP),
            code.when(pool.change(mailbox, frame.STATE, frame.IDLE, frame.ASLEEP)),
        ):
            lock, wait = pool.pointer(mailbox, frame.LOCK), code.constant(1, I32)
            code.invoke(pool.pointer(0, frame.ACQUIRE).name, [lock, wait])
            turns.set(0)


def _dispatch(pool: _Pool, phase: Value, frame_address: Value, chunks: Value) -> None:
    code = pool.code
    # Another Python thread may have the workers. This one then does every chunk itself.
    has_workers = pool.change(0, frame.BUSY, 0, 1)
    posted = code.select(has_workers, code.least(chunks, pool.read(0, frame.WORKERS) + 1), 1)
    with code.loop(1, posted) as mailbox:
        code.store(phase, pool.word(mailbox, frame.PHASE))
        code.store(frame_address, pool.word(mailbox, frame.FRAME))
        text = f"atomicrmw xchg {pool.word(mailbox, frame.STATE)}, i64 {frame.POSTED} acq_rel"
        with code.when(code.emit(text, I64).equals(frame.ASLEEP)):
            code.invoke(pool.pointer(0, frame.RELEASE).name, [pool.pointer(mailbox, frame.LOCK)])
    code.invoke(phase.name, [frame_address, code.integer(0)])
    with code.loop(posted, chunks) as chunk:
        code.invoke(phase.name, [frame_address, chunk])
    with code.loop(1, posted) as mailbox:
        is_waiting = pool.read(mailbox, frame.STATE).equals(frame.POSTED)
        with (
            code.when(is_waiting),
            code.when(pool.change(mailbox, frame.STATE, frame.POSTED, frame.IDLE)),
        ):
            code.invoke(phase.name, [frame_address, mailbox])
    with code.loop(1, posted) as mailbox, pool.spin() as (again, _):
        again.set(pool.read(mailbox, frame.STATE).equals(frame.TAKEN))
    with code.when(has_workers):
        pool.write(0, frame.BUSY, 0)
