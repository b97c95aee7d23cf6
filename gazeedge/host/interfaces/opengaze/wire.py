"""Open Gaze's lines. They look like XML, but clients neither write nor read them as XML."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from xml.etree.ElementTree import ParseError, fromstring

Fields = Mapping[str, str | int | float]

_HEAD = re.compile(r'<(GET|SET)\s+ID\s*=\s*"(\w{1,64})"', re.ASCII)
_FIELD = re.compile(r'\s(\w{1,64})\s*=\s*"([^"]*)"', re.ASCII)
_DURATION = r'(?:\s+DUR\s*=\s*"(\d{1,9})")?'
_MARKER = re.compile(rf'{_DURATION}\s+VALUE\s*=\s*"(.*?)"{_DURATION}\s*/>', re.DOTALL)
_UNSAFE = re.compile(r"[^\w.,:;+*#@!?()\[\]-]", re.ASCII)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")


class OpenGazeRequest(NamedTuple):
    verb: str
    name: str
    fields: dict[str, str]


def is_unfinished(text: str) -> bool:
    """Whether this is the start of a marker that has a line break in it."""
    head = _HEAD.match(text)
    return bool(head and head[2] == "USER_DATA" and not text.rstrip().endswith("/>"))


def parse(text: str) -> OpenGazeRequest | None:
    """None if it is not a request."""
    head, text = _HEAD.match(text), text.rstrip()
    if not (head and text.endswith("/>")):
        return None
    verb, name, rest = head[1], head[2], text[head.end() :]
    if name == "USER_DATA" and (marker := _MARKER.fullmatch(rest)):
        return OpenGazeRequest(verb, name, {"VALUE": _marker_text(marker[2]), "DUR": marker[1] or marker[3] or ""})
    return OpenGazeRequest(verb, name, {key: value.strip() for key, value in _FIELD.findall(rest)})


def line(tag: str, fields: Fields) -> bytes:
    cells = "".join(f' {name}="{_text(value)}"' for name, value in fields.items())
    return f"<{tag}{cells} />\r\n".encode("ascii")


def _marker_text(value: str) -> str:
    """PyGaze and PsychoPy escape nothing, so only a value that is good XML as it stands is read as XML."""
    if "&" not in value or '"' in value:
        return value
    try:
        return fromstring(f'<a b="{value}"/>').attrib["b"]
    except ParseError:
        return value


def _text(value: str | int | float) -> str:
    """PsychoPy splits at spaces and `=`. PyGaze trips on empty values and split UTF-8, and logs tabs as they are."""
    if isinstance(value, str):
        return _UNSAFE.sub(lambda found: f"&#{ord(found[0])};", _UNPRINTABLE.sub(" ", value) or " ")
    return f"{value:.5f}" if isinstance(value, float) else f"{value:d}"
