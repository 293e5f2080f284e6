"""`tailrace draw`: serves a page on which a drawing is classified as it is made."""

import argparse
import contextlib
import io
import json
import os
import re
import sys
import webbrowser
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

from tailrace import models
from tailrace.cli.answers import seen
from tailrace.cli.pages import png_address, render
from tailrace.cli.terminal import say
from tailrace.datasets.pictures import BlankPicture, read_picture

LOOPBACK = "127.0.0.1"
# Any port will do, since a tunnel may change it.
OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
LARGEST_REQUEST = 2**20
LONGEST_SIDE = 1024
POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; "
    "style-src 'unsafe-inline'; frame-ancestors 'none'"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from `tailrace train`")
    parser.add_argument("--port", type=int, default=0, help="(default: any that is free)")
    parser.add_argument("--open", action="store_true", help="open the page in your browser")


def run(options: argparse.Namespace) -> int:
    if options.port not in range(2**16):
        raise ValueError(f"--port must be from 0 to 65535, not {options.port}")
    model = models.load(options.model)
    if not model.preprocessing.layout.picture_shape:
        raise ValueError(f"{options.model} was trained on a table, so cannot classify a drawing")
    try:
        server = DrawingServer(model, os.path.basename(options.model), options.port)
    except OSError as error:
        raise ValueError(f"cannot listen on port {options.port}: {error.strerror}") from error
    with server, contextlib.suppress(KeyboardInterrupt):
        address = f"http://{LOOPBACK}:{server.server_port}/"
        say(f"Draw at {address} (Ctrl-C stops)")
        if options.open:
            webbrowser.open(address)
        server.serve_forever()
    return 0


class DrawingServer(ThreadingHTTPServer):
    allow_reuse_address = sys.platform != "win32"  # There it would take a port that is in use.

    def __init__(self, model: models.Model, name: str, port: int) -> None:
        self.model = model
        self.files = {
            "/": ("text/html", render("draw.html", name=name, classes=model.classes)),
            "/draw.js": ("text/javascript", render("draw.js")),
        }
        super().__init__((LOOPBACK, port), DrawingHandler)

    def answer(self, drawing: bytes) -> dict[str, object]:
        # A small file can unpack to a huge picture.
        with Image.open(io.BytesIO(drawing), formats=["PNG"]) as picture:
            if max(picture.size) > LONGEST_SIDE:
                raise ValueError("too large")
        try:
            row = read_picture(drawing, self.model.preprocessing.layout)
        except BlankPicture:
            return {"message": "There is too little ink to read."}
        return {
            "probabilities": self.model.probabilities(row.reshape(1, -1))[0].tolist(),
            "picture": png_address(seen(self.model, row)),
        }


class DrawingHandler(BaseHTTPRequestHandler):
    server: DrawingServer
    timeout = 10

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # The page was closed while it waited.
            super().handle()

    def do_GET(self) -> None:
        file = self.server.files.get(self.path.partition("?")[0])
        if not self._is_from_own_page():
            self._refuse(HTTPStatus.FORBIDDEN)
        elif not file:
            self._refuse(HTTPStatus.NOT_FOUND)
        else:
            self._reply(HTTPStatus.OK, *file)

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not self._is_from_own_page():
            self._refuse(HTTPStatus.FORBIDDEN)
        elif self.path != "/predict":
            self._refuse(HTTPStatus.NOT_FOUND)
        elif not re.fullmatch(r"[0-9]{1,18}", length):
            self._refuse(HTTPStatus.LENGTH_REQUIRED)
        elif int(length) > LARGEST_REQUEST:
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        else:
            self._classify(self.rfile.read(int(length)))

    def log_message(self, format: str, *args: object) -> None:
        """Every stroke makes dozens of requests, which nobody wants to read."""

    def _is_from_own_page(self) -> bool:
        """Another site shows in Origin, or in Host if it has pointed its name at this computer."""
        host = self.headers.get("Host", "")
        origin = self.headers.get("Origin")
        return bool(OWN_HOST.fullmatch(host)) and origin in (None, f"http://{host}")

    def _classify(self, drawing: bytes) -> None:
        try:
            answer = self.server.answer(drawing)
        except (ValueError, OSError, Image.DecompressionBombError):
            message = f"Send a PNG picture of at most {LONGEST_SIDE} pixels a side."
            self._refuse(HTTPStatus.BAD_REQUEST, message)
        else:
            self._reply(HTTPStatus.OK, "application/json", json.dumps(answer).encode())

    def _refuse(self, status: HTTPStatus, message: str | None = None) -> None:
        body = json.dumps({"message": message or status.phrase})
        self._reply(status, "application/json", body.encode())

    def _reply(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", POLICY)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)
