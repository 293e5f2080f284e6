"""Two real processes, on loopback, in a network namespace of their own where one can be made."""

import contextlib
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tailrace.v1 as tf
from tailrace.cli import main, placement
from tailrace.executors import EXECUTORS

# Holds a namespace open, having raised its loopback interface (SIOCSIFFLAGS, IFF_UP).
HOLDER = """
import fcntl, socket, struct
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
print("up", flush=True), input()
"""

MODEL = """
import numpy as np

def model(seed):
    x, generator = tf.placeholder(tf.float32, [None, 4]), np.random.RandomState(seed)
    w = tf.Variable(tf.random_normal([4, 3], seed=seed))
    hidden = tf.matmul(x, w)
    hidden -= tf.reduce_mean(hidden, 0)
    loss = tf.reduce_mean(tf.square(tf.nn.dropout(hidden, rate=0.3, seed=seed) - 1))
    step = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    session = tf.Session()
    session.run(w.initializer)
    draw = (np.random if seed is None else generator).rand
    return session, w, lambda rows=7, extra=0: session.run(step, {x: draw(rows, 4) + extra})
"""

TOGETHER = """
import json, random, sys
me, found = int(sys.argv[1]), {}
session, w, train = model(seed=1)
for _ in range(5):
    train()
found["seeded"] = session.run(w).tolist()

tf.reset_default_graph()
session, w, train = model(seed=None)
saver, writer = tf.train.Saver(max_to_keep=1), tf.summary.FileWriter("logs")
for step in range(4):
    train(extra=random.random())
    writer.add_summary(tf.Summary(), step)
    if step == me:  # As when a script saves by the clock.
        tf.train.Saver().save(session, "timed/model")
saved = session.run(w)
saver.save(session, "kept/model", 1), saver.save(session, "kept/model", 2)
train()
saver.restore(session, tf.train.latest_checkpoint("kept"))
found["restored"] = bool((session.run(w) == saved).all())
order = tf.data.Dataset.range(50).shuffle(50).batch(50).make_one_shot_iterator().get_next()
found["chance"] = [saved.tolist(), session.run(order).tolist(), list({*"abcdefghij"})]

def failure(action):
    try:
        action()
    except Exception as error:
        return str(error)

found["unwritable"] = failure(lambda: saver.save(session, "kept/" + "m" * 300))
found["differing"] = [failure(lambda: train(extra=me)), failure(lambda: train(rows=7 + me))]
found["unchanged"] = bool((session.run(w) == saved).all())
print(json.dumps(found), flush=True)
if me == 0:
    train()
"""

ENDLESS = """
session, w, train = model(seed=1)
saver = tf.train.Saver()
for step in range(10**6):
    train()
    saver.save(session, "kept/model", step)
    if step == 3:
        print("training", flush=True)
"""


@pytest.fixture
def start(tmp_path):
    """Starts `tailrace run` on a script, as one of two processes."""
    with contextlib.ExitStack() as stack, socket.socket() as probe:

        def spawn(*command, **options):
            pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
            process = stack.enter_context(subprocess.Popen(command, text=True, **pipes, **options))
            stack.callback(process.kill)
            return process

        enter = []
        with contextlib.suppress(FileNotFoundError):
            holder = spawn("unshare", "--net", sys.executable, "-c", HOLDER)
            enter = ["nsenter", "--net", f"--target={holder.pid}"] * bool(holder.stdout.readline())
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
        probe.close()

        def start(script, number, *options, **settings):
            path = tmp_path / f"script{number}.py"
            path.write_text(f"import tensorflow as tf\n{MODEL}{script}")
            command = [sys.executable, "-m", "tailrace", "run", "--coordinator", address, *options]
            settings |= {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2", "PYTHONHASHSEED": ""}
            return spawn(
                *enter, *command, path, str(number), cwd=tmp_path, env=os.environ | settings
            )

        yield start


def listening_addresses(process):
    folder = Path(f"/proc/{process.pid}")
    links = set()
    for descriptor in (folder / "fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            links.add(os.readlink(descriptor))
    tables = [x.read_text().splitlines()[1:] for x in (folder / "net").glob("tcp*")]
    rows = [line.split() for table in tables for line in table]
    return [x[1].split(":")[0] for x in rows if x[3] == "0A" and f"socket:[{x[9]}]" in links]


def test_two_processes_train_as_one_would(start, tmp_path):
    processes = [start(TOGETHER, n, "--processes", "2", "--process", str(n)) for n in (0, 1)]
    outputs, errors = zip(*(x.communicate(timeout=120) for x in processes), strict=True)
    assert [x.returncode for x in processes] == [1, 0], errors
    assert "process 0 is running a step, but process 1 has ended" in errors[0]
    first, second = (json.loads(output.splitlines()[-1]) for output in outputs)

    exec(MODEL, namespace := {"tf": tf})
    session, w, train = namespace["model"](seed=1)
    for _ in range(5):
        train()
    assert first["chance"] == second["chance"]
    for found in (first, second):
        np.testing.assert_allclose(found["seeded"], session.run(w), rtol=1e-5, atol=1e-6)
        assert found["restored"] and found["unchanged"]
        assert "File name too long" in found["unwritable"]
        assert all("processes 0 and 1 differ in this run's feeds" in x for x in found["differing"])
    [events] = (tmp_path / "logs").iterdir()
    assert [event.step for event in tf.train.summary_iterator(events)] == [0, 0, 1, 2, 3]
    assert [x.name for x in (tmp_path / "kept").glob("*.index")] == ["model-2.index"]
    assert (tmp_path / "timed" / "model.index").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_lost_process_ends_the_other_and_leaves_a_whole_checkpoint(start, tmp_path):
    processes = [start(ENDLESS, n, SLURM_NTASKS="2", SLURM_PROCID=str(n)) for n in (0, 1)]
    for process in processes:
        assert "training\n" in process.stdout, process.stderr.read()
    loopback = {"0100007F", "0000000000000000FFFF00000100007F"}
    addresses = [listening_addresses(process) for process in processes]
    assert list(map(len, addresses)) == [2, 1] and {*addresses[0], *addresses[1]} <= loopback

    processes[1].kill()
    _, errors = processes[0].communicate(timeout=120)
    assert processes[0].returncode == 1 and "a process was lost" in errors
    latest = tf.train.latest_checkpoint(tmp_path / "kept")
    exec(MODEL, namespace := {"tf": tf})
    session, w, train = namespace["model"](seed=1)
    for _ in range(int(latest.rpartition("-")[2]) + 1):
        train()
    saved = tf.train.load_variable(latest, "Variable")
    np.testing.assert_allclose(saved, session.run(w), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--process 1", "need --coordinator"),
        ("--coordinator 127.0.0.1", "must be a HOST:PORT"),
        ("--coordinator :7000", "must be a HOST:PORT"),
        ("--coordinator 127.0.0.1:7000", "give --processes and --process"),
        ("--coordinator 127.0.0.1:7000 --processes 2 --process 2", "no process 2 among 2"),
        ("--coordinator 127.0.0.1:7000 --executor native", "need the jax executor"),
        ("--executor jax", 'pip install -e ".[jax]"'),
    ],
)
def test_options_that_cannot_work_are_refused(options, message, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "jax", None)
    monkeypatch.delitem(sys.modules, "tailrace.executors.jax", raising=False)
    monkeypatch.setattr(placement, "LAUNCHERS", ())
    monkeypatch.setattr(sys, "argv", ["tailrace", "run", *options.split(), __file__])
    with pytest.raises(SystemExit):
        main()
    assert message in capsys.readouterr().err


def test_the_command_line_offers_every_executor():
    assert placement.EXECUTORS == EXECUTORS
