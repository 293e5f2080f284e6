from tailrace.runner.check import check_program


def lacking(path):
    return [(file, line, message.split(":")[0]) for file, line, message in check_program(path)]


def test_follows_imports_and_variables_without_running_anything(write):
    script = """
        raise SystemExit("this is never run")
        def build(weights=tf.absent_default):
            return tf.nn.softmax(tf.nn.absent_op(weights)).anything
        import tensorflow as tf
        import tensorflow.absent_module
        from tensorflow.examples.tutorials.mnist import input_data, absent_member
        training = tf.train
        training.GradientDescentOptimizer.minimize, training.AbsentOptimizer
        input_data.read_data_sets, tf.Session.absent_method, tf.float32.anything
        def shadowed(tf):
            training = []
            return tf.anything, training.append
        """
    assert [found[1:] for found in lacking(write("model.py", script))] == [
        (2, "tf.absent_default"),
        (3, "tf.nn.absent_op"),
        (5, "tf.absent_module"),
        (6, "tf.examples.tutorials.mnist.absent_member"),
        (8, "tf.train.AbsentOptimizer"),
        (9, "tf.Session.absent_method"),
    ]


def test_reads_python_2_and_notebooks(write):
    write("old.py", "import tensorflow as tf\nprint tf.absent / 2")
    assert lacking("old.py") == [("old.py", 2, "tf.absent")]
    write("lesson.ipynb", ["import tensorflow as tf", "!ls\ntf.absent"])
    assert lacking("lesson.ipynb") == [("lesson.ipynb[cell 3]", 2, "tf.absent")]


def test_a_folder_is_checked_to_the_end_and_sets_the_exit_status(write, tailrace):
    write("broken.py", "x = 1\nx = = 2")
    write("fine.py", "import tensorflow as tf\ntf.Session")
    for name in "deep/model.py", ".hidden/model.py", "env/lib/model.py":
        write(name, "import tensorflow as tf\ntf.absent")
    write("env/pyvenv.cfg", "")
    status, output, _ = tailrace("check", ".")
    broken, model, summary = output.replace("\\", "/").splitlines()
    assert status == 1
    assert broken.startswith("./broken.py:2: cannot parse")
    assert model.startswith("./deep/model.py:2: tf.absent: ")
    assert summary.startswith("1 of 3 files")
    assert tailrace("check", "fine.py")[0] == 0
    assert lacking("absent.py") == [("absent.py", 1, "cannot read")]
