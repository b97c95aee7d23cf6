"""A setting of the device that can be changed from either end, such as pause."""

from pathlib import Path

SETTLE_S = 3.0  # for a command to arrive and show in the device's reports


class Switch:
    """A wish made here holds at once, and until the device has had time to take it up. Then the device's word holds.

    With a `memo`, a wish to be on that the device has not confirmed outlives this process.
    """

    def __init__(self, memo: Path | None = None) -> None:
        self._memo = memo
        self._wish: bool | None = True if memo and memo.exists() else None
        self._reported = False
        self._overruled_at_s: float | None = None

    @property
    def on(self) -> bool:
        return self._reported if self._wish is None else self._wish

    def wish(self, on: bool | None) -> None:
        self._wish, self._overruled_at_s = on, None
        if self._memo and on:
            self._memo.touch()
        elif self._memo:
            self._memo.unlink(missing_ok=True)

    def report(self, on: bool, now_s: float) -> None:
        self._reported = on
        if self._wish is None:
            return
        if self._overruled_at_s is None:
            self._overruled_at_s = now_s + SETTLE_S
        if now_s >= self._overruled_at_s:
            self.wish(None)

    def lose_touch(self) -> None:
        self._overruled_at_s = None
