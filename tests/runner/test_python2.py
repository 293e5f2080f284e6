"""The expected output is what Python 2.7.18 prints, with NumPy 1.16."""

import pytest

from tailrace.runner import source

PROGRAMS = {
    "division": (
        "print 7 / 2, -7 / 2, 7.0 / 2, 7 / 2.0, True / 2, 10L ** 20 / 3",
        "3 -4 3.5 3.5 0 33333333333333333333",
    ),
    "future division": (
        '"Doc."\nfrom __future__ import division\nprint 7 / 2, range(2), __doc__',
        "3.5 [0, 1] Doc.",
    ),
    "arrays": (
        "import numpy as np\n"
        "a = np.array([7, 9]); b = a; b /= 2; c = np.ones(2); d = c; d[:1] /= 2; d /= 2\n"
        "print a, a / [2, 2], 7 / a, a / 2.0, np.int32(7) / 2, c",
        "[3 4] [1 2] [2 1] [1.5 2. ] 3 [0.25 0.5 ]",
    ),
    "a target is evaluated once": (
        "class Box:\n    size = 9\n    size /= 2\n"
        "boxes, items, places = [Box], [9, 9], [0, 1]\n"
        "boxes.pop().size /= 3; items[places.pop()] /= 2\n"
        "print Box.size, items",
        "1 [9, 4]",
    ),
    "division methods": (
        "class Old(object):\n"
        "    def __div__(self, other): return 'div'\n"
        "    def __rdiv__(self, other): return 'rdiv'\n"
        "    def __truediv__(self, other): return 'true'\n"
        "x = Old(); x /= 2\n"
        "print Old() / 2, 2 / Old(), x",
        "div rdiv div",
    ),
    "files of either mode": (
        "import cPickle, csv\n"
        "cPickle.dump([1], open('a', 'w'))\n"
        "with open('b', 'wb') as out: csv.writer(out).writerow([2, 'x'])\n"
        "print cPickle.load(open('a')), list(csv.reader(open('b', 'rb'))),\n"
        "print open('b', 'rU').read(1).decode('utf-8'), unicode('y', 'utf-8')",
        "[1] [['2', 'x']] 2 y",
    ),
    "round": (
        "print round(2.5), round(-0.5), round(0.125, 2), round(2.675, 2), round(25, -1), round(7)",
        "3.0 -1.0 0.13 2.67 30.0 7.0",
    ),
    "lists": (
        "print range(2) + map(abs, [-2]) + zip('a', 'b') + {1: 2}.keys(),\n"
        "print filter(str.isdigit, 'a1')",
        "[0, 1, 2, ('a', 'b'), 1] 1",
    ),
    "own names win over builtins": (
        "def filter(x): return x\ndef f(long, input): return input(long)\n"
        "print filter(1), f(-2, abs)",
        "1 2",
    ),
    "tabs": ("if 1:\n        x = '''\n\t'''\n\tprint len(x)", "2"),
    "old syntax": (
        "def f((a, b)): return `a + b`\n"
        "try: raise ValueError, 'bad'\n"
        "except ValueError, error: print error, f((1, 010)), 1 <> 2, ur'\\d', 'C:\\users'",
        "bad 9 True \\d C:\\users",
    ),
    "library": (
        "import cPickle, itertools\nfrom StringIO import StringIO\n"
        "print cPickle.loads(b'U\\x01\\xe9.') == '\\xe9', itertools.izip([1], [2]).next(),\n"
        "print sorted([1, 2], cmp=lambda a, b: cmp(b, a)), iter([5]).next(), {1: 2}.has_key(1)",
        "True (1, 2) [2, 1] 5 True",
    ),
    "only xrange gives it away": ("print(sum(xrange(7 / 2)))", "3"),
    "only a chevron gives it away": ("import sys\nprint >>sys.stdout, 7 / 2", "3"),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_means_what_it_did(name, capsys):
    text, expected = PROGRAMS[name]
    exec(compile(source.parse(text, "old.py").tree, "old.py", "exec"), {})
    assert capsys.readouterr().out == expected + "\n"


@pytest.mark.parametrize(
    "text",
    [
        "x = 7 / 2",
        "from six.moves import xrange\nxrange(2)",
        "import six\nsix.iteritems({})",
        "try:\n    import cPickle\nexcept ImportError:\n    pass",
        "text = unicode if sys.version_info[0] == 2 else str",
        "def unused():\n    return xrange(2)\nprint(f'{1}')",
        "def unused():\n    return xrange(2)\nprint(1, end='')",
    ],
)
def test_source_that_python_3_runs_stays_python_3(text):
    assert source.parse(text, "new.py").version == 3


def test_a_syntax_error_points_at_the_mistake_and_not_at_a_print():
    with pytest.raises(SyntaxError) as caught:
        source.parse("print 1\nprint 2\nx = = 3\n", "old.py")
    assert (caught.value.filename, caught.value.lineno, caught.value.text) == (
        "old.py",
        3,
        "x = = 3",
    )


def test_the_version_can_be_given(write, tailrace):
    write("plain.py", "print(7 / 2)")
    assert tailrace("run", "--python", "2", "plain.py")[1] == "3\n"
    assert tailrace("run", write("shebang.py", "#!/usr/bin/env python2\nprint(7 / 2)"))[1] == "3\n"
    write("guess.py", "print(7 / 2 or xrange)")
    assert "guess.py uses xrange" in tailrace("run", "guess.py")[2]
    assert tailrace("run", "--python", "3", "guess.py") == (0, "3.5\n", "")


def test_own_modules_are_python_2_and_libraries_are_not(write, tailrace, tmp_path):
    write("project/tools/__init__.py", "from halves import half")
    write("project/tools/halves.py", "def half(number):\n    return number / 2")
    write("shared/thirds.py", "third = 7 / 3")
    write("site/quarters.py", "quarter = 7 / 4")
    write("site/quarters-1.0.dist-info/METADATA", "")
    script = """
        import sys
        reload(sys)
        sys.setdefaultencoding("utf-8")
        sys.path += ["shared", "site"]
        import colorsys, quarters, thirds, tools
        print tools.half(7), thirds.third, quarters.quarter, colorsys.rgb_to_hsv(1, 2, 2)[1]
        """
    result = tailrace("run", write("project/main.py", script), PYTHONDONTWRITEBYTECODE="")
    assert result == (0, "3 2 1.75 0.5\n", "")
    assert list(tmp_path.glob("project/**/*.pyc")) == []


def test_a_python_3_script_may_import_python_2(write, tailrace):
    write("old.py", "print 7 / 2")
    assert tailrace("run", write("new.py", "import old\nprint(7 / 2)")) == (0, "3\n3.5\n", "")


def test_tracebacks_show_the_original_lines(write, tailrace):
    script = """
        def f((a, b)):
            '''Unpacking this argument takes Python 3 another line.'''
            print a / b
        f((1, 0))
        """
    status, _, errors = tailrace("run", write("old.py", script))
    assert status == 1
    assert "line 4, in <module>\n    f((1, 0))\n" in errors
    assert "line 3, in f\n    print a / b\nZeroDivisionError" in errors


def test_integer_tensors_divide_to_integers(write, tailrace):
    script = """
        import tensorflow as tf
        print tf.Session().run([tf.constant(7) / 2, 7 / tf.constant(2), tf.constant(7.0) / 2])
        """
    assert tailrace("run", write("old.py", script)) == (0, "[3, 3, 3.5]\n", "")
