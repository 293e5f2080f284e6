import bz2
import gzip
import itertools
import lzma
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tailrace.datasets import files
from tailrace.datasets.dataset import DataError
from tailrace.datasets.loading import load
from tailrace.datasets.tables import parsing, short_cells
from tailrace.datasets.tables.head import Head


def parsed(text, width=2, mark="."):
    return short_cells.parse(text, Head(";", mark, width, None, None, 1, frozenset(), ()))


@pytest.mark.parametrize("mark", ".,")
def test_each_cell_gets_the_bits_of_pythons_float_or_keeps_its_spelling(mark):
    random, plain = np.random.default_rng(0), re.compile(rf"-?(?!0\d)(?=.*\d)\d*[{mark}]?\d*", re.A)
    cells = ["".join(x) for n in range(5) for x in itertools.product("-.,07/:\0é", repeat=n)]
    for digits in random.integers(0, 10 ** random.integers(1, 10, 6000)).astype(str).tolist():
        at = int(random.integers(len(digits) + 1))
        cells.append("-" * random.integers(2) + digits[:at] + mark * (at % 3 > 0) + digits[at:])
    cells += ["a" * 20, "a" * 19, "b" + "a" * 19, "a" * 19 + "b", "a" * 9 + "b" + "a" * 10] * 2
    numbers, others = parsed("".join(f"{cell};1\n" for cell in cells), mark=mark)
    is_plain = [bool(plain.fullmatch(x)) and len(x.removeprefix("-")) <= 8 for x in cells]
    expected = [float(x.replace(",", ".")) for x in itertools.compress(cells, is_plain)]
    assert numbers[is_plain, 0].tobytes() == np.array(expected).tobytes()
    (spelt,), odd = others.values(), [x for x, y in zip(cells, is_plain, strict=True) if not y]
    assert_array_equal(spelt.rows, np.flatnonzero(np.logical_not(is_plain)))
    assert [spelt.texts[code] for code in spelt.codes] == odd
    assert spelt.texts == list(dict.fromkeys(odd))


@pytest.mark.parametrize(
    "odd", ["1\n2;3;4\n", "1\n2\n", "\n", " ;\n", '"1";2\n', "# a;b\n", "1;2", "a" * 65 + ";1\n"]
)
def test_lines_that_are_not_plain_rows_are_left_to_other_parsers(odd):
    assert_array_equal(parsed("1;2\n")[0], [[1, 2]])
    assert parsed("1;2\n" + odd) is None


CELLS = ["", " ", "?", "NA", "nan", " 7 ", "1e3", "+4", "5.", "1,234", "-2,5", "1.250", "5 mm", "é"]


@pytest.mark.parametrize("seed", range(12))
def test_a_table_is_read_as_the_careful_parser_reads_it(tmp_path, monkeypatch, seed):
    random, mark = np.random.default_rng(seed), ".,"[seed % 2]
    cells = np.char.replace(random.normal(size=(300, 4)).round(2).astype(str), ".", mark)
    is_odd = random.random(cells.shape) < [0.5, 0.1, 0.01, 0]
    cells[is_odd] = random.choice(CELLS + ["007"] * (seed > 5), is_odd.sum())
    (path := tmp_path / "t").write_text("\r\n".join(map(";".join, [list("abcd"), *cells])), "utf-8")
    monkeypatch.setattr(parsing, "CHARACTERS_AT_ONCE", 500)
    quick = parsing.read_table(str(path))
    monkeypatch.setattr(short_cells, "parse", lambda *_: None)
    for name in "plain_numbers", "plain_columns":
        monkeypatch.setattr(parsing.blocks, name, lambda *_: None)
    careful = parsing.read_table(str(path))
    assert_array_equal(quick.numbers, careful.numbers)
    assert_array_equal(quick.lines, careful.lines)
    assert quick.words == careful.words != {}


@pytest.mark.parametrize("packer", [gzip, bz2, lzma])
def test_a_packed_table_is_read_up_to_its_limit(tmp_path, monkeypatch, packer):
    text = b"x,label\n" + b"1.5,a\n2.5,b\n" * 5000
    (path := tmp_path / "packed").write_bytes(packer.compress(text))
    monkeypatch.setattr(files, "LARGEST_TEXT", len(text))
    assert load(path).features.sum() == 20_000
    monkeypatch.setattr(files, "LARGEST_TEXT", len(text) - 1)
    with pytest.raises(DataError, match="packed: it unpacks to over 60,007 bytes"):
        load(path)
