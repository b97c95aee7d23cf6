"""Messages for the researcher. They go to the host with each status, and to the log."""

import logging
import re
from collections import deque

log = logging.getLogger(__name__)

CAPACITY = 6


class Notices:
    """The latest few, all from the time of one participant. `add` may be called from any thread."""

    def __init__(self) -> None:
        self._participant: str | None = None
        self._texts: deque[str] = deque(maxlen=CAPACITY)

    def begin(self, participant: str | None) -> None:
        self._participant = participant
        self._texts.clear()

    def add(self, text: str) -> None:
        if text in self.current():
            return
        self._texts.append(text)
        # The log cannot be erased for one person, so it never holds a code.
        code = self._participant
        log.warning("%s", re.sub(rf"(?<!\w){re.escape(code)}(?!\w)", "[participant]", text) if code else text)

    def current(self) -> tuple[str, ...]:
        return tuple(self._texts)
