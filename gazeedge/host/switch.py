"""A setting of the device that can be changed from either end, such as pause."""

from pathlib import Path

SETTLE_S = 2.0  # for reports that were under way to arrive


class Switch:
    """A wish made here holds at once, and until the device has taken it up. From then on the device's word holds.

    With a `memo`, a wish to be on that the device has not confirmed outlives this process.
    """

    def __init__(self, memo: Path | None = None) -> None:
        self._memo = memo
        self._wish: bool | None = True if memo and memo.exists() else None
        self._reported = False
        self._settled_at_s: float | None = None

    @property
    def on(self) -> bool:
        return self._reported if self._wish is None else self._wish

    @property
    def wished_on(self) -> bool:
        """Whether it is on here, while the device may not know."""
        return self._wish is True

    def wish(self, on: bool | None) -> None:
        self._wish, self._settled_at_s = on, None
        if self._memo and on:
            self._memo.touch()
        elif self._memo:
            self._memo.unlink(missing_ok=True)

    def report(self, on: bool, now_s: float) -> None:
        """Only a confirmation ends a wish to be on: in doubt, a pause holds."""
        self._reported = on
        if self._settled_at_s is None and (self._wish is False or (self._wish and on)):
            self._settled_at_s = now_s + SETTLE_S
        if self._settled_at_s is not None and now_s >= self._settled_at_s:
            self.wish(None)
