"""Run the steps of docs/use/homes.md for three simulated homes on loopback, one of which loses its device.

Each home has the real service and the real companion. The commands are the page's own, with its placeholders filled
in. Only `autostart install` is replaced, by the command that it would start at login. It needs Linux.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import date, timedelta
from pathlib import Path

from gazeedge.apps.demo.device import running_device
from gazeedge.link.pairing import save_pairing
from tools.harness.doubles import wait_for
from tools.harness.monitor import monitor

PAGE = Path(__file__).parents[1] / "docs" / "use" / "homes.md"
HEARTBEAT_S = 6.0
CHECKS = {"P01": "/P01", "P02": "/api/push/P02?status=up&msg=OK&ping=", "P03": "/P03"}
UNPLUGGED = "P02"


class Computer:
    """A home folder, with a state folder of its own and no desktop."""

    def __init__(self, folder: Path, filled_in: dict[str, str]) -> None:
        folder.mkdir()
        self.folder, self._filled_in = folder, filled_in
        hidden = ("DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS")
        self._environment = {name: value for name, value in os.environ.items() if name not in hidden} | {
            "HOME": str(folder),
            "XDG_CONFIG_HOME": str(folder / "config"),
            "XDG_STATE_HOME": str(folder / "state"),
            "PYTHONPATH": str(PAGE.parents[2]),
            "no_proxy": "127.0.0.1",
        }

    def run(self, line: str, status: int = 0) -> str:
        """Returns its standard output, and then its standard error."""
        words = [self._filled_in.get(word, word) for word in shlex.split(line)]
        done = subprocess.run(
            [sys.executable, "-m", *words], cwd=self.folder, env=self._environment, capture_output=True, text=True
        )
        print(f"{self.folder.name}$ {shlex.join(words)}\n{done.stdout}{done.stderr}", flush=True)
        if done.returncode != status:
            raise SystemExit(f"The exit status was {done.returncode}, not {status}.")
        return done.stdout + done.stderr

    @contextmanager
    def companion(self) -> Iterator[None]:
        study = self.folder / "study.toml"
        study.write_text(study.read_text().replace("heartbeat_minutes = 5", f"heartbeat_minutes = {HEARTBEAT_S / 60}"))
        command = [sys.executable, "-m", "gazeedge", "host", "--quiet", "--study", str(study)]
        with subprocess.Popen(command, env=self._environment) as process:
            try:
                yield
            finally:
                process.terminate()


def main() -> None:
    blocks = re.findall(r"```sh\n(.*?)```", PAGE.read_text(encoding="utf-8").replace("\\\n", ""), re.DOTALL)
    once, setting_up, checking, reporting = (block.splitlines() for block in blocks[:4])
    with tempfile.TemporaryDirectory() as name, monitor() as heard, ExitStack() as running:
        lab = Computer(Path(name, "lab"), {})
        (lab.folder / "collected").mkdir()
        key, homes, devices = lab.run(once[0]).split()[0], {}, {}
        for seed, (code, check) in enumerate(CHECKS.items()):
            filled_in = {"P01": code, "URL": heard.url + check, "KEY": key, "daily 08:00-22:00": "daily 00:00-24:00"}
            filled_in |= dict.fromkeys(("2027-03-31", "2032-03-31"), str(date.today() + timedelta(days=30)))
            home = homes[code] = Computer(Path(name, code), filled_in)
            (home.folder / "synced").symlink_to(lab.folder / "collected")  # stands in for the sync tool
            devices[code] = running.enter_context(ExitStack())
            source = ["--simulate", "--seed", str(seed), "--rate", "5"]
            pairing = devices[code].enter_context(running_device(source)).pairing
            save_pairing(home.folder / "config" / "gazeedge" / "pairing.toml", pairing)
            for line in setting_up[:-1]:
                home.run(line)
            running.enter_context(home.companion())

        def beats(code: str, since_s: float) -> list[bool]:
            return [beat.up for beat in heard.beats if beat.check == code and beat.monotonic_s > since_s]

        started_s = time.monotonic()
        wait_for(lambda: all(beats(code, started_s)[-2:] == [True, True] for code in homes))
        for line in checking:
            homes[UNPLUGGED].run(line)

        unplugged_s = time.monotonic()
        devices[UNPLUGGED].close()
        down = wait_for(lambda: [each for each in heard.beats if not each.up and each.monotonic_s > unplugged_s])[0]
        homes[UNPLUGGED].run("gazeedge status --json", status=1)
        for home in homes.values():
            home.run(checking[-1])
        said = [lab.run(line) for line in reporting]
        false_alarms = sum(not up for code in homes.keys() - {UNPLUGGED} for up in beats(code, unplugged_s))

    delay_s = down.monotonic_s - unplugged_s
    quiet = [re.findall(r"(\w+) has gone quiet", each) for each in (said[0], said[-1])]
    print(f"The monitor heard of {down.check} after {delay_s:.1f} s, or {delay_s / HEARTBEAT_S:.1f} beats: {down.said}")
    print(f"False alarms: {false_alarms}. Quiet in the encrypted and the plain folder's reports: {quiet}")
    if down.check != UNPLUGGED or delay_s > 2 * HEARTBEAT_S or false_alarms or quiet != [[UNPLUGGED]] * 2:
        raise SystemExit("That is not as it should be.")


if __name__ == "__main__":
    main()
