"""Runs as root inside an emulated machine: acts as the host, mistreats the service, and reports on the console.

usage: python -m tools.emulation.in_guest unit|leds
"""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from firmware_py.hardware.pins import DEFAULT_LED_PINS
from gazeedge.link.pairing import DEFAULT_PORT
from tools.harness.service import Host

PREFIX, PASSED = "gazeedge-check: ", "passed"
PATIENCE_S = 300
STATE = Path("/var/lib/gazeedge")
UNIT = "gazeedge-device.service"
_LIGHT_AND_DIE = """
import os, gpiozero
from firmware_py.hardware.pins import DEFAULT_LED_PINS, open_factory
factory = open_factory()
leds = [gpiozero.OutputDevice(pin, initial_value=True, pin_factory=factory) for pin in DEFAULT_LED_PINS]
os.kill(os.getpid(), 9)
"""


def say(text: str) -> None:
    print(f"{PREFIX}{text}")


def unit_property(name: str) -> str:
    return subprocess.check_output(["systemctl", "show", "--value", "--property", name, UNIT], text=True).strip()


def wait_until(what: str, condition: Callable[[], object], poll_s: float = 2.0) -> None:
    start_s = time.monotonic()
    while not condition():
        if time.monotonic() - start_s > PATIENCE_S:
            raise TimeoutError(what)
        time.sleep(poll_s)
    say(f"{what}, after {time.monotonic() - start_s:.0f} s")


def ready() -> bool:
    assert unit_property("NRestarts") == "0", "the service failed"
    return unit_property("ActiveState") == "active"


def check_unit() -> None:
    with Host(STATE, DEFAULT_PORT, "trial") as host:
        wait_until("samples arrive", lambda: ready() and len(host.samples()) >= 20)
        wait_until("it can write to its state folder", (STATE / "recording").exists)
    say(f"peak memory {int(unit_property('MemoryPeak')) / 1e6:.0f} MB")
    os.kill(int(unit_property("MainPID")), signal.SIGSTOP)
    wait_until("the watchdog restarts a hung service", lambda: unit_property("NRestarts") == "1")
    wait_until("it is ready again", lambda: unit_property("ActiveState") == "active")
    with Host(STATE, DEFAULT_PORT, "trial") as host:
        wait_until("samples arrive again", lambda: len(host.samples()) >= 20)


def led_levels() -> set[str]:
    """As the kernel reads them from the GPIO registers."""
    (pins,) = Path("/sys/kernel/debug/pinctrl").glob("*.gpio*/pins")
    levels = dict(re.findall(r"^pin (\d+) .* in (hi|lo)", pins.read_text(), re.MULTILINE))
    return {levels[str(pin)] for pin in DEFAULT_LED_PINS}


def check_leds() -> None:
    assert led_levels() == {"lo"}
    pid = int(unit_property("MainPID"))

    def killed_while_lit() -> bool:
        os.kill(pid, signal.SIGSTOP)  # so that it cannot darken them between the look and the kill
        lit = led_levels() == {"hi"}
        os.kill(pid, signal.SIGKILL if lit else signal.SIGCONT)
        return lit

    with Host(STATE, DEFAULT_PORT, "trial"):
        wait_until(
            "the service is killed with both LEDs lit", lambda: led_levels() == {"hi"} and killed_while_lit(), 0.1
        )
    wait_until("the pins are low", lambda: led_levels() == {"lo"}, 0.2)
    assert unit_property("NRestarts") == "0", "a new service may have made them low"
    subprocess.run(["systemctl", "stop", UNIT], check=True)
    subprocess.run([sys.executable, "-c", _LIGHT_AND_DIE], check=False)
    assert led_levels() == {"hi"}, "this kernel releases pins by itself, so the switch-off command was not tested"
    say("outside the unit, a killed process leaves them high")


def main(check: str) -> None:
    wait_until("the unit has started on boot", ready, 3.0)
    {"unit": check_unit, "leds": check_leds}[check]()
    say(PASSED)


if __name__ == "__main__":
    main(*sys.argv[1:])
