"""One Open Gaze client. Nothing here waits for it to read."""

import asyncio
import logging
import math
from collections import deque
from dataclasses import dataclass
from functools import partial

from gazeedge import __version__
from gazeedge.errors import UserError
from gazeedge.host.companion.core import Companion
from gazeedge.host.interfaces.opengaze import peers, wire
from gazeedge.host.interfaces.opengaze.calibration import Calibration
from gazeedge.host.interfaces.opengaze.client_socket import ClientSocket
from gazeedge.host.interfaces.opengaze.records import GROUPS, TICKS_PER_S, Records
from gazeedge.host.interfaces.opengaze.wire import Fields, OpenGazeRequest
from gazeedge.records import Features, Sample, Status

MAX_REQUEST_BYTES = 64 * 1024
MAX_REQUEST_LINES = 256
MAX_UNREAD_SAMPLE_BYTES = 64 * 1024  # beyond this, samples are skipped
MAX_UNREAD_BYTES = 1024 * 1024  # beyond this, so are replies
MAX_WAITING_MARKERS = 1024
SILENCE_S = 0.25
NUDGE_S = 0.05
CUT_SHORT = (
    "An Open Gaze script closed straight after sending, with replies unread, so its own system may have dropped its "
    "last markers. Make it wait 0.1 s before it closes, or set TCP_NODELAY."
)

_SWITCHES = {f"ENABLE_SEND_{group}" for group in (*GROUPS, "USER_DATA", "DATA")}
_WANTS_MARKERS = {"ENABLE_SEND_DATA", "ENABLE_SEND_USER_DATA"}
_IDENTITY = {"PRODUCT_ID": "gazeedge", "COMPANY_ID": "gazeedge", "SERIAL_ID": __version__, "API_ID": "2.0"}
_NOBODY = Sample(Features(0.0, faces=0), Status.NO_FACE)

log = logging.getLogger(__name__)


@dataclass
class Shared:
    """What all the clients of one server have in common."""

    zero_s: float  # of `TIME`, on the host's clock
    teach: bool
    standing_marker: str = "0"  # `USER` between markers
    marker_problem: str | None = None  # why the last marker was not stored
    warned_of_cut: bool = False


class Connection:
    """Answers one client's requests, and sends it a `REC` line for each sample once it has asked for data."""

    def __init__(self, companion: Companion, shared: Shared, socket: ClientSocket, client_port: int) -> None:
        self._companion, self._shared, self._socket, self._client_port = companion, shared, socket, client_port
        self._records = Records(companion.clock, shared.zero_s)
        self._enabled: set[str] = set()
        self._count = 0
        self._marked = False
        self._last_s = shared.zero_s
        self._markers: deque[str] = deque(maxlen=MAX_WAITING_MARKERS)  # each goes out on a sample of its own

    async def run(self) -> None:
        """Until the client leaves, or sends something that is not a request.

        Any web page can POST to this port, with requests in the body. Its first line is HTTP's, and ends it.
        """
        async with asyncio.TaskGroup() as tasks:
            calibration = Calibration(self._companion, partial(self._send, "CAL"), tasks, self._shared.teach)
            chores = [tasks.create_task(self._stream()), tasks.create_task(self._queue_markers())]
            opening: list[str] = []
            await asyncio.sleep(0)  # the chores subscribe before the first request is acted on
            while request := await self._read():
                if len(opening) < len(peers.PSYCHOPY_OPENING) and request.name not in opening:
                    opening.append(request.name)
                    if opening == peers.PYGAZE_OPENING:
                        chores.append(tasks.create_task(self._nudge()))
                    elif opening == peers.PSYCHOPY_OPENING:
                        self._records.nowhere = math.nan  # it ignores the validity, and would score -1 as a place
                        self._records.tick_clock = await asyncio.to_thread(peers.psychopy_clock, self._client_port)
                answer = calibration.answer if request.name.startswith("CALIBRATE_") else self._answer
                if request.verb == "SET":  # a script may never read the reply
                    self._socket.hold(streaming="ENABLE_SEND_DATA" in self._enabled)
                self._send("ACK", {"ID": request.name, **answer(request)})
                await asyncio.sleep(0)  # a flood of requests must leave the link its turn
            self._socket.release()
            if self._socket.cut_short and self._marked and not self._shared.warned_of_cut:
                self._shared.warned_of_cut = True
                log.warning(CUT_SHORT)
            calibration.stop()
            for chore in chores:
                chore.cancel()

    async def _read(self) -> OpenGazeRequest | None:
        text = ""
        for _ in range(MAX_REQUEST_LINES):
            line = await self._socket.read_line(MAX_REQUEST_BYTES)
            text = (text + line.decode(errors="replace")).lstrip()
            if not line or max(len(line), len(text)) > MAX_REQUEST_BYTES:
                break
            if text and not wire.is_unfinished(text):
                return wire.parse(text)
        return None

    def _answer(self, request: OpenGazeRequest) -> Fields:
        name, hello, setting = request.name, self._companion.hello, request.verb == "SET"
        if name in _SWITCHES and setting:
            (self._enabled.add if request.fields.get("STATE") == "1" else self._enabled.discard)(name)
        if name.startswith("ENABLE_SEND_") or name == "TRACKER_DISPLAY":
            return {"STATE": name in self._enabled}
        if name == "USER_DATA":
            return self._mark(request.fields) if setting else {"VALUE": self._shared.standing_marker}
        if name == "TIME_TICK_FREQUENCY":
            return {"FREQ": TICKS_PER_S}
        if name == "AAC_FILTER":
            return {"VALUE": self._records.set_average_length(request.fields.get("VALUE", "") if setting else "")}
        if name in ("SCREEN_SIZE", "CAMERA_SIZE"):
            part = hello and hello.rig and (hello.rig.screen if name == "SCREEN_SIZE" else hello.rig.camera)
            width_px, height_px = part.size_px if part else (0, 0)
            return {**({"X": 0, "Y": 0} if name == "SCREEN_SIZE" else {}), "WIDTH": width_px, "HEIGHT": height_px}
        return {"VALUE": _IDENTITY[name]} if name in _IDENTITY else {}

    def _mark(self, fields: dict[str, str]) -> Fields:
        """One that cannot be stored is still acknowledged, as it reaches the clients' own logs."""
        if "VALUE" not in fields:
            return {}
        text, problem, self._marked = fields["VALUE"], None, True
        try:
            self._companion.mark(text)
        except UserError as error:
            problem = str(error)
            if problem != self._shared.marker_problem:
                log.warning("An Open Gaze marker went only to the clients: %s", problem)
        self._shared.standing_marker, self._shared.marker_problem = "0" if fields.get("DUR") == "1" else text, problem
        return {"VALUE": text}

    async def _queue_markers(self) -> None:
        """Everyone's: this client's, other clients', the page's and the Python client's."""
        with self._companion.marker_feed.subscribe(MAX_WAITING_MARKERS) as subscription:
            async for marker in subscription:
                if self._enabled >= _WANTS_MARKERS:
                    self._markers.append(marker.text)

    async def _nudge(self) -> None:
        """PyGaze's reader locks the socket until something comes, so in silence its requests go late, and twice."""
        while True:
            await asyncio.sleep(NUDGE_S)
            if "ENABLE_SEND_DATA" not in self._enabled:
                self._send("ACK", {"ID": "KEEP_ALIVE"})

    async def _stream(self) -> None:
        """Clients keep their last record for ever, so with no samples they get records that say there is no gaze."""
        with self._companion.samples.subscribe() as subscription:
            while True:
                try:
                    async with asyncio.timeout(SILENCE_S):
                        lives = await subscription.take()
                except TimeoutError:
                    if not (lives := subscription.drain()):  # they may have come while this process was held up
                        self._send_record(self._companion.clock() - SILENCE_S / 2, _NOBODY)
                self._socket.send()
                for live in lives:
                    self._send_record(live.host_s, live.sample)

    def _send_record(self, host_s: float, sample: Sample) -> None:
        hello = self._companion.hello
        if "ENABLE_SEND_DATA" not in self._enabled or not (hello and hello.rig) or host_s <= self._last_s:
            return
        self._count, self._last_s = self._count + 1, host_s
        if self._socket.unsent_bytes > MAX_UNREAD_SAMPLE_BYTES:
            return
        fields: dict[str, str | int | float] = {}
        for group, values in self._records.groups(self._count, host_s, sample, hello.rig).items():
            if f"ENABLE_SEND_{group}" in self._enabled:
                fields |= values
        if "ENABLE_SEND_USER_DATA" in self._enabled:
            fields["USER"] = self._markers.popleft() if self._markers else self._shared.standing_marker
        self._socket.send_record(wire.line("REC", fields))

    def _send(self, tag: str, fields: Fields) -> None:
        self._socket.send(wire.line(tag, fields) if self._socket.unsent_bytes <= MAX_UNREAD_BYTES else b"")
