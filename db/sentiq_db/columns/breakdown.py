"""Chooses the columns that a report breaks reviews down by: their date, their group and their stars."""

import re
from dataclasses import dataclass

from sentiq_db.columns import names
from sentiq_db.columns.cells import as_text, is_number, stars
from sentiq_db.columns.choice import Columns
from sentiq_db.columns.dates import NO_DATE, read_days
from sentiq_db.errors import DataError

NONE = "none"
MAX_GROUP_COLUMNS = 4


@dataclass(frozen=True)
class Wanted:
    """What the user asked for. None means "find it", and "none" means "do without"."""

    date: str | None = None
    group: str | None = None
    rating: str | None = None


@dataclass(frozen=True)
class Breakdown:
    date: str | None
    groups: list[str]  # the candidates, best first; only the whole file shows which of them divide the reviews
    rating: str | None
    notes: list[str]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.date, *self.groups, self.rating])))


def choose_breakdown(columns: Columns, text: list[str], wanted: Wanted) -> Breakdown:
    others = [name for name in columns.names if name not in text]
    notes: list[str] = []
    dates = _named(columns, wanted.date, "--date-column")
    if dates is None:
        dates = _date_columns(columns, others, notes)
    groups = _named(columns, wanted.group, "--by")
    if groups is None:
        groups = _group_columns(columns, others)
    ratings = _named(columns, wanted.rating, "--rating-column")
    if ratings and (filled := _filled(columns, ratings[0])) and not any(stars(filled)):
        raise DataError(f"{columns.source}: {ratings[0]!r} holds no ratings up to 10. Pass another --rating-column.")
    if ratings is None:
        ratings = columns.ratings()
    if len(ratings) > 1:
        notes.append(f"the stars could be in {' or '.join(map(repr, ratings))}. Choose one with --rating-column.")
        ratings = []
    return Breakdown(next(iter(dates), None), groups, next(iter(ratings), None), notes)


def _named(columns: Columns, wanted: str | None, option: str) -> list[str] | None:
    if wanted is None:
        return None
    return [] if wanted == NONE and wanted not in columns.names else [columns.find(wanted, option)]


def _date_columns(columns: Columns, others: list[str], notes: list[str]) -> list[str]:
    """The columns that hold dates, with the likeliest to be the review's own date first."""
    others = [name for name in others if name not in names.matching(names.OTHER_DATE, others)]
    named = [name for pattern in names.REVIEW_DATES for name in names.matching(pattern, others)]
    # Any number could be a date, so a column with another name counts only if its cells have the shape of one.
    unnamed = [name for name in others if _has_date_shape(_filled(columns, name))]
    found = [name for name in dict.fromkeys(named + unnamed) if _holds_dates(_filled(columns, name))]
    if not found:
        found = [name for name in names.matching(names.DATE, others) if not _filled(columns, name)]  # so far
    if not found and (unread := [name for name in names.matching(names.DATE, others) if _filled(columns, name)]):
        notes.append(
            f"there is no trend, because {unread[0]!r} holds {_filled(columns, unread[0])[0][:40]!r}, which is not a "
            "calendar date. Export dates such as 2025-03-31, or name another column with --date-column."
        )
    return found


def _group_columns(columns: Columns, others: list[str]) -> list[str]:
    scores = [name for name in names.matching(names.GROUP_OR_SCORE, others) if _holds_scores(_filled(columns, name))]
    found = (name for pattern in names.GROUPS for name in names.matching(pattern, others) if name not in scores)
    return list(dict.fromkeys(found))[:MAX_GROUP_COLUMNS]


def _holds_scores(cells: list[str]) -> bool:
    return bool(cells) and None not in stars(cells)


def _filled(columns: Columns, name: str) -> list[str]:
    return [text for text in map(as_text, columns.sample[name]) if text.strip()][:200]


def _holds_dates(cells: list[str]) -> bool:
    return 2 * int((read_days(cells) != NO_DATE).sum()) > len(cells)


def _has_date_shape(cells: list[str]) -> bool:
    """A year and a day, with at most a few words."""
    numbers = (re.findall(r"\d+", cell) if len(cell) < 45 else [] for cell in cells[:20])
    return all(
        len(found) >= 3 - (not is_number(cell)) and 4 in map(len, found)
        for cell, found in zip(cells, numbers, strict=False)
    )
