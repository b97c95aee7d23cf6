"""Telling the lab's monitor at intervals whether this box is recording. It is sent health figures, and never gaze.

The address says which of two forms to use. Uptime Kuma's has `/api/push/` in it, and takes a GET with `status` and
`msg` in the query. Any other is treated as Healthchecks' is: a POST with a body, to the address itself when all is
well, and with `/fail` added when not.
"""

import asyncio
import http.client
import threading
import time
import urllib.request
from collections.abc import Callable
from urllib.error import HTTPError, URLError
from urllib.parse import parse_qsl, urlencode, urlsplit

import msgspec

from gazeedge import __version__
from gazeedge.host.companion.core import Companion
from gazeedge.study.file import Study
from gazeedge.study.monitoring.health import HEARTBEAT_FAILED, Health, health_of

LOOK_INTERVAL_S = 0.25
SETTLING_S = 60.0  # a guess: how long a device may take to answer after both were switched on
TIMEOUT_S = 20.0
MAX_UNDER_WAY = 4  # a server that answers a byte at a time outlasts any timeout
MAX_REPLY_BYTES = 200

_KUMA_PATH = "/api/push/"
_REFUSALS = ("OK (not found)", "OK (rate limited)")  # Healthchecks sends these with status 200


class Heartbeat:
    """Follows the study that `study` gives, as it changes. A failure to send becomes one of the companion's notices.

    Each beat has a daemon thread of its own, so that neither a hanging address nor a hanging name look-up can delay
    the companion, the next beat, or the exit.
    """

    def __init__(self, companion: Companion, study: Callable[[], Study | None]) -> None:
        self._companion, self._study = companion, study
        self._under_way: list[threading.Thread] = []
        self._problem: str | None = None

    async def run(self) -> None:
        url, sent_s, first = "", 0.0, True
        while True:
            study, now_s = self._study(), self._companion.clock()
            if (wanted := study.heartbeat_url if study else "") != url:
                url, sent_s, first, self._problem = wanted, now_s, True, None
            if study and url:
                interval_s = 60 * study.heartbeat_minutes
                due = now_s - sent_s >= (min(interval_s, SETTLING_S) if first else interval_s)
                if due or first:
                    health = health_of(self._companion.state(), study, time.time())
                    health.free_bytes = self._companion.recorder.destination.free_bytes
                    if due or health.ok:
                        self._start(url, health)
                        sent_s, first = now_s, False
            self._companion.notices["heartbeat"] = self._problem or ""
            await asyncio.sleep(LOOK_INTERVAL_S)

    def _start(self, url: str, health: Health) -> None:
        def send() -> None:
            problem = send_heartbeat(url, health)
            self._problem = problem and f"{HEARTBEAT_FAILED}: {problem}. Check `heartbeat_url` and the network."

        self._under_way = [thread for thread in self._under_way if thread.is_alive()]
        if len(self._under_way) < MAX_UNDER_WAY:
            self._under_way.append(threading.Thread(target=send, name="heartbeat", daemon=True))
            self._under_way[-1].start()


def figures(health: Health) -> dict[str, object]:
    """All that is sent. It names nobody, and does not show when an excluded program is used."""
    age_s, free_bytes = health.last_gaze_age_s, health.free_bytes
    return {
        "version": 1,
        "ok": health.ok,
        "state": "paused" if health.state == "excluded" else health.state,
        "device_connected": health.device_connected,
        "last_gaze_age_min": None if age_s is None else int(age_s / 60),
        "frame_rate_hz": health.frame_rate_hz,
        "temperature_c": health.temperature_c,
        "free_gb": None if free_bytes is None else round(free_bytes / 1e9, 1),
        "warnings": health.warnings + ["rig_fault"] * health.rig_fault,
        "companion_version": health.versions.companion,
        "device_version": health.versions.device,
    }


def send_heartbeat(url: str, health: Health) -> str | None:
    """Blocks. Returns what went wrong, without the address's path, which is a secret."""
    host = urlsplit(url).hostname
    try:
        with urllib.request.build_opener(_NoRedirects).open(_request(url, health), timeout=TIMEOUT_S) as response:
            reply = response.read(MAX_REPLY_BYTES).decode(errors="replace").strip()
    except HTTPError as error:
        error.close()
        moved = "; give the address that it redirects to" if 300 <= error.code < 400 else ""
        return f"{host} answered with status {error.code}{moved}"
    except (OSError, http.client.HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error if isinstance(error, OSError) else "no HTTP"
        return f"{host} does not answer ({cause})"
    return f"{host} answered {reply!r}" if reply in _REFUSALS else None


def _request(url: str, health: Health) -> urllib.request.Request:
    parts, sent = urlsplit(url), figures(health)
    headers = {"User-Agent": f"gazeedge/{__version__}"}
    if _KUMA_PATH in parts.path:
        shown = ("state", "last_gaze_age_min", "free_gb", "warnings")
        message = " ".join(f"{name}={msgspec.json.encode(sent[name]).decode()}" for name in shown).replace('"', "")
        query = dict(parse_qsl(parts.query)) | {"status": "up" if health.ok else "down", "msg": message}
        return urllib.request.Request(parts._replace(query=urlencode(query)).geturl(), headers=headers)
    path = parts.path if health.ok else f"{parts.path.rstrip('/')}/fail"
    headers["Content-Type"] = "application/json"
    return urllib.request.Request(parts._replace(path=path).geturl(), msgspec.json.encode(sent), headers)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """The notice names one host, so nothing is sent to another."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None
