"""gpiozero's lgpio pins, on a chip of our choice. Importing this module needs lgpio."""

from gpiozero.pins.lgpio import LGPIOFactory, LGPIOPin
from gpiozero.pins.local import LocalPiFactory


class HeaderFactory(LGPIOFactory):
    """Takes over an open lgpio handle.

    In gpiozero 2.0.1, which Raspberry Pi OS ships, `LGPIOFactory` ignores its `chip` and opens chip 0, or chip 4 on a
    Pi 5. The header's number differs between kernels, so that constructor is passed over.
    """

    def __init__(self, chip: int, handle: int) -> None:
        LocalPiFactory.__init__(self)
        self._chip, self._handle, self.pin_class = chip, handle, LGPIOPin
