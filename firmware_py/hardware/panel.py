"""What is wired to the header: two infrared LEDs and, optionally, a recording light and a pause button."""

import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Protocol

from firmware_py.config import LightsConfig
from firmware_py.hardware import pins
from gazeedge.errors import UserError

Lit = tuple[bool, bool]
DARK: Lit = (False, False)
BOTH: Lit = (True, True)
LEASE_S = 1.0
_GUARD_PERIOD_S = 0.1
_BOUNCE_S = 0.05


class Output(Protocol):
    value: bool


class Panel:
    """With no outputs it only remembers, which is all that the simulator needs.

    Light is on a lease: unless `light` is called again within `LEASE_S`, a thread of its own switches the LEDs off,
    even if the frame loop is stuck.
    """

    def __init__(self, leds: Sequence[Output] = (), recording_light: Output | None = None) -> None:
        self.lit = DARK
        self._leds, self._recording_light = leds, recording_light
        self._lease_end_s = 0.0
        self._switching = threading.RLock()
        self._pressed, self._closed = threading.Event(), threading.Event()
        self._guard = threading.Thread(target=self._expire_leases, name="light-guard", daemon=True)
        self._guard.start()

    def light(self, lit: Lit) -> None:
        with self._switching:
            self._lease_end_s = time.monotonic() + LEASE_S
            if lit != self.lit and not self._closed.is_set():
                self._switch(lit)

    def show_recording(self, on: bool) -> None:
        if self._recording_light is not None:
            self._recording_light.value = on

    def press(self) -> None:
        self._pressed.set()

    def take_press(self) -> bool:
        if pressed := self._pressed.is_set():
            self._pressed.clear()
        return pressed

    def close(self) -> None:
        """Dark for good, even if a switch was interrupted halfway."""
        with self._switching:
            if not self._closed.is_set():
                self._switch(DARK)
                self.show_recording(False)
                self._closed.set()

    def _switch(self, lit: Lit) -> None:
        for led, on in zip(self._leds, lit, strict=False):
            led.value = on
        self.lit = lit

    def _expire_leases(self) -> None:
        while not self._closed.wait(_GUARD_PERIOD_S):
            with self._switching:
                if time.monotonic() > self._lease_end_s:
                    self.light(DARK)


@contextmanager
def open_panel(config: LightsConfig) -> Iterator[Panel]:
    """Everything is dark on entry, and again on any exit."""
    with ExitStack() as stack:
        panel = _wired_panel(config, stack) if config.used_pins else Panel()
        if config.pins and threading.current_thread() is threading.main_thread():
            _darken_on_signals(panel, stack)
        stack.callback(panel.close)
        yield panel


def _darken_on_signals(panel: Panel, stack: ExitStack) -> None:
    """A Pi keeps a pin driven after its process has been ended, as by a lost ssh session, or suspended by Ctrl-Z."""

    def darken_and_end(number: int, _: object) -> None:
        try:
            panel.close()
        finally:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    for number in (signal.SIGHUP, signal.SIGQUIT, signal.SIGTERM):
        if signal.getsignal(number) == signal.SIG_DFL:  # under nohup, a hang-up is ignored
            stack.callback(signal.signal, number, signal.signal(number, darken_and_end))
    stack.callback(signal.signal, signal.SIGTSTP, signal.signal(signal.SIGTSTP, signal.SIG_IGN))


def _wired_panel(config: LightsConfig, stack: ExitStack) -> Panel:
    try:
        factory = pins.open_factory()
    except pins.PinsError as error:
        raise UserError(f"the LEDs cannot be driven: {error}. With no LEDs, set lights.pins = []") from error
    from gpiozero import Button, OutputDevice

    def output(pin: int) -> Output:
        return stack.enter_context(OutputDevice(pin, initial_value=False, pin_factory=factory))

    stack.callback(factory.close)
    try:
        recording_light = None if config.recording_pin is None else output(config.recording_pin)
        panel = Panel([output(pin) for pin in config.pins], recording_light)
        if config.button_pin is not None:
            button = stack.enter_context(Button(config.button_pin, bounce_time=_BOUNCE_S, pin_factory=factory))
            button.when_pressed = panel.press
    except pins.pin_errors() as error:
        raise UserError(
            f"GPIO {config.used_pins} cannot be claimed: {error}; is another program, or the service, using them?"
        ) from error
    return panel
