"""The host's commands, from being given until they are answered."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from gazeedge.link.clock import ClockMap
from gazeedge.link.commands import Answer, Command, Forget, SetSaliency, Teaching, WantGaze, retimed
from gazeedge.link.messages import MAX_UNANSWERED, More, Reply, Request

MAX_WAITING = 1024
TEACHING_LIFETIME_S = 10.0  # the tracker keeps no older gaze to match it with


@dataclass(eq=False)
class QueuedCommand:
    command: Command
    given_host_s: float
    on_device_clock: bool = False
    on_answer: Callable[[Answer], None] | None = None
    order_id: str | None = None
    resend: bool = True  # after a reconnection, if it is unanswered
    text: str = ""
    payload: bytearray = field(default_factory=bytearray)

    def refuse(self, why: str) -> None:
        self.finish(Answer(why, refused=True))

    def finish(self, answer: Answer) -> None:
        if self.on_answer:
            self.on_answer(answer)


class Outbox:
    """Numbers the commands and sends them in order. An order goes with its connection: its giver decides anew."""

    def __init__(self) -> None:
        self._waiting: deque[QueuedCommand] = deque()
        self._sent: dict[int, QueuedCommand] = {}
        self._to_resend: deque[int] = deque()
        self._saliency: QueuedCommand | None = None  # the latest given
        self._next_number = 0

    @property
    def idle(self) -> bool:
        """Whether every command has been sent and answered."""
        return not (self._waiting or self._sent)

    def add(self, queued: QueuedCommand) -> None:
        self._drop_stale(queued.given_host_s)
        if isinstance(queued.command, WantGaze):  # an earlier wish, sent late, would start the camera for a moment
            self._waiting = deque(
                each for each in self._waiting if each.on_answer or not isinstance(each.command, WantGaze)
            )
        if len(self._waiting) >= MAX_WAITING:
            expendable = next((each for each in self._waiting if isinstance(each.command, Teaching)), queued)
            expendable.refuse("too many commands are waiting for the device")
            if expendable is queued:
                return
            self._waiting.remove(expendable)
        self._waiting.append(queued)
        if isinstance(queued.command, SetSaliency):
            self._saliency = queued

    def repeat_saliency(self, now_s: float) -> None:
        """Send the latest map again, as the same picture, unless it is still to be sent."""
        if (latest := self._saliency) and latest not in self._waiting:
            assert isinstance(latest.command, SetSaliency)
            self.add(
                QueuedCommand(
                    SetSaliency(replace(latest.command.saliency, changed=False)), now_s, latest.on_device_clock
                )
            )

    def withdraw(self, queued: QueuedCommand) -> None:
        """Take back a command that has not been sent. One that has been is never sent again."""
        queued.resend = False
        if queued in self._waiting:
            self._waiting.remove(queued)

    def disconnected(self) -> None:
        self._waiting = deque(queued for queued in self._waiting if queued.order_id is None)

    def reconnected(self, *, same_boot: bool) -> None:
        """The same boot recognises a resent request. A new one cannot, so it is never sent old teaching."""
        self._sent = {number: queued for number, queued in self._sent.items() if queued.resend}
        for queued in self._sent.values():
            queued.payload.clear()
        if same_boot:
            self._to_resend = deque(self._sent)
            return
        unanswered, self._sent, self._to_resend = list(self._sent.values()), {}, deque()
        for queued in reversed(unanswered):
            if isinstance(queued.command, Teaching) or queued.on_device_clock:
                queued.refuse("the device restarted")
            else:
                self._waiting.appendleft(queued)
        self._refuse_waiting(lambda queued: queued.on_device_clock, "the device restarted")
        if self._saliency and self._saliency.on_device_clock:
            self._saliency = None

    def take_requests(self, clock: ClockMap, now_s: float) -> list[Request]:
        """What can be sent now, in order. Nothing passes a command that is waiting for the clock."""
        self._drop_stale(now_s)
        requests = []
        while self._to_resend and _can_send(self._sent[self._to_resend[0]], clock):
            requests.append(self._request(self._to_resend.popleft(), clock))
        while not self._to_resend and self._waiting and len(self._sent) < MAX_UNANSWERED:
            if not _can_send(self._waiting[0], clock):
                break
            self._sent[self._next_number] = self._waiting.popleft()
            requests.append(self._request(self._next_number, clock))
            self._next_number += 1
        return requests

    def add_reply(self, reply: Reply) -> More | None:
        """Finish the queued, or return the request for more of its payload."""
        queued = self._sent.get(reply.number)
        if queued is None:
            return None
        if reply.number in self._to_resend:
            self._to_resend.remove(reply.number)
        queued.text = reply.text or queued.text
        queued.payload += reply.chunk
        if len(queued.payload) < reply.payload_bytes:
            return More(reply.number, len(queued.payload))
        del self._sent[reply.number]
        queued.finish(Answer(queued.text, b"" if reply.refused else bytes(queued.payload), reply.refused))
        return None

    def _request(self, number: int, clock: ClockMap) -> Request:
        queued = self._sent[number]
        command = queued.command if queued.on_device_clock else retimed(queued.command, clock.to_device_s)
        return Request(number, command, queued.order_id)

    def _drop_stale(self, now_s: float) -> None:
        """The latest saliency is never stale: it is what the screen still shows."""
        latest = next((each for each in reversed(self._waiting) if isinstance(each.command, SetSaliency)), None)

        def is_stale(queued: QueuedCommand) -> bool:
            old = now_s > queued.given_host_s + TEACHING_LIFETIME_S
            return old and isinstance(queued.command, Teaching) and queued is not latest

        self._refuse_waiting(is_stale, "the device could not be reached in time")

    def _refuse_waiting(self, chosen: Callable[[QueuedCommand], bool], why: str) -> None:
        for queued in list(filter(chosen, self._waiting)):
            self._waiting.remove(queued)
            queued.refuse(why)


def _can_send(queued: QueuedCommand, clock: ClockMap) -> bool:
    return clock.ready or queued.on_device_clock or not isinstance(queued.command, Teaching | Forget)
