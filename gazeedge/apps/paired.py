"""The paired Pi as the device of `gazeedge host`."""

import asyncio
import logging
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from pathlib import Path

from gazeedge.errors import UserError
from gazeedge.host.companion.core import TICK_S, Companion
from gazeedge.link.pairing import load_pairing
from gazeedge.study.devices import Device
from gazeedge.study.participant_index import ParticipantIndex

log = logging.getLogger(__name__)


class PairedDevice:
    """It follows changes to the pairing file."""

    kind = Device.PAIRED

    def __init__(self, pairing_path: Path) -> None:
        self._path, self.pairing = pairing_path, load_pairing(pairing_path)

    @property
    def name(self) -> str:
        return self.pairing.address

    def running(self, participant: str) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    def check_next(self, participant: str) -> None:
        pass

    async def follow(self, companion: Companion) -> None:
        while True:
            await asyncio.sleep(TICK_S)
            with suppress(UserError, OSError):  # a file that is missing or damaged leaves the pairing as it is
                if (pairing := load_pairing(self._path)) != self.pairing:
                    log.info("Paired anew, with %s.", pairing.address)
                    self.pairing = pairing
                    companion.link.set_pairing(pairing)
                    assert companion.participant
                    ParticipantIndex(companion.participant).note("device", pairing.address)
