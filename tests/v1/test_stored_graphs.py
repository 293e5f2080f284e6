"""Graphs that earlier versions of tailrace saved must run for ever, and give the same answers."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import tailrace.v1 as tf
from tailrace.v1.framework import serialization
from tailrace.v1.framework.attributes import OWN_VERSION


@pytest.mark.parametrize("version", range(1, OWN_VERSION + 1))
def test_a_stored_graph_predicts_and_trains_as_it_did(version, session):
    folder = Path(__file__).parent / "saved" / f"version_{version}"
    tf.train.import_meta_graph(folder / "model.meta").restore(session, folder / "model")
    found = runpy.run_path(str(folder / "record.py"))["answers"](session)
    np.testing.assert_allclose(found, json.loads((folder / "answers.json").read_text()), rtol=1e-5)


def test_an_operation_of_a_later_version_refuses_to_run(session, monkeypatch):
    monkeypatch.setattr(serialization, "OWN_VERSION", OWN_VERSION + 1)
    with tf.Graph().as_default():
        x = tf.constant(3.0, name="x")
        tf.identity(tf.gradients(x * x, x)[0], name="slope")
        message = tf.train.export_meta_graph()
    tf.train.import_meta_graph(message)
    assert session.run("x:0") == 3
    with pytest.raises(tf.errors.UnimplementedError, match=r"format version .*upgrade tailrace"):
        session.run("slope:0")
