import csv
import io
import json
import os
from pathlib import Path

import pytest
from PIL import Image, ImageDraw


@pytest.fixture
def model(train, clusters):
    assert train(clusters(), "--out", "model").status == 0
    return "model"


@pytest.fixture
def mislabelled(write_table):
    """The model answers ash at (0, 0), birch at (10, 0) and cedar at (0, 10)."""
    rows = 3 * [(0, 0, "ash")] + [(10, 0, "ash"), (10, 0, "birch"), (0, 0, "dogwood")]
    return write_table("mislabelled.csv", [("x", "y", "label"), *rows])


def draw(path, *lines):
    picture = Image.new("L", (200, 200), "white")
    for line in lines:
        ImageDraw.Draw(picture).line(line, fill="black", width=14)
    picture.save(path)
    return path


def test_evaluate_gives_the_figures_worked_out_by_hand(command, model, mislabelled):
    result = json.loads(command("evaluate", model, mislabelled, "--json").out)
    assert (result["accuracy"], result["baseline"], result["rows"]) == (4 / 6, 4 / 6, 6)
    assert result["confusion"] == [[3, 1, 0, 0], [0, 1, 0, 0], [0, 0, 0, 0], [1, 0, 0, 0]]
    assert [list(figures.values()) for figures in result["per_class"]] == [
        ["ash", 4, 3 / 4, 3 / 4, 3 / 4],
        ["birch", 1, 1 / 2, 1, 2 / 3],
        ["cedar", 0, None, None, None],
        ["dogwood", 1, None, 0, 0],
    ]


def test_evaluate_prints_tables(command, model, mislabelled):
    lines = [line.split() for line in command("evaluate", model, mislabelled).out.splitlines()]
    assert lines[1][:2] == ["Accuracy", "66.67%"]
    assert ["birch", "1", "50.00%", "100.00%", "66.67%"] in lines
    assert ["ash", "3", "1", "0", "0"] in lines


def test_predict_keeps_the_order_and_matches_columns_by_name(command, model, write_table):
    write_table("b.csv", [("y", "x"), (10, 0), (0, 10)])
    write_table("a.csv", [("x", "y"), (0, 0)])
    results = json.loads(command("predict", model, "b.csv", "--json", "a.csv").out)
    assert [(result["input"], result["label"]) for result in results] == [
        ("b.csv:2", "cedar"),
        ("b.csv:3", "birch"),
        ("a.csv:2", "ash"),
    ]
    assert all(0.9 < result["probability"] <= 1 for result in results)
    rows = csv.DictReader(io.StringIO(command("predict", model, "b.csv", "a.csv").out))
    assert [row | {"probability": float(row["probability"])} for row in rows] == results


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        (("=1+1", "@SUM(A1)", "-2+3"), ("'=1+1", "'@SUM(A1)", "'-2+3")),
        (("-1", 'a, "b"', "+cmd|x"), ("-1", 'a, "b"', "'+cmd|x")),
    ],
)
def test_the_csv_holds_no_formula(command, train, clusters, write_table, names, cells):
    train(clusters(names=names), "--out", "model")
    write_table("=new.csv", [("x", "y"), (0, 0), (10, 0), (0, 10)])
    _, *rows = csv.reader(io.StringIO(command("predict", "model", "=new.csv").out))
    assert tuple(row[1] for row in rows) == cells
    assert rows[0][0] == "'=new.csv:2"
    results = json.loads(command("predict", "model", "=new.csv", "--json").out)
    assert tuple(result["label"] for result in results) == names


def test_a_blank_picture_is_reported_among_the_answers(command, digit_model):
    os.mkdir("more")
    draw("one.png", [(100, 30), (100, 170)])
    draw("more/blank.png")
    draw("more/seven.png", [(50, 40), (150, 40), (90, 170)])
    status, out, err = command("predict", digit_model, "one.png", "more", "--json")
    assert [result["label"] for result in json.loads(out)] == ["1", None, "7"]
    assert (status, err.count("\n")) == (1, 1)
    assert "blank.png" in err


def test_show_draws_what_the_model_saw(command, digit_model):
    draw("corner.png", [(20, 10), (20, 110)])
    _, out, err = command("predict", digit_model, "corner.png", "--show")
    lines = [line[1:-1:2] for line in err.splitlines() if line.startswith("|")]
    assert (len(lines), len(out.splitlines())) == (28, 2)
    assert lines[14][14] == "@"
    assert lines[14][:9].isspace()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("predict absent clusters.csv", "absent: No such file"),
        ("predict clusters.csv model", "cannot load clusters.csv"),
        ("predict model absent.csv", "absent.csv"),
        ("evaluate model clusters.csv --report model", "would overwrite"),
        ("draw model", "trained on a table"),
        ("draw model --port 70000", "--port must be"),
    ],
)
def test_a_mistake_gets_one_line(command, model, line, cause):
    before = Path(model).read_bytes()
    status, out, err = command(*line.split())
    assert (status, out, err.count("\n"), Path(model).read_bytes()) == (1, "", 1, before)
    assert cause in err


def test_a_closed_pipe_ends_the_command_quietly(start, model):
    process = start("predict", model, "clusters.csv")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 141)
