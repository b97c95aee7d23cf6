"""Writing tables that are safe to open in a spreadsheet."""

import re

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def as_text(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def number(value: float | None, decimals: int) -> str:
    return "" if value is None else f"{value:.{decimals}f}"


def milliseconds(t_s: float) -> str:
    """For tools that need whole milliseconds, which seconds times 1000 are not in floating point."""
    return f"{t_s * 1000:.3f}"
