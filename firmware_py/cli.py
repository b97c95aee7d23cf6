"""The `gazeedge-device` command. Each subcommand imports only what it needs."""

import logging
import math
import os
import shlex
import socket
import sys
import time
from contextlib import closing
from pathlib import Path

import click

from firmware_py.parent import end_with_parent
from gazeedge import __version__
from gazeedge.startup.commands import PlainErrors, starting_up

DEFAULT_STATE = Path("/var/lib/gazeedge")
PARENT_SILENCE_S = 5.0  # after which the webcam's companion is taken to be suspended

_config_option = click.option(
    "--config",
    "config_path",
    type=click.Path(dir_okay=False, path_type=Path),
    envvar="GAZEEDGE_CONFIG",
    show_envvar=True,
    help="The device.toml. Without it, the defaults hold.",
)
_state_option = click.option(
    "--state",
    "state_path",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="STATE_DIRECTORY",
    show_envvar=True,
    help=f"The folder for the secret, the rig and profiles.  [default: {DEFAULT_STATE}]",
)


@click.group(cls=PlainErrors)
@click.version_option(__version__)
def main() -> None:
    """The eye tracker's service, on the Raspberry Pi."""
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):  # our matrices are too small to share out
        os.environ.setdefault(variable, "1")
    # With these transforms, Windows takes up to minutes to open some webcams. OpenCV reads this when it is imported.
    os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")
    if sys.platform == "win32" and sys.version_info < (3, 13):
        # There it moves in steps of 16 ms, each of which the host would take for a jump of our clock. From 3.13,
        # Python makes this same change. It must come before the modules that keep the function as a default.
        time.monotonic = time.perf_counter
    logging.basicConfig(format="%(message)s")
    logging.getLogger("firmware_py").setLevel(logging.INFO)


@main.command()
@_config_option
@_state_option
@click.option("--address", help="Listen only on this address.")
@click.option("--port", type=click.IntRange(0, 65535), help="The UDP port; 0 takes a free one.")
@click.option("--capture", type=click.Path(path_type=Path), help="Play this capture instead of the camera.")
@click.option("--simulate", is_flag=True, help="Play a simulated person instead of the camera.")
@click.option("--seed", type=click.IntRange(0), help="Which simulated person.  [default: 0]")
@click.option("--scenario", type=click.Path(dir_okay=False, path_type=Path), help="The simulator's settings, as TOML.")
@click.option("--rate", type=click.FloatRange(1, 240), default=30.0, show_default=True, help="The simulator's, in Hz.")
@click.option("--seconds", type=click.FloatRange(0, min_open=True), help="Play only this long from the first frame.")
@click.option("--set-up", is_flag=True, help="Play with the state folder's rig, or none, to rehearse set-up.")
@click.option("--until-stdin-closes", is_flag=True, hidden=True, help="For a parent that might be killed.")
def run(
    config_path: Path | None,
    state_path: Path | None,
    address: str | None,
    port: int | None,
    capture: Path | None,
    simulate: bool,
    seed: int | None,
    scenario: Path | None,
    rate: float,
    seconds: float | None,
    set_up: bool,
    until_stdin_closes: bool,
) -> None:
    """Track gaze for a paired host, until stopped."""
    if capture and simulate:
        raise click.UsageError("give --capture or --simulate, not both")
    if not simulate and (scenario or seed is not None):
        raise click.UsageError("--seed and --scenario need --simulate")
    if not (capture or simulate) and (seconds or set_up):
        raise click.UsageError("--seconds and --set-up need --capture or --simulate")
    if (capture or simulate) and not state_path:
        raise click.UsageError("give --state a folder of its own, so that played gaze cannot reach real profiles")

    if until_stdin_closes:
        end_with_parent()

    with starting_up():
        from firmware_py.launch import serve
    from msgspec.structs import replace

    from firmware_py.config import LinkConfig, read_config
    from firmware_py.hardware.panel import Panel, open_panel
    from firmware_py.sources import playback
    from firmware_py.sources.cameras import open_camera
    from gazeedge.device_state.folder import StateFolder

    config = read_config(config_path)
    link = LinkConfig(config.link.address if address is None else address, config.link.port if port is None else port)
    config, state = replace(config, link=link), StateFolder(state_path or DEFAULT_STATE)
    if capture or simulate:
        with closing(Panel()) as panel:
            if capture:
                played = playback.play_capture(capture, seconds or math.inf)
            else:
                config = replace(config, camera=replace(config.camera, fps=rate))
                played = playback.play_simulator(scenario, seed, rate, lambda: panel.lit, seconds or math.inf)
            serve(config, state, played, panel, None if set_up else played.rig)
    else:
        with open_panel(config.lights) as panel, closing(open_camera(config.camera)) as camera:
            serve(config, state, camera, panel)


@main.command(hidden=True)
@click.option("--state", "state_path", type=click.Path(file_okay=False, path_type=Path), required=True)
@click.option("--screen", type=(int, int, float, float), required=True, help="Its pixels and millimetres.")
@click.option("--camera", "index", type=click.IntRange(0), help="Which webcam.")
@click.option("--same-camera", is_flag=True, help="Use the one that was used last.")
@click.option("--look-now", is_flag=True, help="Unless paused, find the camera at once, or fail.")
def webcam(
    state_path: Path, screen: tuple[int, int, float, float], index: int | None, same_camera: bool, look_now: bool
) -> None:
    """Track with this PC's webcam, for the companion that started this, while that writes to standard input."""
    end_with_parent(PARENT_SILENCE_S)

    with starting_up():
        from firmware_py.launch import serve
    from firmware_py.config import DeviceConfig, LightsConfig, LinkConfig
    from firmware_py.hardware.panel import Panel
    from firmware_py.sources.webcam import TRACKER, Webcam
    from firmware_py.sources.webcam_search import WANTED, ask_permission
    from gazeedge.device_state.folder import StateFolder
    from gazeedge.rig import Screen

    config, state = DeviceConfig(WANTED, LightsConfig(()), LinkConfig("127.0.0.1", 0), TRACKER), StateFolder(state_path)
    ask_permission()
    with (
        closing(Panel()) as panel,
        closing(Webcam(state, Screen(screen[:2], screen[2:]), index, same_camera)) as camera,
    ):
        if look_now and not state.paused():
            camera.choose()
        serve(config, state, camera, panel, camera.assumed_rig)


@main.command()
@_config_option
@_state_option
@click.option("--address", help="The name or address by which the host reaches this device.  [default: NAME.local]")
@click.option("--port", type=click.IntRange(1, 65535), help="The UDP port, if it is not the configured one.")
@click.option("--renew", is_flag=True, help="Make a new secret, which unpairs every host once the service restarts.")
def pair(config_path: Path | None, state_path: Path | None, address: str | None, port: int | None, renew: bool) -> None:
    """Print the code that pairs a host with this device. Whoever has it can receive gaze."""
    from firmware_py.config import read_config
    from gazeedge.device_state.folder import StateFolder
    from gazeedge.link.pairing import DEFAULT_PORT, Pairing, pairing_code

    link = read_config(config_path).link
    listening = "" if link.address in ("0.0.0.0", "::") else link.address
    address = address or listening or f"{socket.gethostname().partition('.')[0]}.local"
    secret = StateFolder(state_path or DEFAULT_STATE).secret(renew)
    click.echo(pairing_code(Pairing(secret, address, port or link.port or DEFAULT_PORT)))
    click.echo("On the host, run: gazeedge pair CODE", err=True)
    if renew:
        click.echo("The old code works until you run: sudo systemctl restart gazeedge-device", err=True)


@main.command()
def prepare() -> None:
    """Fetch the models and compile the kernels, so that the service starts quickly."""
    from gazeedge.startup.compiling import compile_kernels

    click.echo("Preparing models and kernels. The first time takes minutes on a Pi.", err=True)
    compile_kernels()
    click.echo("Ready.", err=True)


@main.command()
@_config_option
@_state_option
def doctor(config_path: Path | None, state_path: Path | None) -> None:
    """Check the camera, LEDs, models and board. Stop the service first, and sit in front of the camera."""
    from firmware_py.config import read_config
    from firmware_py.doctor import Grade, examine
    from gazeedge.device_state.folder import StateFolder

    colours = {Grade.OK: "green", Grade.UNKNOWN: "yellow", Grade.FAILED: "red"}
    failed = False
    # Closing it darkens the LEDs, should the output fail, as in `doctor | head`.
    with closing(examine(read_config(config_path), StateFolder(state_path or DEFAULT_STATE))) as findings:
        for finding in findings:
            grade = click.style(f"{finding.grade:<8}", colours[finding.grade])
            click.echo(f"{grade}{finding.subject:<16}{finding.text}")
            failed |= finding.grade is Grade.FAILED
    raise SystemExit(failed)


@main.command()
@_config_option
@_state_option
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def capture(config_path: Path | None, state_path: Path | None, folder: Path) -> None:
    """Save 15 s of your own eyes on known targets in a new FOLDER, to replay or to attach to a bug report.

    Stop the service first. It is refused while a study is recording.
    """
    from firmware_py.capturing import allowed_rig, save_capture, terminal_dots
    from firmware_py.config import read_config
    from gazeedge.device_state.folder import StateFolder

    config, rig = read_config(config_path), allowed_rig(StateFolder(state_path or DEFAULT_STATE))
    with terminal_dots() as show:
        summary = save_capture(config, rig, folder.resolve(), show)
    click.echo(f"{summary}\nIt shows your face. Copy it to the PC, and run: gazeedge replay FOLDER -o gaze.csv")
    if user := os.environ.get("SUDO_USER"):
        click.echo(f"To read it as yourself, run: {shlex.join(['sudo', 'chown', '-R', user, str(folder.resolve())])}")
