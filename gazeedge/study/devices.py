"""The two devices that a computer can track with: the one that it is paired with, and its own webcam.

One is in use at a time. Each has a spool of orders to itself, so that neither gets the other's.
"""

from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING

from gazeedge.device_state.folder import SECRET
from gazeedge.host.presence import AlreadyRunning, sole_companion, state_file, state_folder
from gazeedge.link.commands import Pause

if TYPE_CHECKING:
    from gazeedge.host.companion.orders.spool import OrderSpool

WEBCAM_NAME = "this computer's webcam"  # stands wherever a paired device's address does


class Device(Enum):
    PAIRED = "paired"
    WEBCAM = "webcam"

    @classmethod
    def named(cls, name: str) -> "Device":
        return cls.WEBCAM if name == WEBCAM_NAME else cls.PAIRED


def own_orders(device: Device = Device.PAIRED) -> "OrderSpool":
    """Version 0.1 named the spool after the computer's name, which may have changed any number of times."""
    from gazeedge.host.companion.orders.spool import OrderSpool  # slow to import, and analysis needs only `Device`

    if device is Device.WEBCAM:
        return OrderSpool(state_file("webcam-orders"))
    spool = OrderSpool(state_file("orders"))
    for folder in state_folder().glob("companion-*.owed"):
        spool.take_over(folder)
    return spool


def webcam_folder() -> Path:
    """The state folder of the service that `gazeedge host --webcam` runs."""
    return state_file("webcam")


def webcam_was_used() -> bool:
    return (webcam_folder() / SECRET).exists()


def webcam_since_utc_s() -> float | None:
    """When it took the paired device's place, or None if it is not the device in use."""
    with suppress(FileNotFoundError):
        return state_file("webcam-in-use").stat().st_mtime
    return None


def device_in_use() -> Device:
    """The running companion's, or else the last one's, or the paired one if that has been set up since."""
    return Device.PAIRED if webcam_since_utc_s() is None else Device.WEBCAM


def use_device(device: Device) -> None:
    """Call it inside `sole_companion`. A pause holds across the change, and so does unfinished forgetting of files."""
    if device is (last := device_in_use()):
        return
    old, new = own_orders(last), own_orders(device)
    if old.is_paused():
        new.add(Pause(True))
    for order in old.pending():
        if order.local:
            new.add(order.command)
    if device is Device.WEBCAM:
        state_file("webcam-in-use").touch()
    else:
        state_file("webcam-in-use").unlink()


def turn_to_paired_device() -> None:
    """Unless a companion is running, whose device stays the one in use."""
    if device_in_use() is Device.WEBCAM:
        with suppress(AlreadyRunning), sole_companion():
            use_device(Device.PAIRED)
