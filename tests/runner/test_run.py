import multiprocessing

import pytest

SCRIPTS = {
    "surroundings": """
        "The docstring."
        import pickle, sys, __main__, sibling
        class Point: pass
        print(__name__, __file__, __doc__, __spec__, __package__, __main__.Point is Point)
        print(sys.argv, sys.path, sibling.__file__, 7 / 2)
        print(type(pickle.loads(pickle.dumps(Point()))))
        """,
    "exit status": "import atexit, sys; atexit.register(print, 'bye'); sys.exit(3)",
    "exit message": "raise SystemExit('no data')",
    "interrupt": "raise KeyboardInterrupt",
    "chained error": """
        import sibling
        try:
            sibling.fail()
        except ZeroDivisionError as error:
            raise ValueError("later") from error
        """,
    "error during an import": "import sibling, failing",
    "syntax error": "x = 1\ny = (x +)",
    "syntax error in a module": "import unparsable",
    "python 3 with a slip": "name = f'{1}'\nprint name",
    "own hook": """
        import sys, traceback
        sys.excepthook = lambda kind, error, frames: print(traceback.format_tb(frames))
        [][0]
        """,
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_behaves_as_under_python(write, python, tailrace, name):
    write("project/sibling.py", "def fail():\n    1 / 0")
    write("project/failing.py", "import sibling\nsibling.fail()")
    write("project/unparsable.py", "def f(:")
    command = [write("project/main.py", SCRIPTS[name]), "--", "--profile", "-h", "two words"]
    assert tailrace("run", *command) == python(*command)


def test_siblings_import_under_a_safe_path(write, tailrace):
    write("project/sibling.py", "print('found')")
    script = write("project/main.py", "import sibling")
    assert tailrace("run", script, PYTHONSAFEPATH="1") == (0, "found\n", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "required: SCRIPT"), (["absent.py"], "absent.py: there is no such"), (["."], "a folder")],
)
def test_a_script_that_cannot_be_run(tailrace, arguments, message):
    status, _, errors = tailrace("run", *arguments)
    assert status == 2
    assert message in errors


def test_tensorflow_is_tailrace_even_where_the_real_one_is_installed(write, tailrace):
    write("site/tensorflow/__init__.py", "raise SystemExit('the real one')")
    script = """
        import importlib.util
        import tensorflow.examples.tutorials.mnist.input_data as by_path
        import tensorflow as tf, tailrace.v1
        from tensorflow.examples.tutorials.mnist import input_data
        print(tf is tailrace.v1, by_path is input_data, input_data.__spec__.name)
        print(importlib.util.find_spec("tensorflow") is not None)
        import tensorflow.examples.absent
        """
    status, output, errors = tailrace("run", write("main.py", script), PYTHONPATH="site")
    assert output == "True True tailrace.v1.examples.tutorials.mnist.input_data\nTrue\n"
    assert status == 1
    assert "ModuleNotFoundError: No module named 'tensorflow.examples.absent'" in errors
    assert errors.count("File ") == 1


def test_heavy_libraries_wait_until_the_script_wants_them(write, tailrace):
    script = "import sys; print sorted({'numpy', 'scipy', 'fissix'} & set(sys.modules)), 'imported'"
    assert tailrace("run", write("main.py", script))[1] == "['fissix'] imported\n"
    assert tailrace("run", "main.py")[1] == "[] imported\n"


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_multiprocessing_children_get_tensorflow_and_python_2(write, tailrace, method):
    write("shared/halves.py", "def half(number):\n    return number / 2")
    script = """
        import multiprocessing, sys
        sys.path.append("shared")
        import halves, tensorflow as tf
        def work(number):
            return tf.__name__, halves.half(number)
        if __name__ == "__main__":
            with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
                print pool.apply_async(work, [7]).get(60)
        """
    result = tailrace("run", write("project/main.py", script), method)
    assert result == (0, "('tailrace.v1', 3)\n", "")


def test_the_profile_comes_last_however_the_script_ends(write, tailrace):
    script = """
        import sys
        import tensorflow as tf
        from tailrace.executors import profile
        x = tf.placeholder(tf.float32, [2])
        tf.Session().run(x * 2, {x: [1, 2]})
        print(profile.report())
        raise ValueError("the end")
        """
    status, report, errors = tailrace("run", "--profile", write("main.py", script))
    assert status == 1
    assert report.strip()
    assert errors.endswith("ValueError: the end\n" + report)


def test_a_latex_preamble_may_be_a_list(write, tailrace):
    script = """
        import matplotlib
        matplotlib.rcParams.update({"pgf.preamble": ["a", "b"], "text.latex.preamble": "c"})
        print(matplotlib.rcParams["pgf.preamble"], matplotlib.rcParams["text.latex.preamble"])
        """
    assert tailrace("run", write("main.py", script))[:2] == (0, "a\nb c\n")


def test_dropped_names_are_back_inside_a_run_only(write, python, tailrace):
    script = """
        import numpy as np
        from numpy import *
        print(np.int is int, np.float is float, np.infty, np.asscalar(np.ones(1)), [np.float32(1)])
        print(mat([[1, 2]]).T.shape, product([2, 3]))
        import scipy.misc, scipy.stats
        from scipy.misc import imresize
        print(scipy.misc.imresize is imresize, scipy.stats.norm.cdf(0))
        """
    expected = "True True inf 1.0 [1.0]\n(2, 1) 6\nTrue 0.5\n"
    assert tailrace("run", write("main.py", script)) == (0, expected, "")
    assert python("-c", "import numpy, tailrace.v1; print(hasattr(numpy, 'int'))")[1] == "False\n"
