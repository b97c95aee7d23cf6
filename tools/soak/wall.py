"""A wall clock that the soak can step. Call `follow` before importing anything that keeps the real one."""

import time
from pathlib import Path


def follow(link: Path) -> None:
    real = time.time
    time.time = lambda: real() + float(link.readlink().name)


def step(link: Path, offset_s: float) -> None:
    """The offset is a symbolic link's target, which can be replaced atomically."""
    scratch = link.with_suffix(".new")
    scratch.symlink_to(repr(offset_s))
    scratch.replace(link)
