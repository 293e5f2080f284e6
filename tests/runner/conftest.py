import json
import os
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TAILRACE_CACHE", str(tmp_path_factory.getbasetemp() / "runner-cache"))


@pytest.fixture
def write(tmp_path):
    """Writes a text file, or a notebook from a list of cells, and returns its relative path."""

    def write_file(name, content, **metadata):
        if isinstance(content, list):
            cells = [{"cell_type": "markdown", "source": "# A title"}]
            cells += [{"cell_type": "code", "source": cell.splitlines(True)} for cell in content]
            content = json.dumps({"nbformat": 4, "metadata": metadata, "cells": cells})
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(content).lstrip("\n"), encoding="utf-8")
        return name

    return write_file


@pytest.fixture
def python():
    """Runs Python, and returns its exit status, output and error output."""

    def run(*arguments, **variables):
        command, environment = [sys.executable, *arguments], os.environ | variables
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
        return done.returncode, done.stdout, done.stderr

    return run


@pytest.fixture
def tailrace(python):
    return lambda *arguments, **variables: python("-m", "tailrace", *arguments, **variables)
