"""A study file as people type it: keys in any letter case, and the obvious other ways to write a value."""

import difflib
import re
from datetime import date, datetime
from typing import Any

import msgspec

from gazeedge.errors import UserError

_NEVER_STORED = re.compile("frame|screenshot|video|image|picture|keystroke|title")


def tidied(table: dict[str, Any], kind: type[msgspec.Struct], version: int) -> dict[str, Any]:
    """The table with the keys of `kind`, ready to convert. Raises `UserError` for a wrong key or version."""
    fields = {field.name: field for field in msgspec.structs.fields(kind)}
    tidy: dict[str, Any] = {}
    for key, value in table.items():
        name = re.sub(r"[ -]", "_", key.strip().lower())
        if name in tidy:
            raise UserError(f"`{name}` is given twice")
        tidy[name] = _tidied_value(name, value)
    if tidy.get("version", version) not in (version, str(version)):
        raise UserError(f"is in format {tidy['version']!r}, and this gazeedge reads format {version}; upgrade it")
    for name in tidy:
        if name not in fields:
            raise UserError(f"unknown key `{name}`; {_hint(name, list(fields))}")
    if missing := [name for name, field in fields.items() if field.required and name not in tidy]:
        raise UserError(f"fill in {', '.join(f'`{name}`' for name in missing)}, with no # before the line")
    return tidy


def _tidied_value(name: str, value: Any) -> Any:
    if isinstance(value, str):
        value = value.strip()
    match name, value:
        case "agreed_by" | "assent", str():
            allowed = ("participant", "guardian") if name == "agreed_by" else ("given", "waived")
            if value.lower() not in allowed:
                raise UserError(f'`{name}` is {value!r}; write "{allowed[0]}" or "{allowed[1]}"')
            return value.lower()
        case "hours", str():
            return [value]
        case "excluded_programs" | "collect_public_keys", str() | list():
            entries = [value] if isinstance(value, str) else value
            if all(isinstance(entry, str) for entry in entries):  # two names in one string would match no program
                return [part.strip() for entry in entries for part in re.split("[,;]", entry) if part.strip()]
        case "participant" | "protocol", int() if not isinstance(value, bool):
            return str(value)
        case "starts", str() | date():
            try:
                return datetime.fromisoformat(str(value))
            except ValueError as error:
                raise UserError(f"`starts` is {value!r}; write YYYY-MM-DD, or YYYY-MM-DD HH:MM:SS") from error
        case "agreed_until" | "retain_until", _:
            try:
                return date.fromisoformat(str(value))
            except ValueError as error:
                raise UserError(f"`{name}` is {str(value)!r}; write a day as YYYY-MM-DD") from error
    return value


def _hint(name: str, known: list[str]) -> str:
    if _NEVER_STORED.search(name):
        return "gazeedge cannot store camera frames, screenshots, keystrokes or window titles"
    near = difflib.get_close_matches(name, known, n=1)
    return f"did you mean `{near[0]}`?" if near else "`gazeedge study init` writes a file with every key"
