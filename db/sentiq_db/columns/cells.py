"""What a cell looks like: a number, a star rating, or prose."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

from sentiq_db.columns import names

_NUMBER = re.compile(r"\s*[-+]?\d[\d.,:/ -]*|nan|#?n/a|null", re.IGNORECASE)
# A word starts with a letter. Scripts without spaces count a word for every two characters.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{1,2}|(?<!\S)[\"'(]?[^\W\d_]")
_STARS = re.compile(r"(?:rated\s*)?(\d+(?:[.,]\d+)?(?:e[-+]?\d\d?)?)\s*(?:(?:/|out of|of|von|sur|de|stars?|★).*)?")
_SPELT_STARS = {"one": 1.0, "two": 2.0, "three": 3.0, "four": 4.0, "five": 5.0}
MAX_STARS = 10
MAX_CHOICES = 30
HEADINGS = {"Pros": names.PROS, "Cons": names.CONS}  # put before the two parts of a joined review


def as_text(cell: Any) -> str:
    """A cell as a person would write it: spreadsheets and pandas store 8 as 8.0, and a gap as NaN."""
    if cell is None or cell != cell:
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def as_texts(cells: list[Any]) -> list[str]:
    """`as_text` for a whole column, with no Python call for each cell where the types allow it."""
    types = set(map(type, cells))
    return cells if types <= {str} else list(map(str if types <= {int, str} else as_text, cells))


def is_number(cell: str) -> bool:
    """Dates count too, and so do the marks for a missing number."""
    return bool(_NUMBER.fullmatch(cell))


def mean_words(cells: Sequence[Any]) -> float:
    """The mean number of words in the first 200 cells that are not empty."""
    filled = [cell for cell in cells if cell is not None and cell != ""][:200]
    return sum(len(_WORD.findall(cell[:2000])) for cell in filled if isinstance(cell, str)) / max(len(filled), 1)


def is_repetitive(cells: Sequence[Any]) -> bool:
    """Whether a column holds a few values again and again, as a consent sentence or a list of choices does."""
    counts = Counter(text for text in map(as_text, cells) if text.strip())
    common = sum(count for _, count in counts.most_common(MAX_CHOICES) if count >= 3)
    return common > 0.8 * counts.total() or is_constant(cells)


def is_constant(cells: Sequence[Any]) -> bool:
    filled = [text for text in map(as_text, cells) if text.strip()]
    return len(filled) > 1 and len(set(filled)) == 1


def joined(columns: Sequence[Sequence[Any]], headers: Sequence[str]) -> list[Any]:
    """Joins several columns, such as a title and a body, into one text for each row."""
    if len(columns) == 1:
        return list(columns[0])
    # Without its heading, "The price" under cons would read as praise.
    found = {f"{heading}: ": names.matching(pattern, headers) for heading, pattern in HEADINGS.items()}
    headings = {name: heading for heading in found for name in found[heading]} if all(found.values()) else {}
    parts = [
        [heading + text if text.strip() else text for text in map(as_text, column)]
        if (heading := headings.get(header))
        else map(as_text, column)
        for header, column in zip(headers, columns, strict=True)
    ]
    return ["\n".join(filter(None, row)) for row in zip(*parts, strict=True)]


def stars(cells: Sequence[Any]) -> list[float | None]:
    try:
        distinct = {cell: _stars(cell) for cell in set(cells)}
    except TypeError:  # JSON may hold a list or an object here, which cannot be hashed
        return [_stars(as_text(cell)) for cell in cells]
    return list(map(distinct.__getitem__, cells))


def _stars(cell: Any) -> float | None:
    """Reads 4, "4,5", "4.0 out of 5 stars", "FOUR" and "★★★★☆"."""
    text = unicodedata.normalize("NFKC", as_text(cell)).strip().lower()
    if match := _STARS.fullmatch(text):
        number = float(match[1].replace(",", "."))
        return number if number <= MAX_STARS else None
    return float(text.count("★")) if text and not text.strip("★☆") else _SPELT_STARS.get(text)
