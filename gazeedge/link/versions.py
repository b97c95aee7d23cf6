"""Both ends' versions, and which end to upgrade when they differ."""

import re
from typing import Literal

from msgspec import Struct

from gazeedge import __version__
from gazeedge.link.messages import PROTOCOL_VERSION

_RELEASE_OF_PROTOCOL_1 = "0.1.0"  # its refusal does not name it
_REFUSAL = re.compile(r"the device speaks protocol (\d+)(?: \(gazeedge (\S+)\))? and the host")


class Versions(Struct, frozen=True):
    companion: str = __version__
    device: str | None = None  # None until it has been heard from
    upgrade: Literal["device", "companion"] | None = None  # the older end, if they differ

    @property
    def advice(self) -> str | None:
        if self.upgrade is None:
            return None
        where = "the device" if self.upgrade == "device" else "this computer"
        return f"The device runs gazeedge {self.device} and this computer {self.companion}. Upgrade it on {where}."


def compared_with(device_version: str) -> Versions:
    """For a device that speaks our protocol. Versions that do not begin with numbers are not compared."""
    ours, theirs = _numbers(__version__), _numbers(device_version)
    if not theirs or theirs == ours:
        return Versions(device=device_version)
    return Versions(device=device_version, upgrade="device" if theirs < ours else "companion")


def refusal(host_protocol: int) -> str:
    """Why the device closes a connection. Hosts of every version show it, and later ones parse its beginning."""
    where = "this computer" if host_protocol < PROTOCOL_VERSION else "the device"
    return (
        f"the device speaks protocol {PROTOCOL_VERSION} (gazeedge {__version__}) and the host {host_protocol}; "
        f"upgrade gazeedge on {where}"
    )


def from_refusal(reason: str) -> Versions | None:
    """None if the connection was closed for another reason."""
    if not (found := _REFUSAL.match(reason)):
        return None
    older = int(found[1]) < PROTOCOL_VERSION
    return Versions(device=found[2] or _RELEASE_OF_PROTOCOL_1, upgrade="device" if older else "companion")


def _numbers(version: str) -> tuple[int, ...]:
    found = re.match(r"\d{1,9}(\.\d{1,9})*", version)
    return tuple(map(int, found[0].split("."))) if found else ()
