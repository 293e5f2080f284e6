import json
import os

import pytest
from jupyter_client.manager import KernelManager


def test_cells_share_their_names_and_show_their_last_values(write, tailrace):
    cells = [
        "%matplotlib inline\nimport tensorflow as tf\nfrom __future__ import division\ntf.add?",
        "%%time\nx = 7 / 2\nx",
        "",
        "  x + 1;",
        "for _ in range(2):\n    %time y = (7\n    %len('abcd'))\ny, tf.__name__",
        "print('''\n!not a command''', 1\n!= 2)  # it's (",
    ]
    expected = "3.5\n(3, 'tailrace.v1')\n\n!not a command True\n"
    assert tailrace("run", write("lesson.ipynb", cells)) == (0, expected, "")


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_commands_run_beside_the_notebook_but_install_nothing(write, tailrace):
    cells = [
        "name = 'made'\n!mkdir {name}\n%cd made\n%env COLOR=blue",
        "%%writefile helper.py\nsize = 4",
        "%run helper.py\nlines = !echo $COLOR $size; ls ..\nlines",
        "!echo pip install tensorflow==1.15",
        "%%html\n<b>bold</b>",
    ]
    status, output, errors = tailrace("run", write("folder/lesson.ipynb", cells))
    assert (status, output) == (0, "['blue 4', 'lesson.ipynb', 'made']\n")
    assert "skipped `!echo pip install tensorflow==1.15`" in errors
    assert "skipped `%%html`" in errors


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_a_cell_may_be_a_script_and_a_command_may_print_any_bytes(write, tailrace):
    cells = ["%%sh\nprintf 'a\\377' > \"it's\"", "lines = !cat it*\nlen(lines[0])"]
    assert tailrace("run", write("lesson.ipynb", cells)) == (0, "2\n", "")


def test_each_cell_draws_on_a_fresh_figure(write, tailrace):
    cells = ["import matplotlib.pyplot as plt\nplt.plot([1]);", "len(plt.gca().lines)"]
    assert tailrace("run", write("lesson.ipynb", cells), MPLBACKEND="agg")[:2] == (0, "0\n")


def test_python_2_in_one_cell_or_in_the_metadata_counts_for_all(write, tailrace):
    assert tailrace("run", write("a.ipynb", ["7 / 2", "print 'old'"])) == (0, "3\nold\n", "")
    write("b.ipynb", ["7 / 2"], language_info={"version": "2.7.12"})
    assert tailrace("run", "b.ipynb") == (0, "3\n", "")


def test_format_3(write, tailrace):
    document = {"worksheets": [{"cells": [{"cell_type": "code", "input": ["6 * 7"]}]}]}
    assert tailrace("run", write("old.ipynb", json.dumps(document))) == (0, "42\n", "")


@pytest.mark.parametrize("line", ["[][0]", "x = = 1"])
@pytest.mark.parametrize("first", ["print(1)", "print 1"])
def test_an_error_names_the_cell_and_the_line(write, tailrace, first, line):
    cells = [first, f"%matplotlib inline\n{line}", "print('not reached')"]
    status, output, errors = tailrace("run", write("lesson.ipynb", cells))
    assert status == 1
    assert "not reached" not in output
    assert 'lesson.ipynb[cell 3]", line 2' in errors
    assert f"    {line}\n" in errors
    assert errors.count("File ") == 1


@pytest.mark.parametrize("text", ["<html>", "[]", "{}"])
def test_a_file_that_is_no_notebook(write, tailrace, text):
    status, _, errors = tailrace("run", write("page.ipynb", text))
    assert status == 1
    assert "page.ipynb is not a Jupyter notebook" in errors


def test_the_extension_in_a_real_kernel(tmp_path, monkeypatch):
    for variable in "IPYTHONDIR", "JUPYTER_DATA_DIR":
        monkeypatch.setenv(variable, str(tmp_path))
    manager = KernelManager(ip="127.0.0.1")
    manager.start_kernel()
    client, messages = manager.client(), []
    try:
        client.start_channels()
        client.wait_for_ready(timeout=120)
        for cell in [
            "%load_ext tailrace",
            "import numpy, tensorflow as tf",
            "int(tf.Session().run(tf.constant(6) * 7)), tf.__name__, hasattr(numpy, 'int')",
        ]:
            reply = client.execute_interactive(cell, output_hook=messages.append, timeout=120)
            assert reply["content"]["status"] == "ok", reply["content"]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    results = [each["content"]["data"] for each in messages if each["msg_type"] == "execute_result"]
    assert results == [{"text/plain": "(42, 'tailrace.v1', False)"}]


def test_the_last_result_is_there_before_any_result(write, tailrace):
    cells = ["print([_])", "1 + 1", "print(_)"]
    assert tailrace("run", write("main.ipynb", cells)) == (0, "['']\n2\n2\n", "")
