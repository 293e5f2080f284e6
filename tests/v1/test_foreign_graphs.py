"""Graphs with operations that tailrace lacks or will not run, and files that are no graphs."""

from pathlib import Path

import numpy as np
import pytest
from google.protobuf import text_format

import tailrace.v1 as tf
from tailrace.v1.framework.signatures import SIGNATURES
from tailrace.v1.importing import translations, unavailable

META = Path(__file__).parent / "saved" / "mlp" / "model.meta"
FLOAT = 'attr { key: "T" value { type: DT_FLOAT } }'
X = 'node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }'


def import_text(text):
    tf.import_graph_def(text_format.Parse(text, tf.GraphDef()), name="")


def test_each_op_type_that_is_shared_with_tensorflow_is_defined_and_permitted():
    assert all(map(translations.is_known, translations.RENAMED))
    for op_type in SIGNATURES:
        unavailable.require(op_type)


def test_an_unknown_operation_fails_only_the_runs_that_need_it(session):
    import_text(f"""{X}
        node {{ name: "odd" op: "Zeta" input: "x" }}
        node {{ name: "after" op: "Neg" input: "odd:1" {FLOAT} }}
        node {{ name: "beside" op: "Neg" input: "x" {FLOAT} }}""")
    assert session.run("beside:0", {"x:0": 2}) == -2
    assert session.run("after:0", {"odd:1": 3}) == -3
    with pytest.raises(tf.errors.UnimplementedError, match='needs the imported Zeta "odd"'):
        session.run("after:0", {"x:0": 2})


@pytest.mark.parametrize(
    ("rest", "problem"),
    [
        ('op: "Neg" attr { key: "novel" value { i: 1 } }', "attribute novel=1"),
        ('op: "Cast"', "lacks the attribute 'DstT'"),
        ('op: "MatMul"', "MatMul"),
        ('op: "Assign" input: "x"', "x:0, which is not a variable"),
        ('op: "Merge" input: "x"', "two sides of one tf.cond"),
        ('op: "Neg" attr { key: "_tailrace" value { s: "{" } }', "Expecting"),
    ],
)
def test_a_node_that_cannot_be_built_says_why(session, rest, problem):
    import_text(f'{X} node {{ name: "y" input: "x" {rest} }}')
    with pytest.raises(tf.errors.UnimplementedError, match=problem):
        session.run("y", {"x:0": 1})


def test_an_old_placeholder_without_a_shape_takes_any(session):
    import_text(X[:-1] + 'attr { key: "shape" value { shape { } } } }')
    assert session.run("x:0", {"x:0": [1, 2]}).shape == (2,)


def test_names_that_differ_only_in_case_are_both_kept(session):
    import_text(X + X.replace('"x"', '"X"'))
    assert [op.name for op in session.graph.get_operations()] == ["x", "X"]
    assert tf.constant(1, name="x").name == "x_1:0"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('node { name: "y" op: "Neg" input: "x" }', "needs 'x', which is not in the graph"),
        ('node { name: "y" op: "Neg" input: "y" }', "'y' depends on itself"),
        (X + X, "two nodes named 'x'"),
    ],
)
def test_an_unsound_graph_adds_nothing(text, problem):
    with pytest.raises(ValueError, match=problem):
        import_text(text)
    assert not tf.get_default_graph().get_operations()


@pytest.mark.parametrize("as_tensorflow_writes_it", [False, True])
def test_a_saved_graph_neither_calls_python_nor_touches_files(tmp_path, as_tensorflow_writes_it):
    present, absent, calls = tmp_path / "present", tmp_path / "absent", []
    present.write_text("text")
    tf.read_file(str(present), name="read")
    tf.write_file(str(absent), "text", name="write")
    tf.matching_files(str(tmp_path / "*"), name="list")
    tf.py_func(lambda: calls.append(1), [], [], name="call")
    graph_def = tf.get_default_graph().as_graph_def()
    for node in graph_def.node if as_tensorflow_writes_it else ():
        node.attr.pop("_tailrace", None)
    with tf.Session(graph=tf.Graph()) as session:
        tf.import_graph_def(graph_def, name="")
        for name in ("read", "write", "list", "call"):
            with pytest.raises(tf.errors.UnimplementedError, match="may not call Python, or read"):
                session.run(name)
    assert not calls and not absent.exists()


def test_an_initializer_does_not_read_the_checkpoint_that_a_file_names(session):
    tf.get_variable("dense/bias", [4])
    tf.train.init_from_checkpoint(META.with_suffix(""), {"dense/": "dense/"})
    message = tf.train.export_meta_graph()
    with tf.Session(graph=tf.Graph()) as second:
        tf.train.import_meta_graph(message)
        with pytest.raises(tf.errors.UnimplementedError, match="RestoreTensor"):
            second.run(tf.global_variables_initializer())


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"x,y\n1,2\n",
        b"\x08\x01",
        np.random.default_rng(0).bytes(500),
        META.read_bytes()[:20_000],
        META.read_bytes()[:-10],
        META.with_name("frozen.pb").read_bytes(),
    ],
    ids=["empty", "table", "other message", "noise", "half", "nearly all", "GraphDef"],
)
def test_a_file_that_is_no_meta_graph(tmp_path, content):
    (tmp_path / "m.meta").write_bytes(content)
    with pytest.raises(OSError, match=r"m\.meta: it is not a MetaGraphDef, or it is cut short"):
        tf.train.import_meta_graph(tmp_path / "m.meta")


def test_a_folder_that_is_no_saved_model(session, tmp_path):
    with pytest.raises(OSError, match=r"No saved_model\.pb"):
        tf.saved_model.load(session, ["serve"], tmp_path)
    (tmp_path / "saved_model.pb").write_bytes(META.read_bytes())
    with pytest.raises(OSError, match="it is not a SavedModel"):
        tf.saved_model.load(session, ["serve"], tmp_path)
