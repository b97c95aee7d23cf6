"""Keeping a folder of copies of a participant's recordings up to date, for a sync tool or a visitor to carry away.

`gazeedge.host.recording.collected` describes the folder.
"""

import hashlib
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import count, islice
from pathlib import Path

from filelock import FileLock, Timeout
from msgspec.structs import replace

from gazeedge.errors import UserError
from gazeedge.files import abandoned_scratch
from gazeedge.host.presence import computer_id
from gazeedge.host.recording.collected import ENCRYPTED, MANIFEST, Box, Copy, read_box, write_box
from gazeedge.host.recording.database import SUFFIX
from gazeedge.host.recording.reader import Recording
from gazeedge.study.collection.copying import copy_recording, describe, sha256, source_state
from gazeedge.study.file import Study, day_span_utc_s, read_study
from gazeedge.study.participant_index import ParticipantIndex

LOCK_TIMEOUT_S = 120.0
DAYS_TO_OVERDUE = 2  # of days with recording hours; a guess that allows for one day off


@dataclass
class Collected:
    folder: Path  # the box's own
    encrypted: bool
    copied: list[str] = field(default_factory=list)
    unchanged: int = 0
    failures: list[str] = field(default_factory=list)


def box_folder(folder: Path, participant: str, protocol: str) -> Path:
    """Named so that two computers, or two protocols, that use one code never write over each other."""
    return folder / f"{participant}_{hashlib.sha256(f'{computer_id()} {protocol}'.encode()).hexdigest()[:6]}"


def known_participants() -> list[tuple[str, str, Study | None]]:
    """Each code and protocol that has been recorded on this computer, with its study if that file is still there.

    A study file that cannot be read raises `UserError`, since it may ask for encryption.
    """
    known: dict[tuple[str, str], Study | None] = {}
    for index in ParticipantIndex.all():
        for path in map(Path, index.noted("recording")):
            with suppress(UserError), Recording(path) as recording:
                if (terms := recording.header.study) and not recording.header.recomputed:
                    known.setdefault((terms.participant, terms.protocol), None)
        for study in map(read_study, filter(Path.exists, map(Path, index.noted("study")))):
            known[study.participant, study.protocol] = study
    return [(*who, study) for who, study in known.items()]


def collect(
    participant: str,
    protocol: str,
    study: Study | None,
    folder: Path,
    public_keys: Sequence[str] = (),
    fault: str | None = None,
) -> Collected:
    """Copy what is new of their recordings under that protocol, which is empty for those made with no study.

    Without `public_keys` the study's are used, and then those of the last collection there. `fault` is the state of
    `gazeedge status` if that is failing.
    """
    index = ParticipantIndex(participant)
    if study and Path(study.folder).resolve() in (folder.resolve(), *folder.resolve().parents):
        raise UserError(f"{folder}: is in the study's own folder, where each recording would be found twice")
    own = box_folder(folder, participant, protocol)
    with _one_at_a_time(index):
        try:
            folder.mkdir(mode=0o700, exist_ok=True)  # not its parents, which may stand for a drive that is absent
            own.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise UserError(f"{folder}: cannot collect there: {error.strerror}") from error
        try:
            box = read_box(own)
        except UserError:  # everything is then copied again
            box = Box(participant=participant, protocol=protocol, collected_utc_s=0.0, utc_offset_s=0)
            box = _described(box, study, fault, time.time())
        keys = tuple(public_keys) or (study.collect_public_keys if study else ()) or box.public_keys
        if not keys and any(own.glob(f"*{ENCRYPTED}")):
            raise UserError(f"{own}: holds encrypted copies, but {MANIFEST} has lost their key; give --encrypt-to KEY")
        _clear_scratch(own)
        copies = {name: copy if keys == box.public_keys else _outdated(copy) for name, copy in box.copies.items()}
        box, result, due = replace(box, public_keys=keys, copies=copies), Collected(own, bool(keys)), {}
        for source, created_utc_s in _sources(index, protocol, study, result.failures).items():
            name = _name_for(source, created_utc_s, copies)
            if _is_current(own / name, copies.get(name), source):
                result.unchanged += 1
                continue
            due[source] = created_utc_s
            if name in copies:
                copies[name] = _outdated(copies[name])
        try:
            for source, created_utc_s in due.items():
                index.note("collection", own)
                write_box(own, box)  # so that a collection that is killed keeps its key and what it has done
                target = own / _name_for(source, created_utc_s, copies)
                try:
                    result.copied.append(_replace_copy(source, target, keys, copies))
                except (UserError, OSError) as error:
                    result.failures.append(_failure(target, error))
            index.note("collection", own)
            write_box(own, _described(box, study, fault, time.time()))
        except OSError as error:
            result.failures.append(_failure(own, error))
    plain = [name for name in copies if keys and not name.endswith(ENCRYPTED) and (own / name).exists()]
    result.failures += [f"{own / name}: was collected before there was a key, and is not encrypted" for name in plain]
    return result


def refresh(index: ParticipantIndex, own: Path, amend: Callable[[Path], object], since_utc_s: float) -> list[str]:
    """Bring a box's copies in line with recordings that were amended from `since_utc_s` on, and name what is not.

    A copy whose original has gone is given to `amend` itself, unless it is encrypted. If any copy fails, the others are
    still done, and then `UserError` is raised.
    """
    if not (own / MANIFEST).exists():
        return [f"Collected copies, in a folder that is not there now: {own}"] if since_utc_s < time.time() else []
    with _one_at_a_time(index):
        box, left, failures = read_box(own), [], []
        study = next((study for study in index.studies().values() if study.protocol == box.protocol), None)
        _clear_scratch(own)
        copies = dict(box.copies)
        sources = {
            _name_for(source, created_utc_s, copies): source
            for source, created_utc_s in _sources(index, box.protocol, study, []).items()
        }
        present = {path.name for path in own.iterdir() if path.name.removesuffix(ENCRYPTED).endswith(SUFFIX)}
        # A collection that was killed may have left a copy that is unlisted, or newer than its entry.
        uncertain = {name for name in present if name not in copies or not copies[name].source_state}
        concerned = {name for name, copy in copies.items() if copy.end_utc_s >= since_utc_s}
        concerned |= {name for name in uncertain if (own / name).stat().st_mtime >= since_utc_s}
        for name in sorted(present | copies.keys()):
            path, copy = own / name, copies.get(name)
            source = sources.get(name if copy else name.removesuffix(ENCRYPTED))
            try:
                if name not in present:
                    left += [f"A collected copy that has been moved or deleted: {path}"] * (name in concerned)
                elif source:
                    if not copy or copy.source_state != source_state(source):
                        if name in concerned and shutil.disk_usage(own).free < source.stat().st_size:
                            path.unlink()  # what was removed must not stay for lack of room
                            copies.pop(name, None)
                        _replace_copy(source, path, box.public_keys, copies)
                elif not copy:
                    left += [f"A copy that {MANIFEST} does not list: {path}"] * (name in concerned)
                elif name.endswith(ENCRYPTED):
                    left += [f"An encrypted copy whose original has gone: {path}"] * (name in concerned)
                else:
                    before = source_state(path)
                    amend(path)
                    if source_state(path) != before:
                        copies[name] = describe(path, path, "")
            except (UserError, OSError) as error:
                failures.append(_failure(path, error))
        if copies != box.copies:
            write_box(own, replace(box, copies=copies))
    if concerned:
        state = "" if failures else "; the copies there are up to date"
        left.append(f"Whatever a sync tool or a person has carried away from {own}{state}")
    if failures:
        raise UserError("; ".join([*failures, *left]))
    return left


def remove_copies(own: Path) -> None:
    """A sync tool's conflicting versions go too. Anything else that the lab has put there stays."""
    _clear_scratch(own)
    for path in (*own.glob(f"*{SUFFIX}*"), *own.glob("box*.json")):
        path.unlink()
    with suppress(OSError):
        own.rmdir()


def _clear_scratch(own: Path) -> None:
    """What a killed collection left."""
    for scratch in own.glob(".*.partial-*"):
        shutil.rmtree(scratch)


def _sources(index: ParticipantIndex, protocol: str, study: Study | None, failures: list[str]) -> dict[Path, float]:
    """The originals, each with the Unix time at which it began. Those that are due for erasure are left out."""
    by_name = {path.resolve() for path in study.day_files()} if study else set()
    sources = {}
    for path in sorted(by_name | {path for path in map(Path, index.noted("recording")) if path.exists()}):
        try:
            with Recording(path) as recording:
                header, terms = recording.header, recording.header.study
                if not terms or (terms.participant, terms.protocol) != (index.participant, protocol):
                    continue
                if recording.debriefing == "erase" or (terms.retain_until or date.max) < date.today():
                    failures.append(f"{path}: is due for erasure, so it was not collected")
                elif not header.recomputed:
                    sources[path] = recording.created_utc_s
        except UserError as error:
            failures += [str(error)] * (path in by_name or not study)
    return sources


def _name_for(source: Path, created_utc_s: float, copies: dict[str, Copy]) -> str:
    """The name of the copy that there is of it, or a free one. Another recording that had its name keeps its copy."""
    for number in count(1):
        name = source.name if number == 1 else source.with_stem(f"{source.stem}+{number}").name
        listed = next((each for each in (name + ENCRYPTED, name) if each in copies), None)
        if listed is None or copies[listed].created_utc_s == created_utc_s:
            return listed or name
    raise AssertionError


def _outdated(copy: Copy) -> Copy:
    return replace(copy, source_state="")


def _failure(path: Path, error: UserError | OSError) -> str:
    return f"{path}: {error.strerror or error}" if isinstance(error, OSError) else str(error)


def _is_current(target: Path, copy: Copy | None, source: Path) -> bool:
    """Only a copy that has been written to since the manifest is read again."""
    if not (copy and copy.source_state == source_state(source) and target.is_file()):
        return False
    touched = target.stat().st_mtime >= target.with_name(MANIFEST).stat().st_mtime
    return target.stat().st_size == copy.size_bytes and not (touched and sha256(target) != copy.sha256)


def _replace_copy(source: Path, old: Path, public_keys: Sequence[str], copies: dict[str, Copy]) -> str:
    """Returns the new copy's name, which differs from the old one's if only one of them is encrypted."""
    new = old.with_name(old.name.removesuffix(ENCRYPTED) + ENCRYPTED * bool(public_keys))
    for scratch in abandoned_scratch(source):
        shutil.rmtree(scratch)
    copies[new.name] = copy_recording(source, new, public_keys)
    if new != old:
        old.unlink(missing_ok=True)
        copies.pop(old.name, None)
    return new.name


def _described(box: Box, study: Study | None, fault: str | None, now_utc_s: float) -> Box:
    """With what the lab needs to tell whether it has gone quiet."""
    box = replace(box, collected_utc_s=now_utc_s, utc_offset_s=time.localtime(now_utc_s).tm_gmtoff)
    for copy in sorted(box.copies.values(), key=lambda copy: copy.end_utc_s, reverse=True):
        fault = fault or copy.fault
        if fault or copy.last_sample_utc_s:
            break
    if study is None:
        return replace(box, fault=fault)
    since_utc_s = max(box.last_gaze_utc_s or 0.0, study.start_utc_s)
    return replace(
        box,
        fault=fault,
        ended=now_utc_s >= study.end_utc_s,
        overdue_utc_s=_overdue_utc_s(study, now_utc_s),
        hours_without_gaze=study.hours_between(since_utc_s, now_utc_s),
    )


def _overdue_utc_s(study: Study, now_utc_s: float) -> float | None:
    """None unless the study collects by itself and has recording days to come."""
    today = date.fromtimestamp(now_utc_s)
    days = (day_span_utc_s(today + timedelta(days=step)) for step in range(1, (study.agreed_until - today).days + 1))
    ends_s = list(islice((span[1] for span in days if study.hours_between(*span)), DAYS_TO_OVERDUE))
    return ends_s[-1] if ends_s and study.collect_folder else None


@contextmanager
def _one_at_a_time(index: ParticipantIndex) -> Iterator[None]:
    """So that a copy begun before a forgetting is never the last one to arrive."""
    index.make()
    try:
        with FileLock(index.folder / "collect.lock", LOCK_TIMEOUT_S):
            yield
    except Timeout as error:
        raise UserError(f"{index.participant}'s recordings are being collected; try again later") from error
