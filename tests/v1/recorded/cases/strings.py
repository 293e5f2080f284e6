"""Strings, their decoding, and lookup tables."""

import os
import tempfile

import numpy as np

TEXTS = ["a b  c", "", " Héllo, World ", "x,,y;z"]


def texts(given, values=TEXTS):
    return given.value(values, object)


def tokens(*sparse):
    return [[x.indices, x.values, x.dense_shape] for x in sparse]


def loosely(case, ignored="name"):
    return lambda tf, given: given.apart_from(ignored, case(tf, given))


def in_folder(case):
    def with_folder(tf, given):
        with tempfile.TemporaryDirectory() as folder:
            return case(tf, given, folder)

    return with_folder


def files(tf, given, folder):
    given.run([tf.write_file(f"{folder}/new/{x}.txt", x + "\0") for x in "ba"])
    found = given.run(tf.matching_files(folder + "/*/*.txt"))
    return [list(map(os.path.basename, found)), given.run(tf.io.read_file(found[0]))]


def vocabulary(content, **options):
    def case(tf, given, folder):
        path = folder + "/words.txt"
        with open(path, "wb") as file:
            file.write(content)
        forth = tf.contrib.lookup.index_table_from_file(path, **options)
        back = tf.contrib.lookup.index_to_string_table_from_file(path, default_value="?")
        given.run(tf.tables_initializer())
        ids = forth.lookup(tf.constant([["b", "z"], ["a", "c"]]))
        return given.run([ids, back.lookup(ids), forth.size()])

    return in_folder(case)


def tables(tf, given):
    lookup = tf.contrib.lookup
    prices = lookup.HashTable(lookup.KeyValueTensorInitializer(["a", "b"], [1.5, 2.5]), -1.0)
    given.run(prices.init)
    ids = lookup.index_table_from_tensor(["c", "a"], num_oov_buckets=1)
    numbers = lookup.index_table_from_tensor([7, 5], dtype=tf.int64)
    results = [
        prices.lookup(texts(given, ["b", "c"])),
        prices.lookup(tf.constant("a")),
        ids.lookup(tf.string_split(texts(given))).values,
        numbers.lookup(tf.constant([5, 6], tf.int64)),
        lookup.index_to_string(tf.constant([1, 9], tf.int64), ["x", "y"]),
        lookup.string_to_index(tf.constant(["y", "z"]), ["x", "y"]),
    ]
    given.run(tf.initialize_all_tables())
    return results


def table_of(tf, keys, values):
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), 0)


def csv(lines, defaults, **options):
    return lambda tf, given: tf.decode_csv(texts(given, lines), defaults, **options)


CASES = {
    "decode_csv": csv(['1,"a,""b""",2.5', " 2 ,c,", ",,1e3"], [[7], ["none"], [0.5]]),
    "decode_csv of one line": lambda tf, given: tf.io.decode_csv(
        "5;NA;x;8", [np.array([], "int64"), 1.5, [0]], ";", na_value="NA", select_cols=[0, 1, 3]
    ),
    "decode_csv without quotes": csv(['"a,b"'], [[""], [""]], use_quote_delim=False),
    "decode_csv short": csv(["1,2"], [[0], [0], [0]]),
    "decode_csv required": csv(["1,"], [[0], []]),
    "decode_csv fraction": csv(["1.5"], [[0]]),
    "decode_csv underscore": csv(["1_0"], [[0]]),
    "decode_csv too large": csv(["3000000000"], [[0]]),
    "decode_csv open quote": csv(['"a'], [[""]]),
    "decode_raw": lambda tf, given: [
        tf.decode_raw(texts(given, [b"\1\0\2\0", b"\3\4\0\0"]), tf.int16),
        tf.decode_raw(b"\0\0\xc0\x3f", tf.float32),
        tf.io.decode_raw(b"\1\2", tf.uint16, little_endian=False),
        tf.decode_raw(tf.gather([b"\1\0", b"\2\0"], given.value(1)), tf.uint8),
    ],
    "decode_raw uneven": lambda tf, given: tf.decode_raw([b"a", b"bc"], tf.uint8),
    "decode_raw partial": lambda tf, given: tf.decode_raw(b"abc", tf.int16),
    "base64": lambda tf, given: [
        tf.encode_base64([b"\xff\xfe", b"a"]),
        tf.io.encode_base64(b"a", pad=True),
        tf.decode_base64(["__4", "YQ=="]),
    ],
    "string_to_number": lambda tf, given: [
        tf.string_to_number(texts(given, [["1.5", " -2e2 "], ["inf", "3"]])),
        tf.strings.to_number("12", tf.int32),
    ],
    "string_to_number of a word": lambda tf, given: tf.string_to_number(["1", "one"]),
    "files": in_folder(files),
    "missing file": in_folder(lambda tf, given, folder: given.run(tf.read_file(folder + "/no"))),
    "string_split": loosely(
        lambda tf, given: tokens(
            tf.string_split(texts(given)),
            tf.string_split(texts(given), ",;", skip_empty=False),
            tf.string_split(["ab", "c"], delimiter=""),
            tf.string_split([""]),
        )
    ),
    "strings.split": loosely(
        lambda tf, given: tokens(
            tf.strings.split(texts(given)),
            tf.strings.split(texts(given), ",,"),
            tf.strings.split(["a,b,c"], ",", maxsplit=1),
        )
    ),
    "string_split of a scalar": lambda tf, given: tf.string_split("a b"),
    "join": lambda tf, given: [
        tf.string_join([texts(given), "!", TEXTS], "-"),
        tf.strings.join(["a", "b"]),
        texts(given) + "?",
        tf.add("a", tf.constant("b")),
    ],
    "reduce_join": loosely(
        lambda tf, given: [
            tf.reduce_join([["a", "b"], ["c", "d"]], axis, keep, ".")
            for axis, keep in ((None, False), (0, False), (-1, True), ([0, 1], False))
        ]
    ),
    "as_string": lambda tf, given: [
        tf.as_string([1.5, -1e7]),
        tf.as_string(3.14159, precision=2, scientific=True),
        tf.as_string([0.5, 1e10], shortest=True),
        tf.as_string([7, -12], width=4, fill="0"),
        tf.as_string([True, False]),
    ],
    "editing": lambda tf, given: [
        tf.string_strip(texts(given)),
        tf.strings.lower(texts(given)),
        tf.strings.upper(texts(given), "utf-8"),
        tf.strings.length(texts(given)),
        tf.strings.length(texts(given), unit="UTF8_CHAR"),
        tf.substr(["hello", "hé"], 1, 3),
        tf.substr("hello", -2, 5),
        tf.strings.substr(["héllo", "ab"], [1, 2], [2, 1], unit="UTF8_CHAR"),
    ],
    "substr outside": lambda tf, given: tf.substr("ab", 3, 1),
    "patterns": loosely(
        lambda tf, given: [
            tf.regex_replace(texts(given), r"(\w) +", r"<\1\0>"),
            tf.regex_replace(texts(given), "[[:punct:]]", "", replace_global=False),
            tf.strings.regex_full_match(texts(given), ".H.llo.*|"),
        ]
    ),
    "bad pattern": lambda tf, given: tf.regex_replace("a", "(", ""),
    "tables": loosely(tables),
    "vocabulary file": vocabulary(b"a\r\nb\nc"),
    "vocabulary file with a bucket": vocabulary(b"a\nb\nc\n", num_oov_buckets=1, vocab_size=2),
    "vocabulary columns": vocabulary(b"1\ta\n0\tb\n", key_column_index=1, value_column_index=0),
    "vocabulary with a blank line": vocabulary(b"a\n\nb\n"),
    "vocabulary too short": vocabulary(b"a\n", vocab_size=2),
    "uninitialised table": lambda tf, given: table_of(tf, ["a"], [1]).lookup(tf.constant("a")),
    "two values for a key": lambda tf, given: given.run(
        table_of(tf, ["a", "a"], [1, 2]).initializer
    ),
    "keys of another dtype": lambda tf, given: table_of(tf, ["a"], [1]).lookup(tf.constant(1)),
}
