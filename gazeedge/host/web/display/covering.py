"""Keeping the desktop from teaching while pages of ours cover the tracked screen, and telling the researcher so."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from gazeedge.host.companion.core import Companion


class Covering:
    def __init__(self, companion: Companion) -> None:
        self._companion = companion
        self.pages = Counter[str]()  # how many are open, by their notice

    @contextmanager
    def __call__(self, notice: str) -> Iterator[None]:
        """The ribbon alone would not do: where the screen cannot be seen, the centre prior would go on teaching."""
        self.pages[notice] += 1
        self._companion.notices[notice] = notice
        try:
            with self._companion.teaching.own_display():
                yield
        finally:
            self.pages[notice] -= 1
            if not self.pages[notice]:
                self._companion.notices.pop(notice, None)
