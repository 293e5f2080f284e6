import os

import pytest
from random_graphs import Jumble, Network, check_random_graph


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_GRAPHS", 100))))
@pytest.mark.parametrize("kind", [Network, Jumble])
def test_native_agrees_with_interpreter_under_any_plan(kind, seed, monkeypatch):
    check_random_graph(kind, seed, monkeypatch)
