"""The study file: who agreed to what, and when to record."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, get_args
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from gazeedge.errors import UserError
from gazeedge.files import atomic_file, read_toml
from gazeedge.host.recording.database import SUFFIX
from gazeedge.host.recording.entries import Storable, StudyTerms
from gazeedge.link.commands import check_participant_code
from gazeedge.study.collection.copying import recipient
from gazeedge.study.devices import Device
from gazeedge.study.hours import Hours
from gazeedge.study.tidying import tidied

VERSION = 1
MAX_FILE_BYTES = 64 * 1024
MAX_EXCLUDED = 100
WEEK_S = 7 * 86_400.0
YEARS = range(2000, 2200)

_STARTS_LINE = re.compile(r"^[ \t]*starts[ \t]*=[^#\r\n]*", re.IGNORECASE | re.MULTILINE)


class StudyEnded(UserError):
    """The day until which recording was agreed has passed."""


class Study(Struct, frozen=True, dict=True, kw_only=True):
    """Dates are inclusive, and by this computer's clock."""

    version: int
    protocol: str
    participant: str
    contact: str = ""
    agreed_by: Literal["participant", "guardian"]
    assent: Literal["given", "waived"] | None = None
    starts: datetime
    agreed_until: date
    retain_until: date
    purpose_withheld: bool
    hours: Annotated[tuple[str, ...], Meta(min_length=1, max_length=64)]
    folder: str
    store_clicks: bool
    store_screen_maps: bool
    store_pupil_size: bool
    store_eye_features: bool
    # A file without the keys below collects and sends what it did before they existed.
    webcam: bool = False
    share_on_network: bool = False
    store_pointer: bool = False
    store_fine_maps: bool = False
    store_off_screen: bool = False
    store_programs: bool = False
    excluded_programs: Annotated[tuple[str, ...], Meta(max_length=MAX_EXCLUDED)] = ()
    heartbeat_url: str = ""
    heartbeat_minutes: Annotated[float, Meta(ge=1 / 60, le=24 * 60)] = 5.0
    collect_folder: str = ""
    collect_public_keys: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_participant_code(self.participant)
        if not self.protocol.strip():
            raise ValueError("`protocol` is empty; give the ethics board's reference")
        if self.agreed_by == "guardian" and self.assent is None:
            raise ValueError(
                'a guardian agreed, so `assent` must say whether the participant\'s own was "given" or "waived"'
            )
        for name in ("starts", "agreed_until", "retain_until"):
            if getattr(self, name).year not in YEARS:
                raise ValueError(f"`{name}` is in the year {getattr(self, name).year}")
        if self.end_utc_s <= self.start_utc_s:
            raise ValueError(f"`agreed_until` ({self.agreed_until}) is before `starts` ({self.starts:%Y-%m-%d})")
        if self.retain_until < self.agreed_until:
            raise ValueError(f"`retain_until` ({self.retain_until}) is before `agreed_until` ({self.agreed_until})")
        if not self.folder or not self.folder.isprintable():
            raise ValueError(f"`folder` is {self.folder!r}; put a path that has backslashes in single quotes")
        if not self.collect_folder.isprintable():
            raise ValueError(
                f"`collect_folder` is {self.collect_folder!r}; put a path with backslashes in single quotes"
            )
        if self.heartbeat_url and not _is_web_address(self.heartbeat_url):
            raise ValueError(
                "`heartbeat_url` must be the whole address that the monitor gives, starting https:// or http://, "
                "with no spaces and no password"
            )
        for key in self.collect_public_keys:
            try:
                recipient(key)
            except UserError as error:
                raise ValueError(f"`collect_public_keys`: {error}") from error
        Hours(self.hours)

    @cached_property
    def weekly_hours(self) -> Hours:
        return Hours(self.hours)

    @cached_property
    def start_utc_s(self) -> float:
        return self.starts.timestamp()

    @cached_property
    def end_utc_s(self) -> float:
        return day_span_utc_s(self.agreed_until)[1]

    @property
    def device(self) -> Device:
        return Device.WEBCAM if self.webcam else Device.PAIRED

    @property
    def terms(self) -> StudyTerms:
        not_stored = tuple(kind for kind in get_args(Storable) if not getattr(self, f"store_{kind}"))
        agreed_by = f"guardian, assent {self.assent}" if self.agreed_by == "guardian" else self.agreed_by
        return StudyTerms(
            self.participant,
            self.protocol,
            self.purpose_withheld,
            agreed_by,
            self.agreed_until,
            self.retain_until,
            not_stored,
            self.store_pointer,
            self.store_fine_maps,
            self.store_off_screen,
            self.store_programs,
            self.excluded_programs,
        )

    def records_at(self, utc_s: float) -> bool:
        return self.start_utc_s <= utc_s < self.end_utc_s and utc_s in self.weekly_hours

    def hours_between(self, start_utc_s: float, end_utc_s: float) -> float:
        """The recording hours in a span, to the minute. Whole weeks count as usual ones."""
        start_s, end_s = max(start_utc_s, self.start_utc_s), min(end_utc_s, self.end_utc_s)
        weeks, rest_s = divmod(max(0.0, end_s - start_s), WEEK_S)
        minutes = sum(start_s + 60 * minute in self.weekly_hours for minute in range(int(rest_s / 60)))
        return weeks * self.weekly_hours.a_week + minutes / 60

    def day_file(self, day: date) -> Path:
        return Path(self.folder, f"{self.participant}-{day}{SUFFIX}")

    def day_files(self) -> dict[Path, date]:
        """Those that are in the folder."""
        name, found = re.compile(rf"{re.escape(self.participant)}-(\d{{4}}-\d\d-\d\d)(-\d+)?"), {}
        for path in sorted(Path(self.folder).glob(f"*{SUFFIX}")):
            if match := name.fullmatch(path.stem):
                with suppress(ValueError):
                    found[path] = date.fromisoformat(match[1])
        return found


def day_span_utc_s(day: date) -> tuple[float, float]:
    """From midnight to midnight, which may be 23 or 25 hours."""
    midnight = datetime.combine(day, time.min)
    return midnight.timestamp(), (midnight + timedelta(days=1)).timestamp()


def read_study(path: Path) -> Study:
    """`folder` and any `collect_folder` come back absolute."""
    if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path}: is over {MAX_FILE_BYTES // 1024} KiB, so it is no study file")
    table = read_toml(path, dict[str, Any])
    try:
        study = msgspec.convert(tidied(table, Study, VERSION), Study, strict=False)
        folder = _folder(path, "folder", study.folder)
        collect_folder = study.collect_folder and _folder(path, "collect_folder", study.collect_folder)
        if collect_folder and Path(collect_folder).resolve().is_relative_to(Path(folder).resolve()):
            raise UserError("`collect_folder` is in `folder`, where each recording would be found twice")
    except (msgspec.ValidationError, UserError) as error:
        raise UserError(f"{path}: {error}".replace("`$.", "`")) from error
    return msgspec.structs.replace(study, folder=folder, collect_folder=collect_folder)


def _folder(study_path: Path, key: str, value: str) -> str:
    try:
        return str(study_path.resolve().parent / Path(value).expanduser())
    except RuntimeError as error:
        raise UserError(f'`{key}` starts with a user who is unknown; for your home write "~/"') from error


def _is_web_address(text: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(text)
        whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and parts.username is None
        return bool(whole and re.fullmatch("[!-~]+", text))
    return False


def check_not_ended(path: Path, study: Study, utc_s: float) -> None:
    if utc_s >= study.end_utc_s:
        raise StudyEnded(f"{path}: the study has ended; recording was agreed until {study.agreed_until}")


def check_device(path: Path, study: Study, device: Device) -> None:
    """Refuse another camera than the one on the study's notice."""
    if study.webcam and device is not Device.WEBCAM:
        raise UserError(f"{path}: has `webcam = true`, so it runs only on this computer's webcam, not a paired device")
    if device is Device.WEBCAM and not study.webcam:
        raise UserError(
            f"{path}: is for a paired device, and its notice says so; if this computer's own webcam was agreed to, "
            "set `webcam = true` and print the notice again"
        )


def check_sharing(path: Path, study: Study, options: Mapping[str, Any]) -> None:
    """Refuse options of `gazeedge host` that the study, and so its notice, does not allow for."""
    if (options["lsl"] or options["lsl_config"]) and not study.share_on_network:
        raise UserError(
            f"{path}: other computers can read an LSL outlet; if that was agreed to, set `share_on_network = true` "
            "and print the notice again"
        )


def write_template(path: Path, **given: object) -> None:
    """A commented study file. What is given as None is left to be filled in, so the file is not yet valid."""
    from jinja2 import Environment, PackageLoader, StrictUndefined  # slow to import, and most commands only read

    if path.exists():
        raise UserError(f"{path}: already exists; edit it, or give another name")
    environment = Environment(loader=PackageLoader(__package__), undefined=StrictUndefined, keep_trailing_newline=True)
    environment.globals["line"] = _line
    given = {"webcam": False, "heartbeat_url": "", "collect_folder": "", "collect_public_keys": ()} | given
    with atomic_file(path, private=False) as scratch:
        scratch.write_text(environment.get_template("study.toml.j2").render(version=VERSION, **given), encoding="utf-8")


def set_start(path: Path, moment: datetime) -> None:
    """Change `starts`, and leave every other byte."""
    text, count = _STARTS_LINE.subn(_line("starts", moment) + " ", path.read_bytes().decode())
    if count != 1:
        raise UserError(f"{path}: cannot find the line that sets `starts`; edit it by hand")
    with atomic_file(path, private=False) as scratch:
        scratch.write_bytes(text.encode())


def _line(key: str, value: object, example: str = "") -> str:
    if value is None:
        return f"# {key} = {example}"
    if isinstance(value, date):
        return f"{key} = {value}"
    return f"{key} = {msgspec.json.encode(value).decode()}"
