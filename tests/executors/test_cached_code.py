"""Whatever state the cache is in, compiled code gives the right answer."""

import os
import subprocess
import sys

import pytest

from tailrace import cache

pytest.importorskip("llvmlite")

from tailrace.executors.native import llvm
from tailrace.executors.native.target import current_target

# It prints its answer, and how many times LLVM was asked for code.
SCRIPT = """if True:
    import os, sys, numpy as np, tailrace.v1 as tf
    from tailrace.executors.native import llvm
    made, compile = [], llvm.object_code
    llvm.object_code = lambda *arguments: made.append(1) or compile(*arguments)
    if sys.argv[1:]:
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    x, session = tf.placeholder(tf.float32, [None]), tf.Session()
    print(session.run(tf.reduce_sum(x * x + 1), {x: np.arange(4)}), len(made))
"""


def start(folder, *arguments):
    settings = {"TAILRACE_CACHE": str(folder), "TAILRACE_EXECUTOR": "native"}
    command = [sys.executable, "-c", SCRIPT, *arguments]
    return subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE, text=True)


def compilations(process):
    answer, count = process.communicate(timeout=120)[0].split()
    assert (process.returncode, answer) == (0, "18.0")
    return int(count)


def test_a_shared_cache_serves_and_damaged_code_is_made_anew(tmp_path):
    racing = [start(tmp_path), start(tmp_path)]
    assert sum(map(compilations, racing)) > 0
    assert compilations(start(tmp_path)) == 0
    entries = sorted(tmp_path.iterdir())
    for number, entry in enumerate(entries):
        data = bytearray(entry.read_bytes())
        data[len(data) // 2] ^= 1
        entry.write_bytes(data[: len(data) // 2] if number % 2 else data)
    assert compilations(start(tmp_path)) == len(entries)


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_full_disk_costs_only_time(tmp_path):
    assert compilations(start(tmp_path, "full")) > 0
    assert list(tmp_path.iterdir()) == []


def test_code_serves_only_its_own_processor_and_compiler(tmp_path, monkeypatch):
    monkeypatch.setenv("TAILRACE_CACHE", str(tmp_path))
    ours = current_target()
    others = [ours._replace(**{field: "other"}) for field in ("triple", "cpu", "features")]
    assert llvm.cached("step", ours, lambda: b"ours") == b"ours"
    assert llvm.cached("step", ours, lambda: b"again") == b"ours"
    assert [llvm.cached("step", x, lambda: b"theirs") for x in others] == [b"theirs"] * 3
    monkeypatch.setattr(llvm.llvmlite, "__version__", "99")
    monkeypatch.setattr(llvm, "_compiler_version", llvm._compiler_version.__wrapped__)
    assert llvm.cached("step", ours, lambda: b"later") == b"later"
    assert len(list(tmp_path.glob(f"*{cache.SUFFIX}"))) == 5
