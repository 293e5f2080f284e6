"""Where following TensorFlow would run code from a file, lose work or change a number."""

import os
import pickle
import sys

import numpy as np
import pytest

import tailrace.v1 as tf

Processor = tf.contrib.learn.preprocessing.VocabularyProcessor
# What 1.15's processor of "a cat" and "a dog" pickles to, in the protocol that Python 2 used.
SAVED_BY_TENSORFLOW = (
    b"ccopy_reg\n_reconstructor\np0\n(ctensorflow.contrib.learn.python.learn.preprocessing.text\n"
    b"VocabularyProcessor\np1\nc__builtin__\nobject\np2\nNtp3\nRp4\n(dp5\nVmax_document_length\np6\n"
    b"I3\nsVmin_frequency\np7\nI0\nsVvocabulary_\np8\ng0\n(ctensorflow.contrib.learn.python.learn."
    b"preprocessing.categorical_vocabulary\nCategoricalVocabulary\np9\ng2\nNtp10\nRp11\n(dp12\n"
    b"V_unknown_token\np13\nV<UNK>\np14\nsV_mapping\np15\n(dp16\ng14\nI0\nsVa\np17\nI1\nsVcat\np18\n"
    b"I2\nsVdog\np19\nI3\nssV_support_reverse\np20\nI01\nsV_reverse_mapping\np21\n(lp22\ng14\nag17\n"
    b"ag18\nag19\nasV_freq\np23\nccollections\ndefaultdict\np24\n(c__builtin__\nlong\np25\ntp26\n"
    b"Rp27\ng17\nI2\nsg18\nI1\nsg19\nI1\nssV_freeze\np28\nI01\nsbsV_tokenizer\np29\n"
    b"ctensorflow.contrib.learn.python.learn.preprocessing.text\ntokenizer\np30\nsb."
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cells(rows):
    return map(list, rows)


def leave_mark(name):
    os.mkdir(name)


class Subclass(Processor):
    pass


def test_a_vocabulary_from_tensorflow_is_restored(tmp_path):
    (tmp_path / "words").write_bytes(SAVED_BY_TENSORFLOW)
    assert next(Processor.restore("words").transform(["dog, a bird"])).tolist() == [3, 1, 0]


def test_a_vocabulary_keeps_the_programs_own_class_and_tokeniser():
    Subclass(3, tokenizer_fn=cells).fit(np.array([["x", "y z"]])).save("words")
    restored = Processor.restore("words")
    assert type(restored) is Subclass
    assert next(restored.transform([["y z", "w", "x"]])).tolist() == [2, 0, 1]


@pytest.mark.parametrize("function", [os.mkdir, os.makedirs, leave_mark, np.save])
def test_restoring_a_vocabulary_calls_nothing_that_the_file_names(tmp_path, function):
    class Call:
        def __reduce__(self):
            return function, ("mark", 0) if function is np.save else ("mark",)

    (tmp_path / "words").write_bytes(pickle.dumps(Call()))
    with pytest.raises(ValueError, match="cannot restore a vocabulary from words"):
        Processor.restore("words")
    assert os.listdir() == ["words"]


def test_a_vocabulary_cannot_import_a_library_or_take_a_tokeniser_from_one(tmp_path):
    (tmp_path / "words").write_bytes(b"cthis\ns\n.")
    with pytest.raises(ValueError, match=r"it names this\.s,"):
        Processor.restore("words")
    assert "this" not in sys.modules
    Processor(3, tokenizer_fn=os.makedirs).save("words")
    with pytest.raises(ValueError, match=r"it names os\.makedirs,"):
        Processor.restore("words")


def test_an_earlier_checkpoint_stands_in_for_a_missing_one(session):
    count, saver = tf.Variable(0), tf.train.Saver()
    for step in (1, 2, 3):
        session.run(count.assign(step))
        saver.save(session, "./m", step)
    os.remove("m-3.index")
    with pytest.warns(tf.TailraceWarning, match="m-2 takes its place"):
        saver.restore(session, tf.train.latest_checkpoint("."))
    assert session.run(count) == 2


def test_an_integer_from_python_is_narrowed_only_if_it_fits(session):
    x = tf.placeholder(tf.int64, [])
    narrowed = tf.py_func(lambda value: value, [x], tf.int32)
    assert session.run(narrowed, {x: -(2**31)}) == -(2**31)
    with pytest.raises(tf.errors.InvalidArgumentError, match="2147483648, which is no int32"):
        session.run(narrowed, {x: 2**31})
