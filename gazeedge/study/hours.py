"""Recording hours, by this computer's wall clock, so that they follow daylight saving."""

import re
import time
from collections.abc import Sequence

DAY_MINUTES = 24 * 60
DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_RULE = re.compile(r"([a-z,\- ]*?) ?(\d{1,2}):([0-5]\d)-(\d{1,2}):([0-5]\d)")
_EXAMPLE = 'write days and a 24-hour range, such as "Mon-Fri 09:00-17:00" or "daily 08:00-20:00"'


class Hours:
    """The minutes of a week that some rules name. A range that ends before it starts runs on into the next day."""

    def __init__(self, rules: Sequence[str]) -> None:
        """Raises `ValueError`."""
        self._minutes = {minute % (len(DAYS) * DAY_MINUTES) for rule in rules for minute in _minutes(rule)}

    def __contains__(self, utc_s: float) -> bool:
        local = time.localtime(utc_s)
        return local.tm_wday * DAY_MINUTES + local.tm_hour * 60 + local.tm_min in self._minutes

    @property
    def a_week(self) -> float:
        return len(self._minutes) / 60


def _minutes(rule: str) -> list[int]:
    found = _RULE.fullmatch(re.sub(r" ?[-–—] ?", "-", " ".join(rule.lower().split())))
    if not found:
        raise ValueError(f"`hours` has {rule!r}; {_EXAMPLE}")
    start, end = int(found[2]) * 60 + int(found[3]), int(found[4]) * 60 + int(found[5])
    if start >= DAY_MINUTES or end > DAY_MINUTES or start == end:
        raise ValueError(f'`hours` has {rule!r}, which is no span of time; a whole day is "00:00-24:00"')
    if end < start and len(found[4]) == 1:
        raise ValueError(
            f"`hours` has {rule!r}; for the afternoon write {int(found[4]) + 12}, for the night 0{found[4]}"
        )
    end += DAY_MINUTES * (end < start)
    return [day * DAY_MINUTES + minute for day in _days(found[1], rule) for minute in range(start, end)]


def _days(text: str, rule: str) -> list[int]:
    if text in ("", "daily", "every day"):
        return list(range(len(DAYS)))
    days = []
    for part in text.replace(",", " ").split():
        first, dash, last = part.partition("-")
        start, end = _day(first, rule), _day(last if dash else first, rule)
        days += [(start + step) % len(DAYS) for step in range((end - start) % len(DAYS) + 1)]
    return days


def _day(name: str, rule: str) -> int:
    for number, day in enumerate(DAYS):
        if len(name) >= 3 and day.startswith(name):
            return number
    raise ValueError(f"`hours` has {rule!r}, and {name!r} is no day; {_EXAMPLE}")
