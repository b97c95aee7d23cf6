"""`gazeedge validate`: asking the running companion for a validation, and telling its outcome."""

from collections.abc import Callable
from pathlib import Path

from gazeedge.errors import UserError
from gazeedge.files import atomic_file
from gazeedge.host.client import Client
from gazeedge.host.companion.recording_file import check_folder
from gazeedge.host.presence import find_companion
from gazeedge.host.validation.tables import figure_lines, sample_lines
from gazeedge.host.web.browser import opening_from_command
from gazeedge.host.web.display.validation_page import PAGE, START_TIMEOUT_S, ValidationOutcome, ValidationRequest


def run_validation(request: ValidationRequest, out: Path | None, browser: bool, say: Callable[[str], None]) -> None:
    if out and out.exists():
        raise UserError(f"{out}: already exists, and a validation never replaces a file; choose another name")
    if out:
        check_folder(out)
    address = find_companion()
    with Client(address, timeout_s=2 * START_TIMEOUT_S) as client:
        client.call("validation-possible", request)
        say(f"Start the validation on the tracked monitor, at {address.url(PAGE)}")
        if (hello := client.state().hello) and hello.source != "camera":
            say(f"The gaze comes from a {hello.source}, which does not look at the targets.")
        with opening_from_command(address.url(PAGE), browser):
            outcome: ValidationOutcome = client.call("validate", request, ValidationOutcome)

    if outcome.taught is not None:
        shown = len(request.sequence.teaching)
        say(f"Calibrated on {outcome.taught} of {shown} targets. These figures come from further ones.")
    for line in figure_lines(outcome.result):
        say(line)
    if outcome.recording:
        say(f"The figures are in {outcome.recording}")
    if out:
        with atomic_file(out) as scratch:
            scratch.write_text("".join(f"{line}\n" for line in sample_lines(outcome.result)), encoding="utf-8")
        say(f"The samples are in {out}")
    if outcome.result.means["both"].accuracy_deg is None:
        few = "too few targets" if request.animated else "no target"
        raise UserError(f"{few} had the participant's gaze; check the camera's aim in the live page's eye view")
