import pytest


@pytest.fixture(params=["interpreter", "native"])
def executor(request, monkeypatch):
    monkeypatch.setenv("TAILRACE_EXECUTOR", request.param)
    return request.param


@pytest.fixture
def native(monkeypatch):
    monkeypatch.setenv("TAILRACE_EXECUTOR", "native")
