"""tailrace gives the answers that were recorded from TensorFlow 1.15."""

import functools
import json

import pytest
from recorded import observe

import tailrace.v1 as tf

CASES = [
    pytest.param(family, name, case, id=f"{family}-{name}")
    for family in observe.families()
    for name, case in observe.cases(family).items()
]


@functools.cache
def answers(family):
    return json.loads(observe.answers_path(family).read_text())


def flattened(data, path=""):
    """Each leaf under its path, so that a failure says just where the difference is."""
    if not isinstance(data, dict | list) or not data:
        return {path: data if data != [] else "empty"}
    items = data.items() if isinstance(data, dict) else enumerate(data)
    return dict(pair for key, part in items for pair in flattened(part, f"{path}/{key}").items())


def agree(ours, theirs):
    if isinstance(theirs, float):
        return ours == pytest.approx(theirs, rel=1e-4, abs=1e-5, nan_ok=True)
    return ours == theirs


@pytest.mark.parametrize(("family", "name", "case"), CASES)
def test_agrees_with_tensorflow(family, name, case):
    outcome = observe.observe(tf, case)
    message = outcome.pop("message", None)
    expected = answers(family)[name]
    assert outcome.get("raises") == expected.get("raises"), message
    ours, theirs = flattened(outcome), flattened(expected)
    pairs = {path: (ours.get(path, "absent"), theirs.get(path, "absent")) for path in ours | theirs}
    differences = [f"{path}: {a} != {b}" for path, (a, b) in pairs.items() if not agree(a, b)]
    assert not differences, "\n".join(differences[:12])
