"""Files are written under another name and then renamed, so nobody sees half of one."""

import contextlib
import os
from collections.abc import Iterator

SUFFIX_PATTERN = r"\.draft-[0-9a-f]{16}"


@contextlib.contextmanager
def draft_of(path: str) -> Iterator[str]:
    """An unused name beside `path`. Whatever still has that name afterwards is removed."""
    draft = f"{path}.draft-{os.urandom(8).hex()}"
    try:
        yield draft
    finally:
        remove_if_present(draft)


def write_atomically(path: str, data: bytes) -> None:
    with draft_of(path) as draft:
        with open(draft, "xb") as file:
            file.write(data)
        os.replace(draft, path)


def remove_if_present(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)
