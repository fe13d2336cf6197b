"""Numbers the values of the columns that might group the reviews, and chooses one of those columns."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sentiq_db.columns.cells import as_texts
from sentiq_db.errors import DataError
from sentiq_worker.core.entries import storable

NO_GROUP = -1
MAX_GROUPS = 100_000
MAX_NAME = 200
_BLANKS = ("", "nan", "null", "n/a", "#n/a")


@dataclass
class Grouping:
    column: str
    asked_for: bool = False
    names: list[str] = field(default_factory=list)
    _numbers: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_BLANKS, NO_GROUP))
    _chunks: list[tuple[int, NDArray[np.int32]]] = field(default_factory=list)

    def add(self, first_row: int, cells: Sequence[Any]) -> None:
        if len(self.names) <= MAX_GROUPS:
            texts = as_texts(list(cells))
            numbers = {text: self._number(text) for text in dict.fromkeys(texts)}
            self._chunks.append((first_row, np.fromiter(map(numbers.__getitem__, texts), np.int32)))
        if self.asked_for and len(self.names) > MAX_GROUPS:
            raise DataError(f"{self.column!r} has over {MAX_GROUPS:,} values. Pass --by a column with fewer.")

    def numbers(self, rows: int) -> NDArray[np.int32]:
        """Each row's index into `names`, or NO_GROUP."""
        numbers = np.full(rows, NO_GROUP, np.int32)
        for first, chunk in self._chunks:
            numbers[first : first + len(chunk)] = chunk
        return numbers

    def _number(self, text: str) -> int:
        """Spaces, letter case, full-width letters and a final full stop do not make another group."""
        name = storable(" ".join(text.split())[:MAX_NAME])
        number = self._numbers.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), len(self.names))
        if number == len(self.names):
            self.names.append(name)
        return number


def choose_grouping(candidates: Iterable[Grouping], rows: int) -> Grouping | None:
    """The one that the user asked for, or else the first that puts several reviews in each of several groups."""
    return next(
        (each for each in candidates if each.asked_for or 2 <= len(each.names) <= min(rows / 2, MAX_GROUPS)), None
    )
