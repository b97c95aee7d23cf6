"""Erasing a participant from this computer and the device, with a receipt."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path

from gazeedge.errors import UserError
from gazeedge.files import abandoned_scratch
from gazeedge.host.companion.orders.machine import Order
from gazeedge.host.recording.collected import MANIFEST
from gazeedge.host.recording.database import journals
from gazeedge.host.recording.output_records import progress_folder
from gazeedge.host.recording.redact import record_debriefing
from gazeedge.link.commands import Erase
from gazeedge.link.pairing import default_pairing_path
from gazeedge.study import autostart
from gazeedge.study.autostart.starts import clear_start_files, last_failure
from gazeedge.study.collection.collecting import remove_copies
from gazeedge.study.controls import ConnectionOptions, deliver
from gazeedge.study.devices import WEBCAM_NAME, Device, own_orders, webcam_was_used
from gazeedge.study.removal.inventory import DataInventory
from gazeedge.study.running import (
    companion_condition,
    end_suspended_companion,
    files_held_by_companion,
    running_companion,
    stop_companion,
)

NEVER_REACHED = (
    "Copies, backups and exports made by other means or on other computers, and what other programs took from the live "
    "interfaces. Blocks that the disk or the device's card has freed but not yet reused. The system's own logs."
)


@dataclass
class Receipt:
    participant: str
    protocol: str
    erased: list[str] = field(default_factory=list)
    not_reached: list[str] = field(default_factory=list)
    finished: bool = True  # false if running it again could reach more

    def fail(self, why: str) -> None:
        self.not_reached.append(why)
        self.finished = False

    def __str__(self) -> str:
        under = f" under protocol {self.protocol}" if self.protocol else ""
        return "\n".join(
            [
                f"Erasure of participant {self.participant}{under}, {datetime.now().astimezone():%Y-%m-%d %H:%M %z}",
                "Erased:",
                *(f"  {line}" for line in self.erased or ["Nothing."]),
                "Not reached:",
                *(f"  {line}" for line in (*self.not_reached, NEVER_REACHED)),
            ]
        )


def erase(find: Callable[[], DataInventory], reach: ConnectionOptions) -> Receipt:
    """The study file goes too: it is what allows recording, and it names the participant."""
    found = find()
    receipt = Receipt(found.participant, found.protocol)
    # A namesake of another protocol may have enrolled on a device since, and the profile there is then theirs.
    succeeded = {each for each in Device if found.index.enrolled_protocol(each) in found.other_protocols}
    if _stop_their_companion(found, succeeded):
        found = find()  # it may have begun another file
    for path in found.recordings:  # so that one that cannot be deleted is at least never exported
        with suppress(UserError):
            record_debriefing(path, "erase")
    names, devices = found.index.noted("device"), _devices_of(found, reach)
    orders = {each: own_orders(each).add(Erase(found.participant)) for each in devices if each not in succeeded}
    _erase_here(found, receipt)

    addresses = [name for name in names if name != WEBCAM_NAME]
    reached = addresses[-1] if addresses else None
    for device, order in orders.items():
        name = _erase_on_device(order, device, reach, receipt)
        reached = name if device is Device.PAIRED else reached
    if succeeded:
        receipt.erased.append("Any profile on the device, earlier, when another protocol enrolled under this code.")
    receipt.not_reached += [
        *(f"Another device that was used: {name}" for name in addresses if name != reached),
        *(f"An export or report: {path}" for path in found.index.exports()),
        *found.out_of_reach,
    ]
    manifests = [own / MANIFEST for own in found.collections]
    if found.other_protocols or any(path.exists() for path in (*found.studies, *found.recordings, *manifests)):
        receipt.not_reached.append(f"The log and list of files, kept for the files that remain: {found.index.folder}")
    elif found.index.folder.exists():
        _try(receipt, f"The log and list of files: {found.index.folder}", found.index.remove)
    return receipt


def _devices_of(found: DataInventory, reach: ConnectionOptions) -> list[Device]:
    """Those that may have a profile of theirs. The paired one has none of someone who used only the webcam."""
    used = set(map(Device.named, found.index.noted("device")))
    may_be_paired = default_pairing_path().exists() or not (webcam_was_used() or found.index.noted("recording"))
    paired = bool(reach.pairing) or Device.PAIRED in used or (not used and may_be_paired)
    return [Device.WEBCAM] * webcam_was_used() + [Device.PAIRED] * paired


def _stop_their_companion(found: DataInventory, succeeded: set[Device]) -> bool:
    """Returns whether there was one. Anybody else's is left as it is."""
    if companion_condition() == "not_answering":  # it cannot be asked whom it records, but its open files tell
        held, stop = files_held_by_companion(), end_suspended_companion
        is_namesakes = bool(succeeded)
        theirs = not held.isdisjoint(found.recordings)
        has_their_code = theirs or found.index.log_path.resolve() in held
    else:
        info, stop = running_companion(), stop_companion
        has_their_code = info is not None and info.participant == found.participant
        theirs = info is not None and Path(info.study or "") in found.studies
        is_namesakes = info is not None and any(map(info.uses, succeeded))
    if has_their_code and (theirs or not found.other_protocols):
        stop()
        return True
    if has_their_code and not is_namesakes:
        raise UserError(f"the running companion records a {found.participant} of another protocol; stop it first")
    return False


def _erase_on_device(order: Order, device: Device, reach: ConnectionOptions, receipt: Receipt) -> str | None:
    """Returns the device's name."""
    delivery = deliver(order, reach, device)
    if delivery.problem:
        receipt.fail(
            f"The device's profile and backlog: {delivery.problem}. The order, with the code, waits on this computer "
            f"for the next companion; or run `gazeedge erase {receipt.participant}` again when the device is on."
        )
    elif device is Device.WEBCAM:
        receipt.erased.append(f"Any profile that was learnt with {WEBCAM_NAME}.")
    else:
        receipt.erased.append(f"Any profile and backlog on the device {delivery.device}, which confirmed.")
    return delivery.device


def _erase_here(found: DataInventory, receipt: Receipt) -> None:
    if autostart.installed_study() in found.studies:
        _try(receipt, "The start at login.", autostart.remove)
    if any(str(path) in (last_failure() or "") for path in found.studies):
        _try(receipt, "The message of its last failed start.", clear_start_files)
    for path in found.studies:
        _try(receipt, f"The study file {path}", path.unlink)
    for path in (*found.recordings, *found.remains):
        _try(receipt, f"The recording {path}", partial(_remove_recording, path))
    for own in found.collections:
        _try(receipt, f"The collected copies in {own}", partial(remove_copies, own))
        receipt.not_reached.append(f"Whatever a sync tool or a person has carried away from {own}")
    for output in found.index.noted("begun"):
        for scratch in abandoned_scratch(Path(output)):
            _try(receipt, f"The unfinished output {scratch}", partial(shutil.rmtree, scratch))
        _erase_records(found, Path(output), receipt)
    for study in found.studies.values():
        with suppress(OSError):  # it may hold other things
            Path(study.folder).rmdir()


def _erase_records(found: DataInventory, output: Path, receipt: Receipt) -> None:
    """Those whose files remain are kept, so that the next run into that folder names those files."""
    records, what = found.index.records_in(output), f"Their entries in the list {progress_folder(output)}"
    spent = [path for path, record in records.items() if not record.files(output)]
    if spent:
        _try(receipt, what, partial(_remove_files, spent))
    if len(spent) < len(records):
        receipt.not_reached.append(f"{what}, kept for their files that remain in {output}")


def _remove_recording(path: Path) -> None:
    for scratch in abandoned_scratch(path):
        shutil.rmtree(scratch)
    _remove_files([*journals(path), path])


def _remove_files(paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)


def _try(receipt: Receipt, what: str, remove: Callable[[], object]) -> None:
    try:
        remove()
    except OSError as error:
        receipt.fail(f"{what}: {error.strerror}")
    else:
        receipt.erased.append(what)
