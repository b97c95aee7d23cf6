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
from gazeedge.host.presence import clear_abandoned_scratch
from gazeedge.host.recording.collected import MANIFEST
from gazeedge.host.recording.database import journals
from gazeedge.host.recording.output_records import progress_folder
from gazeedge.host.recording.redact import record_debriefing
from gazeedge.link.commands import Erase
from gazeedge.link.pairing import default_pairing_path
from gazeedge.study import autostart
from gazeedge.study.autostart.starts import clear_start_files, last_failure
from gazeedge.study.collection.collecting import remove_copies
from gazeedge.study.controls import (
    ConnectionOptions,
    companion_condition,
    companion_participant,
    deliver,
    end_suspended_companion,
    files_held_by_companion,
    own_orders,
    running_companion,
    stop_companion,
)
from gazeedge.study.removal.inventory import DataInventory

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
    succeeded = found.index.enrolled_protocol() in found.other_protocols  # by a namesake, whose profile it now is
    if _stop_their_companion(found, succeeded):
        found = find()  # it may have begun another file
    for path in found.recordings:  # so that one that cannot be deleted is at least never exported
        with suppress(UserError):
            record_debriefing(path, "erase")
    clear_abandoned_scratch()
    devices = found.index.noted("device")
    paired = reach.pairing or default_pairing_path().exists()
    webcam_only = found.index.noted("recording") and not (devices or paired)  # which keeps no profile
    order = None if succeeded or webcam_only else own_orders().add(Erase(found.participant))
    _erase_here(found, receipt)

    device = devices[-1] if devices else None
    if order:
        device = _erase_on_device(order, reach, receipt)
    elif succeeded:
        receipt.erased.append("Their profile on the device, earlier, when another protocol enrolled under this code.")
    receipt.not_reached += [
        *(f"Another device that was used: {name}" for name in devices if name != device),
        *(f"An export or report: {path}" for path in found.index.exports()),
        *found.out_of_reach,
    ]
    manifests = [own / MANIFEST for own in found.collections]
    if found.other_protocols or any(path.exists() for path in (*found.studies, *found.recordings, *manifests)):
        receipt.not_reached.append(f"The log and list of files, kept for the files that remain: {found.index.folder}")
    elif found.index.folder.exists():
        _try(receipt, f"The log and list of files: {found.index.folder}", found.index.remove)
    return receipt


def _stop_their_companion(found: DataInventory, succeeded: bool) -> bool:
    """Returns whether there was one. Anybody else's is left as it is."""
    if companion_condition() == "not_answering":  # it cannot be asked whom it records, but its open files tell
        held, stop = files_held_by_companion(), end_suspended_companion
        theirs = not held.isdisjoint(found.recordings)
        has_their_code = theirs or found.index.log_path.resolve() in held
    else:
        info, stop = running_companion(), stop_companion
        has_their_code = (info.participant if info else companion_participant()) == found.participant
        theirs = info is None or Path(info.study or "") in found.studies
    if has_their_code and (theirs or not found.other_protocols):
        stop()
        return True
    if has_their_code and not succeeded:
        raise UserError(f"the running companion records a {found.participant} of another protocol; stop it first")
    return False


def _erase_on_device(order: Order, reach: ConnectionOptions, receipt: Receipt) -> str | None:
    """Returns the address of the paired device."""
    delivery = deliver(order, reach)
    if delivery.problem:
        receipt.fail(
            f"The device's profile and backlog: {delivery.problem}. The order, with the code, waits on this computer "
            f"for the next companion; or run `gazeedge erase {receipt.participant}` again when the device is on."
        )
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
