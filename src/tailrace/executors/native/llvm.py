"""LLVM IR to object code, and object code to functions in this process."""

from __future__ import annotations

import functools
import hashlib
import os
import sys
from collections.abc import Callable
from typing import Any

import llvmlite
from llvmlite import binding

from tailrace import cache, engine, executors

from .target import Target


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


def _machine(target: Target) -> Any:
    """Higher levels of optimisation take longer, and make this code no faster."""
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    kind = binding.Target.from_triple(target.triple)
    return kind.create_target_machine(target.cpu, target.features, opt=1, jit=True)


def object_code(text: str, target: Target) -> bytes:
    machine, context = _machine(target), binding.create_context()
    module = binding.parse_assembly(text, context)
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    module.verify()
    passes = binding.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, binding.create_pass_builder(machine, binding.PipelineTuningOptions(0)))
    code: bytes = machine.emit_object(module)
    module.close()
    return code


class Library:
    """Object code, loaded for as long as this is kept."""

    def __init__(self, code: bytes, target: Target) -> None:
        self._engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _machine(target))
        self._engine.add_object_file(binding.ObjectFileRef.from_data(code))
        self._engine.finalize_object()

    def address(self, name: str) -> int:
        address: int = self._engine.get_function_address(name)
        return address
