"""Reads dates as people and programs write them. A date is its day's ordinal, and times of day are dropped."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import cache, lru_cache
from typing import Any

import numpy as np
from babel.dates import get_month_names
from numpy.typing import NDArray

from sentiq_db.columns.cells import as_text
from sentiq_db.errors import DataError

NO_DATE = 0
ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
YEARS = range(1990, 2090)  # a date outside these is a placeholder, such as 1970-01-01 or 9999-12-31
MONTH_LANGUAGES = "en es de fr pt it nl pl ru tr ar id sv da nb uk"

_EXCEL_DAY_ZERO, _UNIX_DAY_ZERO = date(1899, 12, 30).toordinal(), date(1970, 1, 1).toordinal()
_TIME = re.compile(r"\d\d?[:h]\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]\.?m\b\.?)?\s*(?:utc|gmt)?(?:[-+]\d\d:?(?:\d\d)?)?")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:e\+?\d\d?)?")
_THREE_NUMBERS = re.compile(r"(?<!\d)(\d{4}|\d\d?)(?:\D{1,3}| thang )(\d\d?)(?:\D{1,3}| nam )(\d{4}|\d\d?)(?!\d)")
_YEAR_AND_MONTH = re.compile(r"(\d{4}) ?[-/.年] ?(\d\d?)月?|(\d\d?)[-/.](\d{4})")
_WORD = re.compile(r"[^\W\d_]{3,}")

Days = NDArray[np.int32]


def read_days(cells: Sequence[Any]) -> Days:
    """A date such as 03/04/2025 depends on the other rows. It gets a negative code, for `resolve_order`."""
    return np.fromiter(map(_read_cell, cells), np.int32, len(cells))


def resolve_order(days: Days, order: str | None, column: str) -> Days:
    """Reads the negative codes of a whole column in the given order, or in the only one that fits them."""
    codes, places, counts = np.unique(days[days < 0], return_inverse=True, return_counts=True)
    if not len(codes):
        return days
    numbers = [_unpack(code) for code in codes.tolist()]
    readings = {name: np.array([_in_order(each, name) for each in numbers], np.int32) for name in ORDERS}
    resolved = days.copy()
    resolved[days < 0] = readings[order or _fitting_order(numbers, counts, readings, column)][places]
    return resolved


def _fitting_order(
    numbers: list[tuple[int, int, int]], counts: NDArray[np.intp], readings: dict[str, Days], column: str
) -> str:
    firsts, _, lasts = map(set, zip(*numbers, strict=True))
    # 24/03/05 may start with its year, but only in a column whose first number varies less than its last.
    orders = [name for name in ORDERS if name != "ymd" or len(firsts) < len(lasts)]
    valid = {name: readings[name] != NO_DATE for name in orders}
    best = max(orders, key=lambda name: counts[valid[name]].sum())
    for rival in orders:
        differs = np.flatnonzero(readings[best] != readings[rival])[::-1]
        only_best, only_rival = counts[valid[best] & ~valid[rival]].sum(), counts[valid[rival] & ~valid[best]].sum()
        if not len(differs) or only_best > 20 * only_rival:  # a few typing mistakes do not change the order
            continue
        options = " or ".join(f"--date-order {name} ({ORDERS[name]})" for name in (best, rival))
        if only_rival:
            one, other = (_written(numbers[(valid[a] & ~valid[b]).argmax()]) for a, b in ((best, rival), (rival, best)))
            raise DataError(
                f"{column} mixes two orders, as in {one} and {other}. Export it again with dates such as 2025-03-31, "
                f"or pass {options} to leave out the dates that do not fit."
            )
        one, other = (f"{date.fromordinal(readings[name][differs[0]]):%-d %B %Y}" for name in (best, rival))
        raise DataError(f"{column}: is {_written(numbers[differs[0]])} {one} or {other}? Pass {options}.")
    return best


def _read_cell(cell: Any) -> int:
    if isinstance(cell, date):
        return _day(cell.year, cell.month, cell.day)
    text = as_text(cell).strip()[:200]
    if text[4:5] == "-" or text[8:9] == "T":
        with suppress(ValueError):
            return _read_cell(datetime.fromisoformat(text))
    if _NUMBER.fullmatch(text := text.lower()):
        return _read_number(float(text.replace(",", ".")))
    return _read_text(_TIME.sub(" ", text))


def _read_number(number: float) -> int:
    """A year, 202503, 20250331, 20250331235959, a spreadsheet's day number, or Unix time in any usual unit."""
    for digits, padding in ((4, "0101"), (6, "01"), (8, ""), (14, "")):
        if number.is_integer() and len(text := str(int(number))) == digits:
            text += padding
            return _day(int(text[:4]), int(text[4:6]), int(text[6:8]))
    days = [_EXCEL_DAY_ZERO + number] + [_UNIX_DAY_ZERO + number / (86400 * 1000**power) for power in range(4)]
    first, last = date(YEARS[0], 1, 1).toordinal(), date(YEARS[-1], 12, 31).toordinal()
    return next((int(day) for day in days if first <= day <= last), NO_DATE)


@lru_cache(1 << 14)
def _read_text(text: str) -> int:
    text = _plain(text)
    words, numbers = _WORD.findall(text), re.findall(r"\d+", text)
    # The last match is the month: in "mar. 5 abr. 2025", the first is a weekday.
    month = next(filter(None, map(_months().get, reversed(words))), None) if words else None
    if month and len(numbers) <= 2:
        years, others = ([int(each) for each in numbers if (len(each) == 4) == wanted] for wanted in (True, False))
        if len(years) == 1:
            return _day(years[0], month, others[0] if others else 1)
        return _day(_full_year(others[1]), month, others[0]) if len(others) == 2 and len(words) == 1 else NO_DATE
    if match := _THREE_NUMBERS.search(text):
        first, second, last = map(int, match.groups())
        return _day(first, second, last) if len(match[1]) == 4 else -(first * 1_000_000 + second * 10_000 + last)
    if match := _YEAR_AND_MONTH.fullmatch(text):
        return _day(int(match[1] or match[4]), int(match[2] or match[3]), 1)
    return NO_DATE


def _plain(text: str) -> str:
    """Without accents, and with plain digits and spaces."""
    letters = unicodedata.normalize("NFKD", text.lower().replace("ı", "i"))
    bare = "".join(each for each in letters if not unicodedata.combining(each))
    return " ".join(unicodedata.normalize("NFC", bare).split())


@cache
def _months() -> dict[str, int]:
    return {"sept": 9, "mrz": 3} | {
        _plain(name).strip("."): number
        for language in reversed(MONTH_LANGUAGES.split())
        for width in ("wide", "abbreviated")
        for context in ("format", "stand-alone")
        for number, name in get_month_names(width, context, language).items()
    }


def _unpack(code: int) -> tuple[int, int, int]:
    return -code // 1_000_000, -code // 10_000 % 100, -code % 10_000


def _written(numbers: tuple[int, int, int]) -> str:
    return "/".join(f"{number:02}" for number in numbers)


def _in_order(numbers: tuple[int, int, int], order: str) -> int:
    year, month, day = (numbers[order.index(part)] for part in "ymd")
    return _day(_full_year(year), month, day)


def _full_year(year: int) -> int:
    return year if year >= 100 else YEARS[(year - YEARS[0]) % 100]


def _day(year: int, month: int, day: int) -> int:
    try:
        return date(year, month, day).toordinal() if year in YEARS else NO_DATE
    except (ValueError, OverflowError):
        return NO_DATE
