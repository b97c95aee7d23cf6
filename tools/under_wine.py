"""Run the Windows paths under Wine: the demo, a recording, a share, the Start menu and the list of programs.

Needs root on x86-64 Debian, micromamba, and the packages wine, wine64, gcc-mingw-w64-x86-64-win32, xvfb and iproute2.
FOLDER keeps a Windows Python and Wine's files, about 3 GB, so a later run starts at the checks. Those run in a network
namespace that has only loopback. Wine is not Windows: report the results as "under Wine".
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from subprocess import PIPE, STDOUT

import click

from gazeedge.apps.demo.device import running_device
from gazeedge.link.pairing import SECRET_BYTES, Pairing, pairing_code
from gazeedge.sim import Scenario, Settings
from gazeedge.sim.capture import write_capture
from gazeedge.vision.models import FOLDER_VARIABLE, load_models
from tools.check_platforms import ROOT, UV, project
from tools.harness.x11 import x_server

PYTHON_VERSION = "3.12"
TIMEOUT_S = 1200  # the first run compiles the kernels
# Wine 8 lacks this function, which Rust's standard library calls.
PROCESS_PRNG = """#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return SystemFunction036(data, size); }
"""


def install(python: Path) -> None:
    conda = ["--platform=win-64", "--channel=conda-forge", f"python={PYTHON_VERSION}"]
    if not python.exists():
        subprocess.run(["micromamba", "create", "--yes", "--quiet", "--prefix", python, *conda], check=True)
    target = [f"--target={python}/Lib/site-packages", "--python-platform=windows", f"--python-version={PYTHON_VERSION}"]
    wanted = [*project()["dependencies"], *project()["optional-dependencies"]["host"]]
    subprocess.run([*UV, "pip", "install", "--only-binary=:all:", *target, *wanted], check=True)
    (python / "DLLs" / "_wmi.pyd").unlink(missing_ok=True)  # it hangs under Wine 8
    compiler = [
        "x86_64-w64-mingw32-gcc",
        "-shared",
        "-o",
        str(python / "bcryptprimitives.dll"),
        "-xc",
        "-",
        "-ladvapi32",
    ]
    subprocess.run(compiler, input=PROCESS_PRNG, text=True, check=True)


def on_drive_z(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


class Checks:
    """Each returns what it saw, or fails an assertion."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._work = folder, folder / f"run {time.strftime('%Y%m%d-%H%M%S')} é"
        self._work.mkdir()
        write_capture(Scenario(Settings(seed=1, clicks_per_min=60)), self._work / "capture", seconds=600)

    def piped_help(self) -> str:
        assert "κ" in self.gazeedge("replay", "--help")
        return "`replay --help` prints κ into a pipe"

    def demo(self) -> str:
        lines = self.gazeedge("demo", "--no-browser", "--seconds=12", "--out=demo.sqlite").splitlines()
        assert "error" in lines[-2] and "Recorded" in lines[-1], lines
        assert not list(self._folder.glob("prefix/drive_c/users/*/Temp/gazeedge-demo-*")), "it left its folder"
        return f"{' '.join(lines[-2].split())}. {lines[-1]}"

    def no_webcam(self) -> str:
        key = r"HKCU\Software\Microsoft\Windows\CurrentVersion\CapabilityAccessManager\ConsentStore\webcam\NonPackaged"
        for value, message in (("Deny", "not allowed to use the camera"), ("Allow", "no camera was found")):
            self.wine("reg", "add", key, "/v", "Value", "/d", value, "/f")
            assert message in (said := self.gazeedge("demo", "--webcam", status=1)), said
        return "a refused permission and a missing camera each get their message"

    def recording(self) -> str:
        with running_device([f"--capture={self._work / 'capture'}"]) as device:
            self.gazeedge("pair", pairing_code(device.pairing))
            self._write_study()
            self.gazeedge("study", "enrol")
            with self.started("pythonw.exe", "-m", "gazeedge", "host", "--quiet", "--study", "study.toml"):
                self._wait_for(lambda: any(self._work.glob("recordings/*.sqlite")))
                with self.started("notepad"):
                    self._wait_for(lambda: "notepad" in self.gazeedge("programs"))
                    time.sleep(10)
                said = [
                    self.gazeedge(*words.split(), "--wait=60").strip() for words in ("forget 0.1", "pause", "resume")
                ]
                self.python("from gazeedge.study.running import stop_companion; stop_companion()")
        assert not any("may still" in each for each in said), said
        [day] = self._work.glob("recordings/*.sqlite")
        share = self._folder / "prefix" / "dosdevices" / "unc" / "server"
        share.mkdir(parents=True, exist_ok=True)
        (share / "share").unlink(missing_ok=True)
        (share / "share").symlink_to(self._work)
        self.gazeedge(
            "export", rf"\\server\share\recordings\{day.name}", "--format=csv", "-o", r"\\server\share\day.csv"
        )
        rows = len((self._work / "day.csv").read_text(encoding="utf-8").splitlines()) - 1
        assert rows > 100 and b"notepad" in day.read_bytes() and b"Untitled" not in day.read_bytes()
        return rf"{rows} rows under pythonw, with Notepad's name and no title, exported on \\server\share. {said}"

    def failed_start(self) -> str:
        self.wine(
            self._program("pythonw.exe"), "-m", "gazeedge", "host", "--quiet", "--study", "missing.toml", status=1
        )
        assert "missing.toml" in (said := self.gazeedge("status", status=None)), said
        return "an error at the start under pythonw is shown by `status`"

    def start_at_login(self) -> str:
        self._write_study()
        self.gazeedge("pair", "--no-check", pairing_code(Pairing(bytes(SECRET_BYTES), "127.0.0.1", 9)))
        said = self.gazeedge("autostart", "install", "study.toml", status=None)
        shortcuts = sorted(self._folder.glob("prefix/drive_c/users/*/**/Programs/gazeedge/*.lnk"))
        assert len(shortcuts) == 3 and "autostart menu".encode("utf-16-le") in shortcuts[0].read_bytes(), said
        assert "Removed" in self.gazeedge("autostart", "remove") and not shortcuts[0].exists()
        return f"made and removed {[path.stem for path in shortcuts]}. Wine's Task Scheduler runs nothing"

    def gazeedge(self, *words: str, status: int | None = 0) -> str:
        return self.wine(self._program("python.exe"), "-m", "gazeedge", *words, status=status)

    def python(self, code: str) -> str:
        return self.wine(self._program("python.exe"), "-c", code)

    def wine(self, *words: str, status: int | None = 0) -> str:
        """What it printed, into a pipe."""
        done = subprocess.run(
            ["wine", *words], cwd=self._work, input=b"", stdout=PIPE, stderr=STDOUT, timeout=TIMEOUT_S
        )
        said = done.stdout.decode(errors="replace").replace("\r\n", "\n")
        assert status in (None, done.returncode), f"{words} ended with {done.returncode}: {said}"
        return said

    @contextmanager
    def started(self, program: str, *words: str) -> Iterator[None]:
        command = ["wine", self._program(program) if program.endswith(".exe") else program, *words]
        with subprocess.Popen(command, cwd=self._work, stdin=PIPE, stdout=PIPE, stderr=STDOUT) as process:
            try:
                yield
            finally:
                process.kill()

    def _program(self, name: str) -> str:
        return str(self._folder / "python" / name)

    def _write_study(self) -> None:
        if not (path := self._work / "study.toml").exists():
            terms = ["--protocol=WINE", "--participant=W1", "--agreed-by=participant", "--hours=daily 00:00-24:00"]
            dates = [f"--{name}-until={date.today() + timedelta(days=2)}" for name in ("agreed", "retain")]
            self.gazeedge("study", "init", *terms, *dates)
            text = path.read_text(encoding="utf-8").replace("store_programs = false", "store_programs = true")
            path.write_text(text, encoding="utf-8")

    def _wait_for(self, holds: Callable[[], bool]) -> None:
        deadline_s = time.monotonic() + TIMEOUT_S / 4
        while not holds():
            assert time.monotonic() < deadline_s, self.gazeedge("status", status=None)
            time.sleep(1)


CHECKS = ("piped_help", "demo", "no_webcam", "recording", "failed_start", "start_at_login")


def run_checks(folder: Path, names: tuple[str, ...]) -> bool:
    """Whether all passed."""
    os.environ.update(
        WINEPREFIX=str(folder / "prefix"),
        WINEDEBUG="-all",
        WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe=;ucrtbase=n,b",
        WINEPATH=on_drive_z(folder / "python" / "Library" / "bin"),
        LC_ALL="C.UTF-8",
        PYTHONPATH=str(ROOT),  # both systems read these two: under Wine, a path with no drive is on Z:
        NUMBA_CACHE_DIR=str(folder / "kernels"),
    )
    checks, passed = Checks(folder), True
    (folder / "prefix").mkdir(exist_ok=True)
    # Wine's services start with its first program and then stay, so they hold none of our pipes open.
    subprocess.run(["wineserver", "--persistent"], check=True)
    try:
        subprocess.run(["wine", "winecfg", "-v", "win10"], check=True)
        subprocess.run(["wine", "net", "start", "schedule"], stdout=subprocess.DEVNULL, check=False)
        for name in names:
            try:
                click.echo(f"ok      {name}: {getattr(checks, name)()}")
            except (AssertionError, subprocess.TimeoutExpired) as error:
                click.echo(f"FAILED  {name}: {error}")
                passed = False
    finally:
        subprocess.run(["wineserver", "--kill"], check=False)  # only the one that serves this WINEPREFIX
    return passed


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.argument("names", nargs=-1, type=click.Choice(CHECKS))
@click.option("--isolated", is_flag=True, hidden=True)
def main(folder: Path, names: tuple[str, ...], isolated: bool) -> None:
    if isolated:
        sys.exit(not run_checks(folder, names or CHECKS))
    install(folder / "python")
    os.environ[FOLDER_VARIABLE] = str(folder / "models")
    load_models()
    again = [sys.executable, "-m", "tools.under_wine", "--isolated", str(folder), *names]
    inside = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *again]
    with x_server(1366, 768) as display:  # from inside the namespace it would not see which displays are taken
        sys.exit(subprocess.run(inside, cwd=ROOT, env=os.environ | {"DISPLAY": display}).returncode)


if __name__ == "__main__":
    main()
