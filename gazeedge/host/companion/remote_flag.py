"""A setting of the device that can be changed from either end, such as pause."""

SETTLE_S = 2.0  # for reports that were under way to arrive


class RemoteFlag:
    """A wish made here holds at once, and until the device has taken it up. From then on the device's word holds."""

    def __init__(self) -> None:
        self._wish: bool | None = None
        self._reported = False
        self._settled_at_s: float | None = None

    @property
    def on(self) -> bool:
        return self._reported if self._wish is None else self._wish

    @property
    def wished_on(self) -> bool:
        """Whether it is on here, while the device may not know."""
        return self._wish is True

    def request(self, on: bool | None) -> None:
        self._wish, self._settled_at_s = on, None

    def on_disconnect(self) -> None:
        """A wish to be off does not wait for a device that is out of reach."""
        if self._wish is False:
            self.request(None)

    def report(self, on: bool, now_s: float) -> None:
        """Only a confirmation ends a wish to be on: in doubt, a pause holds."""
        self._reported = on
        if self._settled_at_s is None and (self._wish is False or (self._wish and on)):
            self._settled_at_s = now_s + SETTLE_S
        if self._settled_at_s is not None and now_s >= self._settled_at_s:
            self.request(None)
