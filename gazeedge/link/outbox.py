"""The host's commands, from being given until they are answered."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from gazeedge.link.clock import ClockMap
from gazeedge.link.commands import Answer, Command, Forget, Freeze, Pause, SetSaliency, Teaching, retimed
from gazeedge.link.messages import MAX_UNANSWERED, More, Reply, Request

MAX_WAITING = 1024
TEACHING_LIFETIME_S = 10.0  # the tracker keeps no older gaze to match it with


@dataclass(eq=False)
class QueuedCommand:
    command: Command
    given_host_s: float
    on_device_clock: bool = False
    on_answer: Callable[[Answer], None] | None = None
    text: str = ""
    payload: bytearray = field(default_factory=bytearray)

    def refuse(self, why: str) -> None:
        self.finish(Answer(why, refused=True))

    def finish(self, answer: Answer) -> None:
        if self.on_answer:
            self.on_answer(answer)


class Outbox:
    def __init__(self) -> None:
        self._waiting: deque[QueuedCommand] = deque()
        self._sent: dict[int, QueuedCommand] = {}
        self._to_resend: deque[int] = deque()
        self._freeze: QueuedCommand | None = None  # the latest sent, which a restarted device must be told
        self._saliency: QueuedCommand | None = None  # the latest given
        self._next_number = 0

    def add(self, errand: QueuedCommand) -> None:
        self._drop_stale(errand.given_host_s)
        if len(self._waiting) >= MAX_WAITING:
            expendable = next((each for each in self._waiting if isinstance(each.command, Teaching)), errand)
            expendable.refuse("too many commands are waiting for the device")
            if expendable is errand:
                return
            self._waiting.remove(expendable)
        self._waiting.append(errand)
        if isinstance(errand.command, SetSaliency):
            self._saliency = errand

    def repeat_saliency(self, now_s: float) -> None:
        """Send the latest map again, as the same picture, unless it is still to be sent."""
        if (latest := self._saliency) and latest not in self._waiting:
            assert isinstance(latest.command, SetSaliency)
            self.add(
                QueuedCommand(
                    SetSaliency(replace(latest.command.saliency, changed=False)), now_s, latest.on_device_clock
                )
            )

    def holds(self, command: Command) -> bool:
        """Whether such a command is still unanswered."""
        return any(errand.command == command for errand in (*self._waiting, *self._sent.values()))

    def withdraw(self, errand: QueuedCommand) -> None:
        """Take back a command that has not been sent."""
        if errand in self._waiting:
            self._waiting.remove(errand)

    def reconnected(self, *, same_boot: bool) -> None:
        """The same boot recognises a resent request. A new one cannot, so it is never sent old teaching."""
        self._drop_resumes()
        for errand in self._sent.values():
            errand.payload.clear()
        if same_boot:
            self._to_resend = deque(self._sent)
            return
        unanswered, self._sent, self._to_resend = list(self._sent.values()), {}, deque()
        for errand in reversed(unanswered):
            if isinstance(errand.command, Teaching) or errand.on_device_clock:
                errand.refuse("the device restarted")
            else:
                self._waiting.appendleft(errand)
        self._refuse_waiting(lambda errand: errand.on_device_clock, "the device restarted")
        if self._saliency and self._saliency.on_device_clock:
            self._saliency = None
        if self._freeze:
            self._waiting.appendleft(QueuedCommand(self._freeze.command, self._freeze.given_host_s))

    def take_requests(self, clock: ClockMap, now_s: float) -> list[Request]:
        """What can be sent now, in order. Nothing passes a command that is waiting for the clock."""
        self._drop_stale(now_s)
        requests = []
        while self._to_resend and _can_send(self._sent[self._to_resend[0]], clock):
            requests.append(self._request(self._to_resend.popleft(), clock))
        while not self._to_resend and self._waiting and len(self._sent) < MAX_UNANSWERED:
            if not _can_send(self._waiting[0], clock):
                break
            errand = self._sent[self._next_number] = self._waiting.popleft()
            if isinstance(errand.command, Freeze):
                self._freeze = errand
            requests.append(self._request(self._next_number, clock))
            self._next_number += 1
        return requests

    def add_reply(self, reply: Reply) -> More | None:
        """Finish the errand, or return the request for more of its payload."""
        errand = self._sent.get(reply.number)
        if errand is None:
            return None
        if reply.number in self._to_resend:
            self._to_resend.remove(reply.number)
        errand.text = reply.text or errand.text
        errand.payload += reply.chunk
        if len(errand.payload) < reply.payload_bytes:
            return More(reply.number, len(errand.payload))
        del self._sent[reply.number]
        errand.finish(Answer(errand.text, b"" if reply.refused else bytes(errand.payload), reply.refused))
        return None

    def _request(self, number: int, clock: ClockMap) -> Request:
        errand = self._sent[number]
        return Request(number, errand.command if errand.on_device_clock else retimed(errand.command, clock.to_device_s))

    def _drop_resumes(self) -> None:
        """The button may have been pressed since, so a resume lapses, along with the pauses that it took back."""
        pauses = [each for each in (*self._sent.values(), *self._waiting) if isinstance(each.command, Pause)]
        while pauses and pauses[-1].command == Pause(True):
            pauses.pop()
        self._sent = {number: errand for number, errand in self._sent.items() if errand not in pauses}
        self._waiting = deque(errand for errand in self._waiting if errand not in pauses)
        for errand in pauses:
            errand.refuse("the device could not be reached in time")

    def _drop_stale(self, now_s: float) -> None:
        """The latest saliency is never stale: it is what the screen still shows."""
        latest = next((each for each in reversed(self._waiting) if isinstance(each.command, SetSaliency)), None)

        def is_stale(errand: QueuedCommand) -> bool:
            old = now_s > errand.given_host_s + TEACHING_LIFETIME_S
            return old and isinstance(errand.command, Teaching) and errand is not latest

        self._refuse_waiting(is_stale, "the device could not be reached in time")

    def _refuse_waiting(self, chosen: Callable[[QueuedCommand], bool], why: str) -> None:
        for errand in list(filter(chosen, self._waiting)):
            self._waiting.remove(errand)
            errand.refuse(why)


def _can_send(errand: QueuedCommand, clock: ClockMap) -> bool:
    return clock.ready or errand.on_device_clock or not isinstance(errand.command, Teaching | Forget)
