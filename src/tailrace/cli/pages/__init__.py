"""The HTML pages. Whatever goes into a template is escaped, so a user's names stay text."""

import base64
import io

import jinja2
import numpy as np
from PIL import Image

from tailrace.cli.terminal import percent, printable
from tailrace.datasets.dataset import Array


def render(template: str, **values: object) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tailrace.cli", "pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"percent": percent, "commas": "{:,}".format, "png": png_address}
    return environment.get_template(template).render(values).encode()


def png_address(picture: Array) -> str:
    """A `data:` address for a picture of shape (height, width, channels), with values in 0..1."""
    pixels = np.rint(255 * picture.clip(0, 1)).astype(np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels[:, :, :3] if pixels.shape[2] >= 3 else pixels[:, :, 0]).save(file, "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
