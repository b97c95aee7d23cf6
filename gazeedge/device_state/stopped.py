"""Carrying out orders in a state folder whose service is not running. The caller holds the folder's lock."""

import logging
from contextlib import closing

from gazeedge.device_state.checkpoints import DeviceMoment
from gazeedge.device_state.folder import StateFolder
from gazeedge.device_state.order_log import OrderLog
from gazeedge.device_state.profiles import ProfileStore
from gazeedge.link.commands import WITHDRAWN, Answer, Command, Erase, Forget, Pause, Reset

log = logging.getLogger(__name__)


def obey_stopped(state: StateFolder, order_id: str, command: Command) -> Answer:
    """The service's answer to a pause, resume, forget, erase or withdrawal. The command's times are host time."""
    order_log = OrderLog(state.orders)
    try:
        if begun := order_log.take_begun():  # at the next start, a resume that was cut short would undo a later pause
            _act(state, begun.command, begun.participant)
            order_log.note_done(begun.order_id)
        if order_log.is_done(order_id):
            return Answer()
        if not isinstance(command, Pause | Forget | Erase):
            return Answer(WITHDRAWN)
        _act(state, command, None)
    except OSError as error:
        return Answer(f"the disk refused: {error.strerror}", refused=True)
    order_log.note_done(order_id)
    return Answer()


def _act(state: StateFolder, command: Command, participant: str | None) -> None:
    with closing(ProfileStore(state.profiles, log.warning)) as profiles:
        match command:
            case Pause(on):
                state.set_paused(on)
            case Forget(start_s):
                profiles.forget(DeviceMoment("stopped", 0.0, start_s))
            case Erase(code):
                profiles.erase(code)
                state.set_frozen(code, False)
            case Reset() if participant:
                profiles.erase(participant)
