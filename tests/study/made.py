"""Study files, and time zones to read them in."""

import time
from contextlib import contextmanager
from datetime import datetime

import pytest

from gazeedge.study.file import write_template

BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"
DEFAULTS = {
    "protocol": "IRB-114",
    "participant": "Zq7",
    "contact": "",
    "agreed_by": "participant",
    "assent": None,
    "starts": "2020-01-01",
    "agreed_until": "2198-01-01",
    "retain_until": "2199-01-01",
    "purpose_withheld": False,
    "hours": ["daily 00:00-24:00"],
    "folder": "recordings",
}


def study_file(folder, **changes):
    folder.mkdir(exist_ok=True)
    write_template(folder / "study.toml", **DEFAULTS | changes)
    return folder / "study.toml"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def at(text):
    return datetime.fromisoformat(text).timestamp()


@contextmanager
def zone(name):
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", name)
            time.tzset()
            yield
    finally:
        time.tzset()


def traces(folder, *needles):
    """The files under `folder` that hold any of `needles`, in their name or their bytes."""
    return [
        path
        for path in folder.rglob("*")
        if any(needle in path.name.encode() + (path.read_bytes() if path.is_file() else b"") for needle in needles)
    ]
