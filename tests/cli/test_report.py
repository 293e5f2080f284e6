import base64
import io
import os
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
from PIL import Image


class Report(HTMLParser):
    """The elements and the pieces of text in each section."""

    def __init__(self, path):
        super().__init__()
        self.section, self.elements, self.texts = None, [], {}
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        if tag == "section":
            self.section = dict(attributes).get("id")
        self.elements.append((self.section, tag, dict(attributes)))

    def handle_data(self, text):
        if text.strip():
            self.texts.setdefault(self.section, []).append(text.strip())

    def find(self, *place):
        return [element[2] for element in self.elements if element[:2] == place]


def pixels(address):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))), int)


def test_the_digit_report_stands_alone(digit_model):
    report = Report(digit_model.with_name("report.html"))
    links = [named[key] for *_, named in report.elements for key in ("src", "href") if key in named]
    assert all(link.startswith("data:") for link in links)
    assert len(report.find("curves", "polyline")) == 4
    assert len(report.find("confusion", "td")) == 100
    assert len(report.find("weights", "img")) == 40
    assert pixels(report.find("mistakes", "img")[0]["src"]).shape == (28, 28)


def test_weights_are_blue_for_a_class_and_red_against_it(train):
    labels = np.arange(60) % 2
    pictures = np.zeros((60, 8, 8), np.uint8)
    pictures[labels == 0, 1, 5] = pictures[labels == 1, 6, 2] = 255
    np.savez("dots.npz", x=pictures, y=labels)
    train("dots.npz", "--report", "report.html")
    first = pixels(Report("report.html").find("weights", "img")[0]["src"])
    assert (first[1, 5].argmax(), first[6, 2].argmax(), first[0, 0].min()) == (2, 0, 255)


def test_each_point_lies_on_the_colour_of_its_class(train, clusters):
    train(clusters(), "--report", "report.html")
    report = Report("report.html")
    [image], points = report.find("boundary", "image"), report.find("boundary", "circle")
    plane = pixels(image["href"])
    assert len(points) == 20
    for point in points:
        row = int(float(point["cy"]) / float(image["height"]) * plane.shape[0])
        column = int(float(point["cx"]) / float(image["width"]) * plane.shape[1])
        colour = list(bytes.fromhex(point["fill"][1:]))
        assert np.corrcoef(plane[row, column], colour)[0, 1] > 0.99


def test_the_surest_mistake_comes_first(command, train, clusters, write_table):
    train(clusters(), "--out", "model")
    write_table("new.csv", [("x", "y", "label"), (7, 0, "ash"), (0, 0, "ash"), (11, 0, "cedar")])
    command("evaluate", "model", "new.csv", "--report", "report.html")
    cells = [text for text in Report("report.html").texts["mistakes"][-10:] if "%" not in text]
    assert cells == ["cedar", "birch", "11", "0", "ash", "birch", "7", "0"]


def test_the_report_does_not_say_where_the_data_lies(train, clusters, tmp_path):
    new = tmp_path / clusters("new.csv", seed=1)
    train(tmp_path / clusters(), "--test", new, "--report", "r.html")
    assert tmp_path.name not in Path("r.html").read_text(encoding="utf-8")


def test_names_stay_text(train, clusters):
    names = ("<script>alert(1)</script>", '" onload="alert(1)', "{{ 7 * 7 }} &amp;")
    path = "<b>&amp;.csv" if os.name == "posix" else "&amp;.csv"
    train(clusters(path, names), "--report", "report.html")
    report = Report("report.html")
    assert not any(tag in ("script", "b") or "onload" in named for _, tag, named in report.elements)
    assert set(names) <= set(report.texts["confusion"])
    assert f"{path}: softmax classifier" in report.texts[None]
