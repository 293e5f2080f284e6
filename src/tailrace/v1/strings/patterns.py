"""Regular expressions, which are written for RE2 and run by Python's `re`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from tailrace.engine import Array

from ..framework import Tensor, apply
from ..runtime.hosted import STRING, define_host, each, from_strings, one_string
from .editing import to_data, to_text

__all__ = ["regex_replace"]

_SPACE = r"\t\n\f\r "  # Python would add the vertical tab.
_PIECE = re.compile(r"(?s)\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]])*+\]|\\.|\{,|.")
_PIECES = {
    "$": r"(?:\Z|(?=\n^))",  # Only with the flag m does it match before a last newline.
    r"\z": r"\Z",
    r"\s": f"[{_SPACE}]",
    r"\S": f"[^{_SPACE}]",
    "{,": r"\{,",
}
_MEMBER = re.compile(r"(?s)\[:\^?[a-z]+:\]|\\.")
_MEMBERS = {
    "[:alnum:]": "0-9A-Za-z",
    "[:alpha:]": "A-Za-z",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:punct:]": r"!-/:-@\[-`{-~",
    "[:space:]": r"\s",
    "[:upper:]": "A-Z",
    r"\s": _SPACE,
}


def _member(found: re.Match[str]) -> str:
    if found[0] not in _MEMBERS and found[0].startswith("["):
        raise ValueError(f"tailrace does not support {found[0]} in a pattern")
    return _MEMBERS.get(found[0], found[0])


def _piece(found: re.Match[str]) -> str:
    """A character, an escape or a class in brackets, as Python spells it."""
    piece = found[0]
    if piece.startswith("["):
        piece = "[" + _MEMBER.sub(_member, piece[1:])
    # Classes such as \w are ASCII's, but the flag i pairs the cases of any letter.
    if not piece.isascii() and not re.search(r"\\[dswDSW]", piece):
        return f"(?u:{piece})"
    return _PIECES.get(piece, piece)


def _compiled(pattern: Array) -> re.Pattern[str]:
    source = to_text(one_string(pattern))
    try:
        return re.compile(_PIECE.sub(_piece, source), re.ASCII)
    except re.error as error:
        raise ValueError(f"cannot read the pattern {source!r}: {error}") from None


def _matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Unlike Python, RE2 takes no empty match at the end of another match."""
    position, last_end = 0, -1
    while position <= len(text) and (found := pattern.search(text, position)):
        if found.end() == last_end:
            position += 1
        else:
            yield found
            position = last_end = found.end()


def _rewrite_parts(rewrite: str, groups: int) -> list[str | int]:
    """Text, and the numbers of groups."""
    parts: list[str | int] = []
    for part in re.findall(r"(?s)\\.?|[^\\]+", rewrite):
        if part == r"\\" or not part.startswith("\\"):
            parts.append(part.removeprefix("\\"))
        elif part[1:].isdecimal() and int(part[1:]) <= groups:
            parts.append(int(part[1:]))
        else:
            raise ValueError(f"cannot read the rewrite: {part} is not a group of the pattern")
    return parts


@define_host("RegexReplace", "input pattern rewrite", from_strings(STRING))
def _regex_replace(texts: Array, pattern: Array, rewrite: Array, *, replace_global: bool) -> Array:
    compiled = _compiled(pattern)
    parts = _rewrite_parts(to_text(one_string(rewrite)), compiled.groups)

    def replaced(data: bytes) -> bytes:
        text, pieces, done = to_text(data), [], 0
        for found in _matches(compiled, text):
            pieces.append(text[done : found.start()])
            pieces += [x if isinstance(x, str) else found[x] or "" for x in parts]
            done = found.end()
            if not replace_global:
                break
        return to_data("".join(pieces) + text[done:])

    return each(replaced, texts)


def regex_replace(
    input: Any, pattern: Any, rewrite: Any, replace_global: bool = True, name: str | None = None
) -> Tensor:
    return apply("RegexReplace", name, input, pattern, rewrite, replace_global=replace_global)


@define_host("RegexFullMatch", "input pattern", from_strings(bool))
def _regex_full_match(texts: Array, pattern: Array) -> Array:
    compiled = _compiled(pattern)
    return each(lambda data: compiled.fullmatch(to_text(data)) is not None, texts, bool)


def regex_full_match(input: Any, pattern: Any, name: str | None = None) -> Tensor:
    return apply("RegexFullMatch", name, input, pattern)
