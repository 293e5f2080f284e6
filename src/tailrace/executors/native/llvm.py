"""LLVM IR to object code, and object code to functions in this process."""

from __future__ import annotations

import _thread
import atexit
import functools
import hashlib
import os
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import llvmlite
from llvmlite import binding

from tailrace import cache, engine, executors

from .. import forking
from .target import Target

Result = TypeVar("Result")

SECONDS_BETWEEN_LOOKS = 0.1  # On Windows, Ctrl-C does not end a wait for a lock.

# llvmlite has a lock of its own, but one that neither `fork` nor the exit waits for.
_in_llvm = forking.guarded(threading.RLock(), forking.LAST)
_exiting = threading.Event()
_unwanted_engines: list[Any] = []


def cached(description: str, target: Target, make: Callable[[], bytes]) -> bytes:
    """What `make` gave for the same description, processor and compiler, or else gives now."""
    key = repr((description, target, _compiler_version()))
    name = "code-" + hashlib.blake2b(key.encode(), digest_size=20).hexdigest()
    data = cache.read(name)
    if data is None:
        cache.write(name, data := make())
    return data


@functools.cache
def _compiler_version() -> object:
    """Any change to the source counts, not just a release. Some installers fix all the dates."""
    packages = (*engine.__path__, *executors.__path__)
    folders = (folder for package in packages for folder in os.walk(package))
    paths = [os.path.join(top, name) for top, _, names in folders for name in names]
    files = {path: os.stat(path) for path in sorted(paths) if path.endswith(".py")}
    sources = [(path, file.st_mtime_ns, file.st_size) for path, file in files.items()]
    return sources, llvmlite.__version__, sys.version


def _undisturbed(work: Callable[[], Result]) -> Result:
    """Work that calls LLVM, done where Ctrl-C neither waits for it nor breaks into it.

    llvmlite hands over the ownership of an object in two steps, and would free it twice.
    """

    def locked() -> Result:
        with _in_llvm:
            if _exiting.is_set() and threading.current_thread() is not threading.main_thread():
                raise SystemExit
            _unload_unwanted()
            return work()

    if _exiting.is_set() or threading.current_thread() is not threading.main_thread():
        return locked()
    results: list[Result] = []
    failures: list[BaseException] = []
    (is_done := threading.Lock()).acquire()

    def report() -> None:
        try:
            results.append(locked())
        except BaseException as error:
            failures.append(error)
        is_done.release()

    try:
        _thread.start_new_thread(report, ())
    except RuntimeError:  # The system has no thread to spare.
        return locked()
    while not is_done.acquire(timeout=SECONDS_BETWEEN_LOOKS):
        pass
    if failures:
        raise failures.pop()
    return results.pop()


@atexit.register
def _leave_llvm() -> None:
    """The exit destroys LLVM's tables, which would crash a thread that is still compiling."""
    _exiting.set()
    # After a Ctrl-C that nothing caught, Python ends by that signal, and destroys nothing.
    if sys.platform == "win32" or getattr(sys, "last_type", None) is not KeyboardInterrupt:
        with _in_llvm:
            pass


def _machine(target: Target) -> Any:
    """Higher levels of optimisation take longer, and make this code no faster."""
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    kind = binding.Target.from_triple(target.triple)
    return kind.create_target_machine(target.cpu, target.features, opt=1, jit=True)


@functools.cache
def _passes() -> Any:
    """Made once, since llvmlite never frees one."""
    passes = binding.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    return passes


def object_code(text: str, target: Target) -> bytes:
    def emit() -> bytes:
        # A module must go before its context, and the garbage collector keeps no order.
        with (
            _machine(target) as machine,
            binding.create_context() as context,
            binding.parse_assembly(text, context) as module,
            binding.create_pass_builder(machine, binding.PipelineTuningOptions(0)) as builder,
        ):
            module.triple, module.data_layout = machine.triple, str(machine.target_data)
            module.verify()
            _passes().run(module, builder)
            code: bytes = machine.emit_object(module)
            return code

    return _undisturbed(emit)


class Library:
    """Object code, loaded for as long as this is kept."""

    def __init__(self, code: bytes, target: Target, names: Sequence[str]) -> None:
        def load() -> dict[str, int]:
            engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _machine(target))
            weakref.finalize(self, _unload, engine).atexit = False
            engine.add_object_file(binding.ObjectFileRef.from_data(code))
            engine.finalize_object()
            return {name: engine.get_function_address(name) for name in names}

        self.addresses = _undisturbed(load)


def _unload(engine: Any) -> None:
    """It may be called anywhere, so it never waits: if LLVM is busy, the next use unloads it."""
    _unwanted_engines.append(engine)
    if _in_llvm.acquire(blocking=False):
        try:
            _unload_unwanted()
        finally:
            _in_llvm.release()


def _unload_unwanted() -> None:
    while _unwanted_engines:
        _unwanted_engines.pop().close()
