import dataclasses
import http.client
import io
import json
import math
import re
import shutil

import pytest
from PIL import Image

from tailrace import models
from tailrace.cli.draw import DrawingServer

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
MARKUP = "<img src=x>"


@pytest.fixture(scope="module")
def port(start, digit_model):
    """Of a server for the digit model, in which the class 7 is named by markup."""
    path = digit_model.with_name("renamed")
    models.save(
        dataclasses.replace(models.load(digit_model), classes=(*"0123456", MARKUP, *"89")), path
    )
    process = start("draw", path)
    yield int(re.search(r"http://127\.0\.0\.1:(\d+)/", process.stdout.readline())[1])
    process.terminate()
    assert process.communicate()[1] == ""


def request(port, method, path, body=None, headers=None):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request(method, path, body, headers or {})
    with connection.getresponse() as response:
        return response.status, response.read()


def blank(side):
    file = io.BytesIO()
    Image.new("L", (side, side), "white").save(file, "PNG")
    return file.getvalue()


def test_it_listens_on_loopback_alone(digit_model):
    with DrawingServer(models.load(digit_model), "model", 0) as server:
        assert server.socket.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize(
    ("method", "path", "body", "headers", "status"),
    [
        ("GET", "/", None, {"Host": "localhost:9000"}, 200),
        ("GET", "/", None, {"Host": "localhost.example"}, 403),
        ("GET", "/report.html", None, {}, 404),
        ("POST", "/predict", None, {"Host": "a.example", "Origin": "http://a.example"}, 403),
        ("POST", "/predict", None, {"Origin": "http://127.0.0.1:1"}, 403),
        ("POST", "/predict", None, {"Origin": "null"}, 403),
        ("POST", "/predict", None, {"Content-Length": str(2**20 + 1)}, 413),
        ("POST", "/predict", None, {"Content-Length": "-1"}, 411),
        ("POST", "/predict", b"no picture", {}, 400),
        pytest.param("POST", "/predict", blank(50)[:60], {}, 400, id="cut short"),
        pytest.param("POST", "/predict", blank(1025), {}, 400, id="too wide"),
    ],
)
def test_only_small_requests_from_its_own_page_are_answered(
    port, method, path, body, headers, status
):
    assert request(port, method, path, body, headers)[0] == status


def test_a_blank_drawing_is_not_classified(port):
    status, body = request(port, "POST", "/predict", blank(50))
    assert (status, list(json.loads(body))) == (200, ["message"])


def test_a_busy_port_is_named(command, digit_model, port):
    status, _, err = command("draw", digit_model, "--port", port)
    assert status == 1
    assert f"cannot listen on port {port}" in err


@pytest.mark.skipif(not BROWSER, reason="needs chromium or google-chrome on PATH")
def test_drawing_in_a_browser(port):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        page = playwright.chromium.launch(executable_path=BROWSER, args=flags).new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(f"http://127.0.0.1:{port}/")
        box, label = page.locator("canvas").bounding_box(), page.locator("#label")

        def press_along(*points):
            for index, (x, y) in enumerate(points):
                page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=2)
                if index == 0:
                    page.mouse.down()

        angles = [step * math.tau / 16 for step in range(17)]
        press_along(*((0.5 + 0.2 * math.sin(at), 0.5 - 0.3 * math.cos(at)) for at in angles))
        expect(label).to_have_text("0")  # The answer does not wait for the pen to lift.
        page.mouse.up()
        expect(page.locator("#seen")).to_have_js_property("naturalWidth", 28)
        shares = [float(text[:-1]) for text in page.locator("li output").all_text_contents()]
        assert sum(shares) == pytest.approx(100, abs=0.5)

        page.get_by_role("button", name="Clear").click()
        expect(label).to_be_empty()
        press_along((0.7, 0.2), (0.45, 0.85))
        page.mouse.up()
        expect(label).to_have_text("1")
        press_along((0.25, 0.2), (0.7, 0.2))
        page.mouse.up()
        expect(label).to_have_text(MARKUP)
        assert page.locator("img").count() == 1
        page.get_by_role("button", name="Undo").click()
        expect(label).to_have_text("1")
        assert errors == []
