"""However a save ends, what it was to replace is whole or is wholly replaced."""

import contextlib
import dataclasses
import errno
import itertools
import os
import re
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import tailrace
import tailrace.v1 as tf
from tailrace import models
from tailrace.cli.classifiers import main
from tailrace.drafts import taking_turns, write_atomically

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and limits")

MODEL = Path(__file__).parent / "models/version_1/mlp.safetensors"
FAILURES = (OSError, tf.errors.ResourceExhaustedError)


def number_in(session):
    (number,) = set(session.run("v:0"))
    return number


def checkpoints(numbered, **options):
    with tf.Graph().as_default():
        variable, session = tf.Variable(tf.zeros(500), name="v"), tf.Session()
        saver = tf.train.Saver(max_to_keep=1, **options)

    def save(number):
        variable.load([number] * 500, session)
        saver.save(session, "run/net", global_step=number if numbered else None)

    def read():
        with tf.Session(graph=tf.Graph()) as fresh:
            prefix = tf.train.latest_checkpoint("run")
            tf.train.import_meta_graph(f"{prefix}.meta").restore(fresh, prefix)
            return number_in(fresh)

    return save, read


def saved_models():
    """Each goes to a folder of its own, and a server takes the latest that is one."""

    def save(number):
        with tf.Session(graph=tf.Graph()) as session:
            variable = tf.Variable([float(number)] * 500, name="v")
            session.run(variable.initializer)
            ends = {"v": variable.op.outputs[0]}
            tf.saved_model.simple_save(session, f"run/{number}", ends, ends)

    def read():
        latest = max(filter(tf.saved_model.maybe_saved_model_directory, Path("run").iterdir()))
        with tf.Session(graph=tf.Graph()) as session:
            tf.saved_model.loader.load(session, ["serve"], latest)
            return number_in(session)

    return save, read


def one_file(write):
    """`write(text)` saves a file that holds the text, and something after it."""
    sizes = {}

    def save(number):
        write(f"number {number} " * 300)
        sizes[number] = os.path.getsize("file")

    def read():
        data = Path("file").read_bytes()
        (number,) = {int(x) for x in re.findall(rb"number (\d)", data)}
        assert data.count(b"number ") >= 300
        assert len(data) == sizes[1]
        return number

    return save, read


def save_model(text, path="file"):
    models.save(dataclasses.replace(models.load(MODEL), classes=(text, "b", "c")), path)


def export(text):
    source = Path("../source.safetensors")
    save_model(text, source)
    if main("export", "export", [str(source), "--out", "file"]):
        raise OSError("the command failed")


def copy(text):
    Path("../source").write_text(text)
    tf.gfile.Copy("../source", "file", overwrite=True)


def save_vocabulary(text):
    processor = tf.contrib.learn.preprocessing.VocabularyProcessor(3)
    processor.note = text
    processor.save("file")


SAVES = {
    "a new checkpoint": lambda: checkpoints(numbered=True),
    "the same prefix": lambda: checkpoints(numbered=False),
    "a single file": lambda: checkpoints(numbered=False, write_version=1),
    "SavedModel": saved_models,
    "write_graph": lambda: one_file(
        lambda text: tf.train.write_graph(tf.GraphDef(node=[{"name": text}]), ".", "file")
    ),
    "write_file": lambda: one_file(lambda text: tf.Session().run(tf.write_file("file", text))),
    "copy": lambda: one_file(copy),
    "vocabulary": lambda: one_file(save_vocabulary),
    "model": lambda: one_file(save_model),
    "export": lambda: one_file(export),
}
every_save = pytest.mark.parametrize("kind", SAVES)


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    """Each `next` moves to a new, empty folder."""

    def fresh():
        for number in itertools.count():
            (folder := tmp_path / str(number)).mkdir()
            yield monkeypatch.chdir(folder)

    next(made := fresh())
    return made


def files_here():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def number_among(files, read, folders):
    next(folders)
    for name, data in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)
    return read()


@contextlib.contextmanager
def watching(before):
    """Calls `before(name, *arguments)` ahead of each change that reaches the disk."""

    def watched(name, call):
        return lambda *arguments: (before(name, *arguments), call(*arguments))[1]

    with pytest.MonkeyPatch.context() as patch:
        for name in ("open", "fsync", "link", "replace", "remove"):
            patch.setattr(os, name, watched(name, getattr(os, name)))
        yield


@every_save
def test_a_kill_at_any_point(kind, folders):
    save, read = SAVES[kind]()
    save(1)
    states = []
    with watching(lambda *_: states.append(files_here())):
        save(2)
    numbers = [number_among(files, read, folders) for files in [*states, files_here()]]
    assert numbers == sorted(numbers)
    assert (numbers[0], numbers[-1]) == (1, 2)


@every_save
def test_a_power_cut_at_any_point(kind, folders):
    """Until a folder is synced, any change to it may last without those that came before."""
    save, read = SAVES[kind]()
    save(1)
    lasting, synced, states = files_here(), set(), []

    def before(name, first, *rest):
        if name == "fsync":
            synced.add((status := os.fstat(first)).st_ino)
            for path in {*lasting, *(now := files_here())} if stat.S_ISDIR(status.st_mode) else ():
                if Path(path).parent.stat().st_ino == status.st_ino:
                    lasting.update({path: now[path]}) if path in now else lasting.pop(path)
        elif name == "replace" and not first.startswith(".."):
            assert os.stat(first).st_ino in synced
            states.append(lasting | {os.path.normpath(rest[0]): Path(first).read_bytes()})
        elif name == "remove":
            states.append({path: x for path, x in lasting.items() if path != first})

    with watching(before):
        save(2)
    assert number_among(lasting, read, folders) == 2
    assert {number_among(files, read, folders) for files in states} <= {1, 2}


@every_save
@pytest.mark.filterwarnings("ignore:.*cannot remove the checkpoint")
def test_a_failure_at_any_point(kind, folders):
    for failing in itertools.count():
        next(folders)
        save, read = SAVES[kind]()
        save(1)
        calls = itertools.count()

        def before(*_, calls=calls, failing=failing):
            if next(calls) == failing:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        expected = {1, 2}
        with contextlib.suppress(*FAILURES), watching(before):
            save(2)
            expected = {2}
        assert read() in expected
        assert not [name for name in files_here() if "draft" in name]
        save(3)
        assert read() == 3
        if next(calls) <= failing:
            break
    assert failing > 3


def under_size_limits():
    """Each save in a child whose files may not grow, with the failure reported or fatal."""
    import resource

    for kind, size, reaction in itertools.product(
        sorted(set(SAVES) - {"copy", "export"}), [0, 100, 1000], [signal.SIG_IGN, signal.SIG_DFL]
    ):
        os.mkdir(folder := f"{kind} {size} {reaction}")
        with contextlib.chdir(folder):
            save, read = SAVES[kind]()
            save(1)
            before = files_here()
            if not os.fork():
                signal.signal(signal.SIGXFSZ, reaction)
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
                try:
                    save(2)
                except FAILURES as error:
                    os._exit(1 if "draft" not in str(error) else 2)
                finally:
                    os._exit(0)
            ending = os.waitstatus_to_exitcode(os.wait()[1])
            expected = 1 if reaction == signal.SIG_IGN else -signal.SIGXFSZ
            assert (ending, read()) == (expected, 1), folder
            assert ending != 1 or kind == "SavedModel" or files_here() == before


def test_a_real_limit_on_size():
    subprocess.run([sys.executable, __file__], check=True, timeout=300)


def test_no_room_for_the_graph_leaves_the_values_too():
    save, _ = SAVES["the same prefix"]()
    save(1)
    before = files_here()

    def refuse(name, first, *_):
        if name == "open" and ".meta" in first:
            raise OSError(errno.ENOSPC, "full")

    with watching(refuse), pytest.raises(tf.errors.ResourceExhaustedError, match=r"net\.meta'"):
        save(2)
    assert files_here() == before


def test_savers_of_one_prefix_take_turns():
    savers = [SAVES["the same prefix"]() for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda n: [savers[n][0](n) for _ in range(10)], range(3)))
    assert savers[0][1]() in range(3)
    assert len(files_here()) == 4


def test_a_save_within_a_save_does_not_wait_for_itself():
    save, read = SAVES["a new checkpoint"]()
    with taking_turns("."), taking_turns("."):
        save(1)
    assert read() == 1


def test_an_event_that_did_not_fit_hides_no_later_one():
    script = """if True:
        import resource, tailrace.v1 as tf
        writer, usual = tf.summary.FileWriter("logs"), resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))
        try:
            writer.add_event(tf.Event(step=1, graph_def=bytes(99_999)))
        except OSError:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
            writer.add_event(tf.Event(step=2))"""
    subprocess.run([sys.executable, "-c", script], check=True)
    (path,) = Path("logs").iterdir()
    assert [event.step for event in tf.train.summary_iterator(path)] == [0, 2]


@pytest.mark.parametrize("mode", [0o600, 0o666])
@pytest.mark.parametrize("kind", ["the same prefix", "model"])
def test_permissions_stay(kind, mode):
    save, _ = SAVES[kind]()
    save(1)
    for name in files_here():
        os.chmod(name, mode)
    save(2)
    assert {stat.S_IMODE(os.stat(name).st_mode) for name in files_here()} == {mode}


@pytest.mark.parametrize("through_link", [True, False])
def test_a_link_is_followed_or_replaced(through_link):
    Path("original").write_bytes(b"old")
    os.symlink("original", "link")
    write_atomically("link", b"new", through_link=through_link)
    assert files_here() == {"link": b"new", "original": b"new" if through_link else b"old"}


def test_a_pipe_is_written_to_and_stays_a_pipe():
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically("pipe", b"data")
        assert reader.read() == b"data"
    assert Path("pipe").is_fifo()


@pytest.mark.parametrize("call", ["open", "fsync"])
def test_a_folder_that_cannot_be_synced_is_no_error(call):
    """Windows refuses to open one, and some network drives to sync anything."""

    def before(name, first, *_):
        if name == call and (name == "fsync" or os.path.isdir(first)):
            raise OSError(errno.EACCES if name == "open" else errno.EINVAL, "not here")

    save, read = SAVES["the same prefix"]()
    with watching(before):
        save(1)
    assert read() == 1


def test_only_streams_are_written_in_place():
    root, pattern = Path(tailrace.__file__).parent, r'open\(.*"[wax]b?"|\.write_(text|bytes)\('
    found = {
        x.relative_to(root) for x in root.rglob("*.py") if re.search(pattern, x.read_text("utf-8"))
    }
    in_memory, streams = {"formats/summaries.py"}, {"formats/events.py", "v1/io/records.py"}
    assert set(map(str, found)) == {"drafts.py", *in_memory, *streams}


if __name__ == "__main__":
    under_size_limits()
