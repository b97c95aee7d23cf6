"""The two devices that a computer can track with: the one that it is paired with, and its own webcam.

Each has a spool of orders to itself, so that neither ever gets an order that was given to the other.
"""

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING

from firmware_py.storage.state import SECRET
from gazeedge.host.presence import state_file, state_folder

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
