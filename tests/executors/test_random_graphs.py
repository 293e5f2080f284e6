import os

import pytest
from random_graphs import check_random_graph


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_GRAPHS", 120))))
def test_native_agrees_with_interpreter_under_any_plan(seed, monkeypatch):
    check_random_graph(seed, monkeypatch)
