"""New rows must mean to a model what its training rows meant."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tailrace.datasets.dataset import DataError
from tailrace.datasets.loading import load, load_like, read_inputs

SIZES = "".join(f"{5 + at / 10},{50 + at}.5,{500 + at}.5,{at % 2}\n" for at in range(30))


@pytest.fixture
def write(tmp_path):
    def write(text, name="new.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.fixture
def read(write):
    """Reads new rows for a model that learned from the old ones."""
    return lambda old, new: read_inputs([write(new)], load(write(old, "old.csv")).layout)


@pytest.fixture
def digits(tmp_path):
    """Bars in the middle of black pictures, and the layout that they make."""
    pictures = np.zeros((6, 28, 28), np.uint8)
    pictures[::2, 4:24, 12:16] = pictures[1::2, 12:16, 4:24] = 255
    np.savez(tmp_path / "bars.npz", x=pictures, y=[7, 0] * 3)
    return pictures.reshape(6, -1), load(tmp_path / "bars.npz").layout


@pytest.mark.parametrize(
    "new",
    ["6,60,510,1", "6,60,510,", "1,6,60,510", "id,a,b,c\n6,6,60,510", "label,a,b,c\n0,6,60,510"],
)
def test_an_extra_column_does_not_shift_the_features(read, new):
    assert_array_equal(read(SIZES, new).features, [[6, 60, 510]])


def test_the_label_does_not_stand_in_for_a_missing_feature(read):
    with pytest.raises(DataError, match="3 columns with its label, but the model takes 3"):
        read(SIZES, "a,b,label\n6,60,1")


def test_unusual_values_are_not_taken_for_a_shift(read):
    assert_array_equal(read(SIZES, "55,505,5005,1").features, [[55, 505, 5005]])


@pytest.mark.parametrize("new", ["31,6,60,510", "6,60,510,1", "31,6,60,510,1", "6,60,510"])
def test_the_identifier_and_the_label_may_each_be_absent(read, new):
    numbered = "".join(f"{at},{line}\n" for at, line in enumerate(SIZES.split()))
    assert_array_equal(read(numbered, new).features, [[6, 60, 510]])


def test_where_either_could_be_absent_the_table_is_refused(read):
    old = "id,a,b,label\n" + "".join(f"{at},{at % 5},{at % 7},{at % 2}\n" for at in range(30))
    with pytest.raises(DataError, match="cannot tell whether it lacks the label"):
        read(old, "3,2,1")


def test_a_known_category_is_not_a_gap_when_it_comes_alone(read):
    old = "region,size,label\n" + "NA,1,0\nEU,2,1\nAS,3,1\n" * 4
    assert_array_equal(read(old, "region,size\nNA,1").features, [[2, 1]])


def test_another_unit_is_refused(read):
    old = "length,width,label\n" + "".join(f"{at}.5 mm,{at}.5,{at % 2}\n" for at in range(30))
    assert_array_equal(read(old, "length,width\n5 mm,2").features, [[5, 2]])
    with pytest.raises(DataError, match=r":2: column 'length' is in cm, but .* from mm"):
        read(old, "length,width\n5 cm,2")


@pytest.mark.parametrize("label", [7, 0])
@pytest.mark.parametrize("is_first", [True, False])
def test_pixels_of_one_class_have_their_label_found(digits, tmp_path, label, is_first):
    pictures, layout = digits
    parts = [np.full((6, 1), label), pictures]
    np.savetxt(tmp_path / "one.csv", np.hstack(parts if is_first else parts[::-1]), "%d", ",")
    data = load_like(tmp_path / "one.csv", layout, ["0", "7"])
    assert {data.classes[code] for code in data.labels} == {str(label)}


def test_pixels_that_overshoot_1_are_still_rescaled(digits, tmp_path):
    pictures, layout = digits
    np.save(tmp_path / "x.npy", pictures / 250)
    assert_allclose(read_inputs([tmp_path / "x.npy"], layout).features, pictures, rtol=0.03)


def test_a_blank_row_of_pixels_is_reported(digits, tmp_path):
    pictures, layout = digits
    np.save(tmp_path / "x.npy", [pictures[0], 0 * pictures[0]])
    assert list(read_inputs([tmp_path / "x.npy"] * 2, layout).problems) == [1, 3]


def test_it_is_said_when_only_the_test_split_is_classified(digits, tmp_path):
    pictures, layout = digits
    np.savez(tmp_path / "both.npz", x_train=pictures, x_test=pictures[:2])
    inputs = read_inputs([tmp_path / "both.npz"], layout)
    assert len(inputs.names) == 2
    assert "only its test split" in inputs.notes[0]
