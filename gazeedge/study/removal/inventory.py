"""Finding all that this computer holds of one participant."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from gazeedge.errors import UserError
from gazeedge.host.recording.collected import find_boxes, read_box
from gazeedge.host.recording.database import SUFFIX, journals
from gazeedge.host.recording.reader import Recording
from gazeedge.study import autostart
from gazeedge.study.collection import collecting
from gazeedge.study.file import Study, read_study
from gazeedge.study.participant_index import ParticipantIndex
from gazeedge.study.removal.search import recordings_nearby


@dataclass
class DataInventory:
    """One participant's files under one protocol, and a line on each thing of theirs that cannot be reached."""

    index: ParticipantIndex
    protocol: str
    studies: dict[Path, Study] = field(default_factory=dict)
    recordings: list[Path] = field(default_factory=list)
    remains: list[Path] = field(default_factory=list)  # damaged recordings, and journals that have lost theirs
    collections: list[Path] = field(default_factory=list)  # their own folders within collected ones
    out_of_reach: list[str] = field(default_factory=list)
    other_protocols: set[str] = field(default_factory=set)  # that have a participant with this code

    @property
    def participant(self) -> str:
        return self.index.participant

    def amend(self, change: Callable[[Path], object]) -> list[str]:
        """Change every recording, and bring collected copies in line. Returns what was not reached."""
        for path in self.recordings:
            change(path)
        left = [line for own in self.collections for line in collecting.refresh(self.index, own, change, 0.0)]
        return self.out_of_reach + left


def take_inventory(who: str | Path, folders: Sequence[Path] = (), protocol: str | None = None) -> DataInventory:
    """`who` is a participant's code or study file. `folders` are searched, besides the places that the index lists.

    A recording is theirs if its header says so. Codes such as P01 recur, so those of another protocol are left alone.
    """
    studies = {}
    if isinstance(who, Path) or who.lower().endswith(".toml") or Path(who).name != who:
        study = studies[Path(who).resolve()] = read_study(Path(who))
        who, protocol = study.participant, study.protocol
    found = DataInventory(ParticipantIndex(who), protocol or "")
    for path in filter(None, (*map(Path, found.index.noted("study")), autostart.installed_study())):
        try:
            if path.exists() and (study := read_study(path)).participant == who:
                studies[path] = study
        except UserError as error:
            found.out_of_reach.append(f"A study file that cannot be read: {error}")

    protocols = _recordings(found, list(studies.values()), folders)
    boxes = _boxes(found, list(studies.values()), folders)
    protocols = {path: theirs for path, theirs in protocols.items() if path.parent not in boxes}
    if not (studies or protocols or boxes):
        _refuse_other_case(who)
    named = {*protocols.values(), *boxes.values(), *(study.protocol for study in studies.values())} - {""}
    if protocol is None and len(named) > 1:
        raise UserError(
            f"{who} is a code in several protocols ({', '.join(sorted(named))}); give the study file or --protocol"
        )
    if protocol and named and protocol not in named:
        raise UserError(f"{who} is in no protocol {protocol}, only in {', '.join(sorted(named))}")
    found.protocol = protocol or next(iter(named), "")
    found.other_protocols = named - {found.protocol}
    found.studies = {path: study for path, study in studies.items() if study.protocol == found.protocol}
    for path, theirs in (protocols | boxes).items():
        if theirs == found.protocol or not found.other_protocols:
            (found.collections if path in boxes else found.recordings).append(path)
        else:
            under = f"protocol {theirs}" if theirs else "no protocol"
            found.out_of_reach.append(f"A recording of a {who} under {under}, who may be someone else: {path}")
    if found.other_protocols:
        mine = {Path(study.folder).resolve() for study in found.studies.values()}
        found.remains = [path for path in found.remains if path.parent in mine]
    return found


def _refuse_other_case(code: str) -> None:
    """Or a slip of the shift key would get a receipt, with nothing erased."""
    known = [index.participant for index in ParticipantIndex.all()]
    if code not in known and (meant := [each for each in known if each.lower() == code.lower()]):
        raise UserError(f"this computer knows no {code}; did you mean {meant[0]}?")


def _boxes(found: DataInventory, studies: list[Study], folders: Sequence[Path]) -> dict[Path, str]:
    """Their folders within collected ones, each with its protocol. Those that are not there are noted in `found`."""
    noted = set(map(Path, found.index.noted("collection")))
    places = (*folders, *(Path(study.collect_folder) for study in studies if study.collect_folder))
    protocols = {}
    for own in sorted(noted | {own.resolve() for place in places for own in find_boxes(place)}):
        try:
            if (box := read_box(own)).participant == found.participant:
                protocols[own] = box.protocol
        except UserError as error:
            if own in noted and own.is_dir():
                protocols[own] = found.protocol
            elif own in noted:
                found.out_of_reach.append(f"Collected copies, in a folder that is not there now: {own}")
            elif own.name.startswith(f"{found.participant}_"):
                found.out_of_reach.append(f"Collected copies that may be theirs: {error}")
    return protocols


def _copies(index: ParticipantIndex, originals: set[Path]) -> set[Path]:
    """The recordings nearby that are copies of theirs, or theirs renamed."""
    identities, nearby = {entry.identity for entry, _ in index.entries("recording")}, {}
    for path in recordings_nearby(index) | originals:
        with suppress(UserError), Recording(path) as recording:
            nearby[path] = recording.identity
    identities |= {nearby[path] for path in originals if path in nearby}
    return {path for path, identity in nearby.items() if identity in identities}


def _recordings(found: DataInventory, studies: list[Study], folders: Sequence[Path]) -> dict[Path, str]:
    """Each readable one with its protocol. The rest are noted in `found`."""
    by_name = {path.resolve() for study in studies for path in study.day_files()}
    noted = set(map(Path, found.index.noted("recording")))
    everywhere = (*folders, *(Path(study.folder) for study in studies))
    searched = {path.resolve() for folder in everywhere for path in folder.rglob(f"*{SUFFIX}")}
    protocols = {}
    for path in sorted(by_name | noted | searched | _copies(found.index, by_name | noted)):
        if not path.exists():
            found.remains += filter(Path.exists, journals(path))
            found.out_of_reach.append(f"A recording that has been moved or deleted: {path}")
            continue
        try:
            with Recording(path) as recording:
                terms = recording.header.study
        except UserError as error:
            if path in by_name:
                found.remains.append(path)
            else:
                found.out_of_reach.append(f"A file that may be theirs: {error}")
        else:
            if terms and terms.participant == found.participant:
                protocols[path] = terms.protocol
    return protocols
