"""Flags, logging, gfile, compat, test and the Keras loader."""

import subprocess
import sys
import unittest

import numpy as np
import pytest

import tailrace.v1 as tf

PROGRAM = """
import sys
import tailrace.v1 as tf
flags, FLAGS = tf.app.flags, tf.flags.FLAGS
flags.DEFINE_string(flag_name="log_dir", default_value="here", docstring="Where to log.")
flags.DEFINE_integer("limit", float("inf"), "")
flags.DEFINE_boolean("train", True, "")
flags.DEFINE_list("sizes", "1,2", "")

def main(argv):
    FLAGS.extra = 3
    tf.logging.info("hidden")
    tf.logging.set_verbosity(tf.logging.INFO)
    for step in range(3):
        tf.logging.log_every_n(tf.logging.INFO, "step %d", 2, step)
    print(FLAGS.log_dir, FLAGS.limit, FLAGS.train, FLAGS.sizes, FLAGS.extra, argv[1:])
    return 3

if "direct" in sys.argv:
    main([])
else:
    tf.app.run()
"""
LOG = "INFO:tensorflow:step 0\nINFO:tensorflow:step 2\n"


@pytest.mark.parametrize(
    ("arguments", "status", "output"),
    [
        ("--log_dir x --notrain -f y", 3, "x inf False ['1', '2'] 3 ['-f', 'y']\n" + LOG),
        ("direct --limit=5 -f", 0, "here 5 True ['1', '2'] 3 []\n" + LOG),
        ("--limit=many", 1, "Pass --help"),
        ("--help", 0, "--log_dir: Where to log."),
    ],
)
def test_a_program_with_flags(arguments, status, output):
    command = [sys.executable, "-c", PROGRAM, *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    assert output in done.stdout + done.stderr
    assert "hidden" not in done.stderr


def test_gfile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tf.gfile.MakeDirs("a/b")
    with tf.gfile.GFile("a/one", "w") as file:
        file.write("é\r\n")
        file.write(b"two")
        assert file.size() == 7
    assert list(tf.gfile.Open("a/one")) == ["é\r\n", "two"]
    assert tf.gfile.FastGFile(b"a/one", "rb").read(2) == "é".encode()
    tf.gfile.Copy("a/one", "a/two")
    with pytest.raises(tf.errors.AlreadyExistsError, match="a/two"):
        tf.gfile.Rename("a/one", "a/two")
    assert tf.gfile.Glob("a/*") == ["a/b", "a/one", "a/two"]
    tf.gfile.Rename("a/one", "a/two", overwrite=True)
    assert list(tf.gfile.Walk("a")) == [("a", ["b"], ["two"]), ("a/b", [], [])]
    tf.gfile.DeleteRecursively("a")
    assert not tf.io.gfile.exists("a")
    with pytest.raises(tf.errors.NotFoundError, match="a/two"):
        tf.gfile.GFile("a/two").read()
    with pytest.raises(tf.errors.UnimplementedError, match="only local files"):
        tf.gfile.Exists("scheme://folder/file")


def test_compat():
    assert tf.compat.as_bytes("é") == b"\xc3\xa9"
    assert tf.compat.as_str(b"\xc3\xa9") == "é"
    assert tf.compat.as_str_any(3) == "3"
    with pytest.raises(TypeError, match="text or bytes"):
        tf.compat.as_text(3)


def test_test_case():
    class Example(tf.test.TestCase):
        def test_passes(self):
            v = tf.Variable([2.0])
            self.evaluate(v.initializer)
            with self.test_session():
                self.assertAllEqual(tf.square(v).eval(), [4])
            self.assertAllClose({"v": v}, {"v": [2.000001]})

        def test_values_differ(self):
            self.assertAllClose(tf.constant([1.0]), [1.1])

        def test_shapes_differ(self):
            self.assertAllEqual([1, 1], 1)

    result = unittest.defaultTestLoader.loadTestsFromTestCase(Example).run(unittest.TestResult())
    failed = [case.id().rpartition(".")[2] for case, _ in result.failures]
    assert (failed, result.errors) == (["test_shapes_differ", "test_values_differ"], [])


def test_keras_mnist(tmp_path):
    (images, labels), (test_images, _) = tf.keras.datasets.mnist.load_data(tmp_path / "none.npz")
    assert (images.shape, images.dtype, len(test_images)) == ((60000, 28, 28), np.uint8, 10000)
    assert images.flags.writeable
    assert tf.keras.utils.to_categorical(labels[:2]).tolist() == np.eye(6)[[5, 0]].tolist()
    np.savez(tmp_path / "own.npz", x_train=1, y_train=2, x_test=3, y_test=4)
    assert tf.keras.datasets.mnist.load_data(tmp_path / "own.npz") == ((1, 2), (3, 4))
