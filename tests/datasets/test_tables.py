import gzip
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tailrace.datasets.dataset import DataError
from tailrace.datasets.loading import load, load_like, read_inputs
from tailrace.datasets.preprocessing import Preprocessing
from tailrace.datasets.tables import blocks as parser
from tailrace.datasets.tables import parsing, short_cells

NUMBERS = np.random.default_rng(0).integers(10, 9000, (30, 3)) / 4 + 0.25
CODES = np.repeat([0, 1, 2], 10)
KINDS = np.array(["ash", "elm", "oak"])[CODES]
HEADER = "height,girth,leaf area,kind\n"


def lines(*columns, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


BODY = lines(*NUMBERS.T, KINDS)
PLAIN = HEADER + BODY


@pytest.fixture
def write(tmp_path):
    def write(content, name="trees.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(params=["one block", "many blocks"])
def blocks(request, monkeypatch):
    if request.param == "many blocks":
        monkeypatch.setattr(parsing, "CHARACTERS_AT_ONCE", 20)


def names_of(data):
    return [data.classes[code] for code in data.labels]


SPELLINGS = {
    "plain": PLAIN,
    "no header": BODY,
    "label first": lines(KINDS, *NUMBERS.T),
    "gzip": gzip.compress(PLAIN.encode()),
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "tabs": PLAIN.replace(",", "\t"),
    "semicolons": PLAIN.replace(",", ";"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "thousands": lines(*([f'"{n:,}"' for n in column] for column in NUMBERS.T), KINDS),
    "aligned": "".join(
        f"{a:10} {b:10} {c:10}   {k}\n" for (a, b, c), k in zip(NUMBERS, KINDS, strict=True)
    ),
    "padded": PLAIN.replace(",", " , "),
    "quoted": '"' + PLAIN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "comments": "# trees, by hand\n" + PLAIN.replace("elm\n", "elm\n# 1,2,3,checked\n", 1),
    "title": "Survey,,,\n,,,\n" + BODY,
    "export details": "sep=,\nExported: today\n\n" + PLAIN,
    "gaps": PLAIN.replace("elm\n", "elm\n\n,,,\n  \n"),
    "trailing separator": PLAIN.replace("\n", ",\n"),
    "totals": PLAIN + "1,2,3,Total\n",
    "row numbers": "," + HEADER + lines(range(30), *NUMBERS.T, KINDS),
    "row names": HEADER + lines(range(1, 31), *NUMBERS.T, KINDS),
    "serial numbers": lines(10**6 + np.arange(30) ** 2, *NUMBERS.T, KINDS),
    "remarks": lines(*NUMBERS.T, [f'"tree {n},\nby the ""gate"""' for n in range(30)], KINDS),
    "units": HEADER + lines([f"{n} cm" for n in NUMBERS[:, 0]], *NUMBERS.T[1:], KINDS),
    "letter case": PLAIN.replace("elm", "ELM", 1).replace("oak", "oak.", 1),
    "counts": "30,3,ash,elm,oak\n" + lines(*NUMBERS.T, CODES),
    "counts below a title": "Survey\n30,3.0,ash,elm,oak\n" + lines(*NUMBERS.T, CODES),
    "one-hot": "a,b,c,ash,elm,oak\n" + lines(*NUMBERS.T, *np.eye(3, dtype=int)[CODES].T),
    "years": "2019,2020,2021,kind\n" + BODY,
    "padded row numbers": lines([f"{n:03}" for n in range(30)], *NUMBERS.T, KINDS),
    "numbered columns": "0,1,2,kind\n" + BODY,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_rows(write, blocks, spelling):
    path = write(SPELLINGS[spelling])
    data = load(path)
    assert_array_equal(data.features, NUMBERS)
    assert names_of(data) == list(KINDS)
    assert_array_equal(load_like(path, data.layout, data.classes).labels, data.labels)
    assert_array_equal(read_inputs([path], data.layout).features, NUMBERS)


def test_summary_says_what_was_understood(write):
    path = write("id," + HEADER + lines(range(30), *NUMBERS.T, KINDS) + "30,1,2,3,\n31,?,2,3,oak\n")
    assert load(path).summary == (
        f"{path}: 31 rows, 3 features (1 cell missing), label from column 'kind', 3 classes "
        "(ash, elm, oak); ignored column 'id' (an identifier); "
        "skipped 1 row with no label (line 32)"
    )


@pytest.mark.parametrize(
    ("written", "classes"),
    [
        (["10", "2", "-1"], ("-1", "2", "10")),
        (["+1", "1.0", "3e0"], ("1", "3")),
        (["007", "07", "7"], ("7", "007", "07")),
        (["a", "A", "=1+1"], ("=1+1", "A", "a")),
        (["NA", "EU", "AS"], ("AS", "EU", "NA")),
        (["None", "Mild", "n/a"], ("Mild", "None")),
        (["caf\u00e9", "cafe\u0301", "tea"], ("caf\u00e9", "tea")),
    ],
)
def test_class_names(write, written, classes):
    assert load(write(lines(*NUMBERS.T, np.array(written)[CODES]))).classes == classes


def test_whole_numbers_followed_by_fractions_lose_nothing(write, blocks):
    values = np.array([[3, 200], [255, 0]] * 10 + [[256, 7], [-1, 0.1], [1700000001, 5]])
    labels = np.arange(23) % 2
    text = lines(*([f"{n:.12g}" for n in column] for column in values.T), labels)
    assert_array_equal(load(write(text), label="last").features, values)


def test_a_bad_one_hot_row_is_skipped_and_reported(write):
    one_hot = np.eye(3, dtype=int)[CODES]
    one_hot[4] = 0
    data = load(write(lines(*NUMBERS.T, *one_hot.T)))
    assert_array_equal(data.labels, np.delete(CODES, 4))
    assert "skipped 1 row with no label (line 5)" in data.summary


@pytest.mark.parametrize("form", ["first", "last", "header", "grid header", "one-hot"])
def test_pixel_tables(write, form):
    digits = load("mnist")
    pixels, labels = digits.features[:40], digits.labels[:40]
    text = {
        "first": lines(labels, *pixels.T),
        "last": lines(*pixels.T, labels),
        "header": lines(["label", *labels], *([f"pixel{n}", *c] for n, c in enumerate(pixels.T))),
        "grid header": lines(
            ["label", *labels], *([f"{n // 28}x{n % 28}", *c] for n, c in enumerate(pixels.T))
        ),
        "one-hot": lines(*pixels.T, *np.eye(10, dtype=int)[labels].T),
    }[form]
    data = load(write(text))
    assert data.features.dtype == np.uint8
    assert data.layout.drawings
    assert_array_equal(data.features, pixels)
    assert names_of(data) == list(map(str, labels))
    # Any spelling suits a model that learned from any other.
    other = write(lines(labels, *(pixels / 255).T), "fractions.csv")
    for path, model in (other, data), (write(text), digits):
        scored = load_like(path, model.layout, model.classes)
        assert_allclose(scored.features, pixels, atol=1e-3)
        assert names_of(scored) == names_of(data)
    unlabelled = write(lines(*pixels.T), "unlabelled.csv")
    assert_array_equal(read_inputs([unlabelled], data.layout).features, pixels)
    with pytest.raises(DataError, match="no label"):
        load(unlabelled)


SOIL = np.array(["clay", "sand"])[np.arange(30) % 2]


@pytest.mark.parametrize(
    ("text", "offered"),
    [
        ("kind,a,b,c,soil\n" + lines(KINDS, *NUMBERS.T, SOIL), "--label kind .* --label soil"),
        (lines(CODES, *NUMBERS.T, np.arange(30) % 2), "--label 1 .* --label 5"),
        (lines(NUMBERS[:, 0], KINDS, np.arange(30) % 2), "--label 2 .* --label 3"),
        ("a,class,survived\n" + lines(NUMBERS[:, 0], KINDS, CODES), "class .* --label survived"),
        (lines(*NUMBERS.T), "no column looks like classes.*--label"),
    ],
)
def test_an_ambiguous_label_is_asked_for(write, text, offered):
    with pytest.raises(DataError, match=offered):
        load(write(text))


@pytest.mark.parametrize("choice", ["soil", "SOIL", "5", "last"])
def test_choosing_the_label(write, choice):
    data = load(write("kind,a,b,c,soil\n" + lines(KINDS, *NUMBERS.T, SOIL)), label=choice)
    assert names_of(data) == list(SOIL)
    assert data.layout.categories == {0: ("ash", "elm", "oak")}


def test_a_label_name_wins_over_position_but_a_coordinate_does_not(write):
    named = write("kind,Target,a,soil\n" + lines(KINDS, CODES, NUMBERS[:, 0], SOIL))
    assert_array_equal(load(named).labels, CODES)
    points = write("x,y,soil\n" + lines(NUMBERS[:, 0], CODES, SOIL))
    assert names_of(load(points)) == list(SOIL)


def test_scores_on_one_scale_are_features(write):
    scores = np.random.default_rng(0).permuted(np.tile(np.arange(30) % 10 + 1, (6, 1)), axis=1)
    assert load(write(lines(*scores, CODES * 2))).classes == ("0", "2", "4")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN + "1,2,oak\n", "trees.csv:32: it has 3 cells, where other rows have 4"),
        (PLAIN + "\n1,tall,3,oak\n", "trees.csv:33: column 'girth' holds 'tall', which is not a"),
        ("about " + BODY, "trees.csv:1: column 1 holds 'about "),
        (PLAIN + "1,2,inf,oak\n", "trees.csv:32: column 'leaf area' holds inf"),
        (PLAIN + '1,2,3,"oak\n4,5,6,elm\n', "trees.csv:32: a quote opens"),
        (PLAIN.encode() + b"1,2,3,ch\xeane\n", "trees.csv:32: it is not UTF-8"),
        (PLAIN.encode("utf-16"), "UTF-16"),
        (gzip.compress(PLAIN.encode())[:-20], "cut short"),
        ("more," + PLAIN, "trees.csv:1: it has 5 names, but rows have 4 cells"),
        (HEADER, "no rows below its header"),
        ("", "it is empty"),
        ("<!DOCTYPE html><p>404", "HTML"),
        (lines([f"{n},123" for n in range(1, 31)], KINDS, separator=";"), "decimals or thousands"),
        ("a,label\n" + lines(NUMBERS[:, 0], ["oak"] * 30), "every row is of class oak"),
        ("a,target\n" + lines(*NUMBERS.T[:2]), "30 different values in 30 rows"),
    ],
)
def test_a_bad_table_gets_its_line_and_cause(write, blocks, content, message):
    with pytest.raises(DataError, match=message):
        load(write(content))


def test_columns_are_matched_by_name(write):
    data = load(
        write("a,soil,leaf area,kind\n" + lines(NUMBERS[:, 0], SOIL, NUMBERS[:, 1], KINDS)),
        label="kind",
    )
    path = write("note,Leaf_Area,SOIL,a\nhi,2,Sand,1\n\nho,,peat,3\n", "new.csv")
    inputs = read_inputs([path], data.layout)
    assert inputs.names == [f"{path}:2", f"{path}:4"]
    assert_array_equal(inputs.features, [[1, 1, 2], [3, np.nan, np.nan]])
    assert "peat" in inputs.notes[0]
    with pytest.raises(DataError, match="lacks 1 column that the model needs: leaf area"):
        read_inputs([write("a,soil,area\n1,sand,2\n", "new.csv")], data.layout)


@pytest.mark.parametrize("row", ["1,2,3", "1,2,3,oak", "1,2,3,", "leaf area,girth,height\n3,2,1"])
def test_one_row_to_classify(write, row):
    layout = load(write(PLAIN)).layout
    assert_array_equal(read_inputs([write(row, "new.csv")], layout).features, [[1, 2, 3]])


def test_a_row_of_known_words_is_no_header(write):
    layout = load(write(lines(SOIL, KINDS, CODES)), label="last").layout
    inputs = read_inputs([write("sand,oak\nclay,ash\n", "new.csv")], layout)
    assert_array_equal(inputs.features, [[1, 2], [0, 0]])


def test_a_square_number_of_measurements_is_no_picture(write):
    noise = np.random.default_rng(0).normal(size=(65, 30))
    measurements = (noise[1:] + 2 * noise[0]) * np.geomspace(1, 1e4, 64)[:, None]
    assert load(write(lines(*measurements, KINDS))).layout.picture_shape is None


def test_a_test_table_shares_the_classes(write):
    test = write("kind,height,girth,leaf area\noak,1,2,3\nyew,4,5,6\n", "test.csv")
    data = load(write(PLAIN, "train.csv"), test=test)
    assert [data.classes[code] for code in data.test.labels] == ["oak", "yew"]
    assert "always wrong: yew" in data.summary
    assert_array_equal(load(test.parent).test.features, [[1, 2, 3], [4, 5, 6]])


def test_preprocessing_learns_from_training_rows_alone(write):
    text = "a,same,soil,label\n1,5,clay,x\n3,5,sand,y\n?,5,clay,x\n100,6,peat,y\n"
    data = load(write(text))
    description, arrays = Preprocessing.fit(data.features[:3], data.layout).export()
    preprocessing = Preprocessing.restore(json.loads(json.dumps(description)), arrays)
    assert preprocessing.layout == data.layout
    assert preprocessing.names == ["a", "same", "soil=clay", "soil=peat", "soil=sand"]
    expected = [[-1, 0, 1, 0, 0], [1, 0, 0, 0, 1], [0, 0, 1, 0, 0], [98, 1, 0, 0, 0]]
    assert_allclose(preprocessing.transform(data.features), expected)


def test_libsvm(write):
    data = load(write("# by hand\n+1 1:0.5 3:2\n-1 2:-1 # odd\n\n-1 3:4\n", "heart"))
    assert_array_equal(data.features, [[0.5, 0, 2], [0, -1, 0], [0, 0, 4]])
    assert names_of(data) == ["1", "-1", "-1"]
    inputs = read_inputs([write("1 2:7\n", "short"), write("1 1:1 9:1\n", "long")], data.layout)
    assert_array_equal(inputs.features, [[0, 7, 0], [1, 0, 0]])
    assert "ignored features" in inputs.notes[0]
    with pytest.raises(DataError, match="bad:3: expected a label"):
        load(write("1 1:2\n0 1:3\n1 1:x\n0 1:4\n", "bad"))
    with pytest.raises(DataError, match="past the limit"):
        load(write("1 1:2\n0 2000000000:3\n", "huge"))


@pytest.mark.parametrize(
    "names",
    [
        ("1.1", "1.10", "1.2"),
        ("07", "7", "8"),
        ("9007199254740992", "9007199254740993", "9007199254740994"),
        ("1.1", "1.10", "other"),
    ],
)
@pytest.mark.parametrize("first", range(3))
@pytest.mark.parametrize("width", [2, 201])
def test_classes_that_are_spelt_apart_stay_apart(write, monkeypatch, names, first, width):
    monkeypatch.setattr(parsing, "HEAD_LINES", 5)  # The other spellings come only later.
    labels = np.array(names)[(CODES + first) % 3]
    data = load(write(lines(labels, *[NUMBERS[:, 0]] * width)), label="first")
    assert sorted(data.classes) == sorted(names)
    assert_array_equal(np.array(data.classes)[data.labels], labels)


def test_large_labels_of_a_wide_table_keep_their_digits(write):
    data = load(write(lines(CODES + 2**24, *[NUMBERS[:, 0]] * 201)), label="first")
    assert data.classes == ("16777216", "16777217", "16777218")


def test_a_label_is_matched_by_value_only_where_that_leaves_no_doubt(write):
    def labels(*names):
        return write(HEADER + lines(*NUMBERS.T, np.array(names)[CODES]))

    data = load(labels("1.1", "1.10", "2.50"), label="kind")
    scored = load_like(labels("1.10", "2.5", "1.100"), data.layout, data.classes)
    assert scored.classes == ("1.1", "1.10", "2.50", "1.100")
    assert list(scored.labels[::10]) == [1, 2, 3]


def test_categories_that_are_spelt_apart_stay_apart(write):
    versions = np.array(["1.1", "1.10", "beta"])[CODES]
    data = load(write("version,label\n" + lines(versions, KINDS)))
    assert data.layout.categories == {0: ("1.1", "1.10", "beta")}
    assert_array_equal(data.features[:, 0], CODES)


ODD_CELLS = [
    *("", " ", "?", "NA", "nan", "1_0", " 7 ", "-0.5", "1e3", "\u22121", "5 mm", "ash", " elm"),
    *('"a,b"', ' "a,b"', ' "oak"', '"a""b"', '"2.5"', '"two\nlines"', '5"', '"a"b', '""', "# x"),
]


@pytest.mark.parametrize("seed", range(30))
def test_the_quick_parser_agrees_with_the_careful_one(write, monkeypatch, seed):
    random, separator = np.random.default_rng(seed), ",;\t"[seed % 3]
    cells = random.integers(1, 50, (120, 3)).astype(str).astype(object)
    is_odd = random.random(cells.shape) < 0.15
    cells[is_odd] = random.choice(ODD_CELLS, is_odd.sum())
    cells[random.integers(120)] = ""
    path = str(write(lines(*np.r_[[["a", "b", "c"]], cells].T, separator=separator)))
    monkeypatch.setattr(parsing, "CHARACTERS_AT_ONCE", 20)
    quick = parsing.read_table(path)
    for name in ("plain_bytes", "plain_numbers", "plain_columns"):
        monkeypatch.setattr(parser, name, lambda *_: None)
    monkeypatch.setattr(short_cells, "parse", lambda *_: None)
    careful = parsing.read_table(path)
    assert_array_equal(quick.numbers, careful.numbers)
    assert_array_equal(quick.lines, careful.lines)
    assert quick.words == careful.words != {}


@pytest.mark.parametrize("separator", ", \t")
def test_the_parser_of_bytes(write, monkeypatch, separator):
    monkeypatch.setattr(parser, "BYTES_AT_ONCE", 100)
    values = np.random.default_rng(0).permutation(256).reshape(-1, 4)
    text = lines(*values.T, separator=separator)
    head = parsing.read_table(str(write(text))).head
    assert_array_equal(parser.plain_bytes(text, head), values)
    cells = ["256", "1000", "1024", "07", "007", "", "-1", "1.5", "a", "\u0661"]
    bad = [f"1,2,3,{x}\n" for x in cells] + [f"{x},1,2,3\n" for x in cells]
    for odd in [*([x] for x in bad), ["1,2,3\n", "1,2,3,4,5\n"], ["\n"], ["1,2,3,4,5"]]:
        odd = [line.replace(",", separator) for line in odd]
        assert parser.plain_bytes("".join([text, *odd]), head) is None
