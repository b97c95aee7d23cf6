"""What the companion last heard from the device."""

import logging

from gazeedge.link import events
from gazeedge.link.host import PARTICIPANT_CHANGED
from gazeedge.link.messages import DeviceStatus, Hello
from gazeedge.link.versions import Versions, compared_with
from gazeedge.rig import Screen

NO_RIG = "The device has no rig yet. Run `gazeedge setup`."

log = logging.getLogger(__name__)


class DeviceView:
    """The device's latest hello, status and version, and what is wrong with the link. `update` takes its events."""

    def __init__(self) -> None:
        self.hello: Hello | None = None  # the last one heard
        self.boot: str | None = None
        self.status: DeviceStatus | None = None  # None while the link is down
        self.versions = Versions()
        self.link_problem: str | None = None

    @property
    def screen(self) -> Screen | None:
        """The tracked screen, once the device has reported. Until then its button may have been pressed."""
        return self.hello.rig.screen if self.status and self.hello and self.hello.rig else None

    @property
    def has_lights(self) -> bool:
        return bool(self.hello and self.hello.rig and self.hello.rig.lights)

    def update(self, event: events.Event, stopping: bool) -> None:
        match event:
            case events.Connected(boot, hello):
                if self.link_problem or not self.hello:
                    log.info("Connected to the device.")
                self.boot, self.hello, self.link_problem = boot, hello, None
                self.versions = compared_with(hello.software_version)
            case events.Disconnected(reason, versions):
                self.status, self.versions = None, versions or self.versions
                if not stopping and reason != PARTICIPANT_CHANGED:
                    self.link_problem = f"No link to the device: {reason}"
            case DeviceStatus():
                self.status = event

    def notices(self) -> list[str]:
        """Apart from `link_problem`."""
        found = [NO_RIG] if self.hello and not self.hello.rig else []
        if self.status:
            found += filter(None, [self.versions.advice, *self.status.notices, *self.status.throttling])
        return found
