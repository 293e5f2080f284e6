"""The readers, each in a process with a cap on its memory and time."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on memory")

OUTCOMES = {
    "idx": r"ValueError.*case.*over 4,294,967,296 bytes",
    "record": r"DataLossError.*case.*record at offset 0 unpacks to over",
    "line": r"DataLossError.*case.*a line unpacks to over 67,108,864",
    "libsvm_text": r"DataError.*case.*unpacks to over 67,108,864",
    "table_rows": r"DataError.*case.*unpacks to over 67,108,864",
    "table_line": r"DataError.*case.*unpacks to over 67,108,864",
    "table_width": r"DataError.*case:1.*past the limit of 1,048,576 features",
    "libsvm_width": r"DataError.*case.*past the limit",
    "npz_header": r"DataError.*case: x.*promises float64 \(2, 268435456\), but 0 bytes follow",
    "npz_size": r"DataError.*case: x.*over 4,294,967,296 bytes",
    "borrowed_keys": r"DataLossError.*case.*borrows too much",
    "shared_bytes": r"DataLossError.*case.*two tensors in one place",
    "repeated_value": r"read \['Const'\]",
    "short_lists": r"ValueError.*case.*the limit is 67,108,864",
    "endless_lists": r"read \['Const', 'Unavailable'\]",
    "nested_text": r"OSError.*case.*not a MetaGraphDef",
    "nested_loops": r"ValueError.*case.*over 50 loops",
    "branches_within_the_limit": r"read True",
    "huge_graph": r"OSError.*case.*over 2,147,483,648 bytes",
    "nested_json": r"ValueError.*case.*do not make a model",
}


def run(script, argument):
    command = [sys.executable, Path(__file__).parent / script, argument]
    return json.loads(subprocess.check_output(command, timeout=300))


def test_a_spoiled_file_is_read_or_is_refused_by_name():
    counts = run("fuzz.py", "40")
    assert len(counts) == 12
    assert {name: x for name, x in counts.items() if set(x) != {"read", "refused"}} == {}


def test_a_file_past_a_limit_is_refused_within_the_caps(tmp_path):
    found = run("bombs.py", tmp_path)
    assert found.keys() == OUTCOMES.keys()
    assert {name: x for name, x in found.items() if not re.match(OUTCOMES[name], x)} == {}
