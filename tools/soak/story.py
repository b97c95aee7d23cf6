"""What is done to the device, the link, the companion and its files, and the account that is kept of it."""

import math
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from gazeedge.errors import UserError
from gazeedge.host.client import Client
from gazeedge.host.recording.reader import Recording
from gazeedge.host.state import OrderReport, State
from gazeedge.link.commands import Erase
from gazeedge.link.pairing import Pairing, default_pairing_path, device_secret, save_pairing
from gazeedge.study import controls
from gazeedge.study.devices import Device, own_orders
from tools.harness.service import ROOT, eventually
from tools.soak import wall
from tools.soak.relay import LOOPBACK, Relay

CODE = "Zq7soak"
CLOCK_STEPS_S = (5.0, -5.0, 3600.0, -3600.0, 30 * 86_400.0, -30 * 86_400.0)
STUDY = """
version = 1
protocol = "soak"
participant = "{code}"
agreed_by = "participant"
starts = {start}T00:00:00
agreed_until = {end}
retain_until = {end}
purpose_withheld = false
hours = ["daily 00:00-24:00"]
folder = "recordings"
store_clicks = true
store_screen_maps = true
store_pupil_size = true
store_eye_features = true
"""


class Story:
    """`spans` holds, for each kind of trouble or order, when it held. One that still holds ends at infinity."""

    def __init__(self, root: Path, seed: int) -> None:
        self.root, self._random = root, random.Random(seed)
        self.study, self.stick = root / "home" / "lab" / "study" / "study.toml", root / "stick"
        self.recordings, self.state, self.journal = (
            self.study.with_name("recordings"),
            root / "device",
            root / "journal",
        )
        self.spans: dict[str, list[list[float]]] = defaultdict(list)
        self.reports: dict[str, OrderReport] = {}
        self.markers: dict[str, tuple[float, bool]] = {}  # when each was given, and whether it was accepted
        self.started_s = self.ended_s = time.monotonic()
        self._relay = Relay()
        self._processes: dict[str, subprocess.Popen[str]] = {}
        self._reach = controls.ConnectionOptions(None, wait_s=1.5)
        self._deck: list[Callable[[], object]] = []
        self._mends: dict[str, Callable[[], object]] = {}  # for each trouble that lasts

    def begin(self) -> None:
        self.study.parent.mkdir(parents=True)
        self.stick.mkdir()
        today = date.today()
        self.study.write_text(STUDY.format(code=CODE, start=today - timedelta(2), end=today + timedelta(20)))
        save_pairing(
            default_pairing_path(), Pairing(device_secret(self.state / "secret.toml"), LOOPBACK, self._relay.port)
        )
        self._start_device()
        self._start_companion()
        self._until_tracking()
        eventually(self._has_stored_samples, "the first samples")  # no backlog is fetched for an empty recording
        self.started_s = time.monotonic()

    def step(self) -> None:
        """Mend a trouble, or do the next thing in a shuffled deck, so that even a short soak does most of them."""
        if not self._deck:
            self._deck = [self._kill_device, self._kill_companion, self._cut, self._lose_answers, self._step_clock]
            self._deck += [lambda: self._sleep("companion"), lambda: self._sleep("device")]
            self._deck += [self._move_files, self._sync_files, self._pause, self._resume, self._resume, self._forget]
            self._deck += [self._reset, self._freeze, self._erase_another, self._mark]
            self._random.shuffle(self._deck)
        if self._random.random() < 0.35 * len(self._mends):
            self._mend(self._random.choice(sorted(self._mends)))
        else:
            self._deck.pop()()
        time.sleep(self._random.choice([0.0, 0.3, 1.0, 2.0, 3.0]))
        self._collect_reports()

    def end(self) -> None:
        """Mend everything, wait for every order to be settled, and stop both ends tidily."""
        for trouble in sorted(self._mends):
            self._mend(trouble)
        eventually(self._resume, "a resume")
        self._until_tracking()
        eventually(self._collect_reports, "the orders to be settled")
        self._until_tracking()
        self.ended_s = time.monotonic()
        time.sleep(1.0)
        for name in ("companion", "device"):
            self._processes[name].terminate()
            assert self._processes[name].wait() == 0, f"the {name} failed; see its log in {self.root}"
        self._collect_reports()

    def erase(self) -> str:
        """Returns what the command printed."""
        self._start_device()
        arguments = ["erase", CODE, "--yes", "--in", self.stick, "--wait", 60]
        process = self._start("erase", "tools.soak.companion", self.root / "clock", *arguments)
        return process.communicate()[0]

    def close(self) -> None:
        self._relay.close()
        for process in self._processes.values():
            with process:
                process.kill()

    def _start(self, name: str, module: str, *arguments: object) -> subprocess.Popen[str]:
        if old := self._processes.get(name):
            old.communicate()
        command = [sys.executable, "-X", "faulthandler", "-m", module, *map(str, arguments)]
        with (self.root / f"{name}.log").open("a") as log:
            self._processes[name] = subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=log, text=True)
        return self._processes[name]

    def _first_line(self, name: str) -> str:
        output = self._processes[name].stdout
        line = output.readline() if output else ""
        assert line, f"the {name} did not start; see its log in {self.root}"
        return line

    def _start_device(self) -> None:
        self._start("device", "tools.soak.device", self.state, self.journal)
        self._relay.device_port = int(self._first_line("device").rsplit(":")[-1])

    def _start_companion(self) -> None:
        self._start("companion", "tools.soak.companion", self.root / "clock", "host", "--study", self.study)
        self._first_line("companion")

    def _until_tracking(self) -> None:
        def tracking() -> bool:
            state = self._state()
            return bool(state and state.recording and state.host_s - (state.last_gaze_host_s or 0.0) < 1.0)

        eventually(tracking, "gaze")

    def _has_stored_samples(self) -> bool:
        with Recording(next(self.recordings.glob("*.sqlite"))) as recording:
            return recording.sample_count > 0

    def _state(self) -> State | None:
        return self._call("state", {}, State)

    def _call(self, name: str, request: object, reply: type = dict) -> Any:
        """None if the companion refuses, or is not there to be asked."""
        if not self._holds("companion killed") and not self._holds("companion asleep"):
            assert self._processes["companion"].poll() in (None, 0), f"the companion died; see its log in {self.root}"
            with suppress(UserError), Client() as client:
                return client.call(name, request, reply)
        return None

    def _collect_reports(self) -> bool:
        """Returns whether all are settled."""
        for report in own_orders().reports():
            old = self.reports.get(report.id)
            assert not old or old.state in ("pending", report.state), f"{old} Then: {report}"
            self.reports[report.id] = report
        return not own_orders().pending()

    def _holds(self, what: str) -> bool:
        return any(end_s == math.inf for _, end_s in self.spans[what])

    def _open(self, what: str) -> None:
        if not self._holds(what):
            self._say(what)
            self.spans[what].append([time.monotonic(), math.inf])

    def _shut(self, what: str) -> None:
        if self._holds(what):
            self._say(f"no longer {what}")
            self.spans[what][-1][1] = time.monotonic()

    def _say(self, text: str) -> None:
        with (self.root / "story").open("a") as file:
            print(f"{time.monotonic():.2f} {text}", file=file)

    def _trouble(self, what: str, rivals: str, cause: Callable[[], object], mend: Callable[[], object]) -> None:
        """Unless a trouble whose name begins with `rivals` holds already."""
        if not any(other.startswith(rivals) for other in self._mends):
            self._open(what)
            cause()
            self._mends[what] = mend

    def _mend(self, what: str) -> None:
        self._mends.pop(what)()
        self._shut(what)

    def _kill_device(self) -> None:
        self._trouble("device killed", "device", self._processes["device"].kill, self._start_device)

    def _kill_companion(self) -> None:
        process = self._processes["companion"]
        self._trouble("companion killed", "companion", process.kill, self._start_companion)

    def _sleep(self, name: str) -> None:
        send = self._processes[name].send_signal
        self._trouble(f"{name} asleep", name, lambda: send(signal.SIGSTOP), lambda: send(signal.SIGCONT))

    def _cut(self, losing: str = "everything") -> None:
        relay = self._relay
        self._trouble(
            "link", "link", lambda: setattr(relay, "losing", losing), lambda: setattr(relay, "losing", "nothing")
        )

    def _lose_answers(self) -> None:
        self._cut("answers")
        self._random.choice([self._reset, self._pause, self._resume, self._freeze])()

    def _step_clock(self) -> None:
        link, offset_s = self.root / "clock", self._random.choice(CLOCK_STEPS_S)

        def step(by_s: float) -> None:
            self._say(f"the wall clock is {by_s} s ahead")
            wall.step(link, by_s)

        self._trouble("clock", "clock", lambda: step(offset_s), lambda: step(0.0))

    def _move_files(self) -> None:
        """`cp recordings/* stick/ && rm recordings/*`"""
        self._open("moved")
        paths, folder = sorted(self.recordings.glob("[!.]*")), self.stick / str(len(self.spans["moved"]))
        folder.mkdir()
        for path in paths:
            with suppress(FileNotFoundError):
                shutil.copy(path, folder)
        for path in paths:
            path.unlink(missing_ok=True)
        self._shut("moved")

    def _sync_files(self) -> None:
        """`cp $f $f.tmp && mv $f.tmp $f`"""
        self._open("synced")
        for path in self.recordings.glob("*.sqlite"):
            Path(shutil.copy(path, f"{path}.tmp")).replace(path)
        self._shut("synced")

    def _pause(self) -> None:
        self._open("paused")
        self._open("paused, perhaps")
        self._say(f"pause: {controls.pause(self._reach).problem}")

    def _resume(self) -> bool:
        self._shut("paused")
        try:
            controls.resume(self._reach)
            self._shut("paused, perhaps")
        except UserError as error:
            self._say(f"resume: {error}")
            return False
        return True

    def _forget(self) -> None:
        last_s, now_s = self._random.choice([2.0, 5.0]), time.monotonic()
        files = controls.forget(last_s, self._reach).files
        self._say(f"forget {last_s} s from {now_s:.2f}: {files}")
        self.spans["forgotten"].append([now_s - last_s, now_s])
        self.spans["forgotten, perhaps"].append([now_s - last_s, time.monotonic()])
        if not (files.out_of_reach or self.spans["clock"]):  # files' own dates do not follow the soak's wall clock
            self.spans["forgotten everywhere"].append([now_s - last_s, now_s])

    def _reset(self) -> None:
        self._say(f"reset: {self._call('reset', {})}")

    def _freeze(self) -> None:
        self._say(f"freeze: {self._call('freeze', {'on': self._random.random() < 0.3})}")

    def _erase_another(self) -> None:
        order = own_orders().add(Erase("Other"))
        self._say(f"erase: {controls.deliver(order, self._reach, Device.PAIRED).problem}")

    def _mark(self) -> None:
        text, now_s = f"marker-{len(self.markers)}-of-the-soak", time.monotonic()
        reply = self._call("mark", {"text": text})
        self.markers[text] = now_s, bool(reply and reply.get("stored", True))
        self._say(f"{text}: {reply}")
