"""What other systems lack or do otherwise, as far as this one can stand in for them."""

import signal
import sys

import numpy as np
import pytest
from fault_tools import Model, run_script

from tailrace import engine as e
from tailrace.executors import profile, tiers
from tailrace.executors.native import compiler, interrupts, llvm
from tailrace.executors.native.codegen.runtime import write_runtime
from tailrace.executors.native.manifest import Outlook
from tailrace.executors.native.target import Target

TARGETS = [
    Target("x86_64-pc-windows-msvc", "x86-64-v3", "", 32, 16),
    Target("x86_64-apple-darwin21.0.0", "x86-64-v2", "", 16, 16),
    Target("arm64-apple-darwin23.0.0", "apple-m1", "", 16, 32),
]


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.triple)
def test_code_is_generated_for_other_systems(target):
    x, w = (e.parameter(e.Type(np.dtype("f4"), (rows, 64))) for rows in (e.Size(0), 64))
    [grad] = e.gradients([e.SIN(x @ w)], [w])
    program = e.Program.simplified([x], [w], [], {w: w - grad})
    _, step = compiler.compile_program(program, Outlook((2000,), 2, ()), target)
    runtime = llvm.object_code(write_runtime(target), target)
    assert b"cosf" in step and b"alarm" in runtime
    assert (step[:4] == runtime[:4] == b"\xcf\xfa\xed\xfe") == ("apple" in target.triple)


def test_nothing_needs_what_only_linux_has(native):
    result = run_script(
        "import os, numpy.random\n"
        "for name in ('fork', 'register_at_fork', 'sched_getaffinity', 'sched_yield'):\n"
        "    vars(os).pop(name, None)\n"
        "from fault_tools import Model\n"
        "model = Model().step(3)\n"
        "print(model.session.run(model.steps))"
    )
    assert (result.stdout, result.stderr) == ("3\n", "")


def test_the_handler_of_ctrl_c_is_put_back_in_the_way_of_windows(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        note, restore = interrupts._handler_keeper()
    calls = []
    previous = signal.signal(signal.SIGINT, lambda *_: calls.append(1))
    try:
        note()
        interrupts._set_handler(signal.SIGINT, signal.SIG_IGN)
        restore()
        signal.raise_signal(signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert calls == [1]


def absent(monkeypatch):
    monkeypatch.setitem(sys.modules, "llvmlite", None)
    return "pip install llvmlite"


def forbidden(monkeypatch):
    def refuse():
        raise OSError("cannot allocate executable memory")

    monkeypatch.setattr("llvmlite.binding.check_jit_execution", refuse)
    return "cannot allocate executable memory"


@pytest.mark.parametrize("fault", [absent, forbidden])
def test_without_native_code_all_runs_unless_that_was_asked_for(monkeypatch, fault):
    monkeypatch.setenv("TAILRACE_EXECUTOR", "interpreter")
    expected, reason = Model(4, 4).step(5).state(), fault(monkeypatch)
    for name in ("_native_obstacle", "_loading_obstacle"):
        monkeypatch.setattr(tiers, name, getattr(tiers, name).__wrapped__)
    monkeypatch.setattr(profile, "_records", [])
    monkeypatch.setenv("TAILRACE_EXECUTOR", "auto")
    with tiers.expecting(10**6):
        assert Model(4, 4).step(5).state() == expected
    assert reason in profile.report()
    monkeypatch.setenv("TAILRACE_EXECUTOR", "native")
    with pytest.raises(RuntimeError, match=reason):
        Model(4, 4)
