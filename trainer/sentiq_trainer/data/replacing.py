"""Finds the rows that a later file replaces, because it has the same review."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
import xxhash
from numpy.typing import NDArray

from sentiq_db.files.ids import content
from sentiq_trainer.data.texts import Rows

NO_ID = 0


def id_key(id: str) -> int:
    """An id that was made from a row's content says nothing that its text does not."""
    return NO_ID if id.startswith(content.PREFIX) else xxhash.xxh3_64_intdigest(id.encode(errors="replace"))


def replacements(
    rows: Rows, keys: NDArray[np.uint64], ids: NDArray[np.uint64], sources: NDArray[np.int64]
) -> Iterator[tuple[int, int]]:
    """Pairs of a row and the row that replaces it. The arrays are indexed by row.

    Rows are the same review if they have the same text. But many people write "Good", so where earlier files have a
    text more than once, rows that both have an id must also have the same id. An id alone proves nothing, because two
    files may both count from 1.
    """
    rows = rows[np.argsort(keys[rows], kind="stable")]
    in_two_files = (np.diff(keys[rows]) == 0) & (np.diff(sources[rows]) != 0)
    shared = rows[np.isin(keys[rows], keys[rows[1:][in_two_files]])].tolist()
    for _, copies in groupby(shared, keys.__getitem__):
        kept: list[int] = []
        for _, group in groupby(copies, sources.__getitem__):
            later, remaining = list(group), []
            by_id = {int(ids[row]): row for row in later}
            for row in kept:
                any_id = len(kept) == 1 or ids[row] == NO_ID
                if match := by_id.get(int(ids[row])) or (later[-1] if any_id else by_id.get(NO_ID)):
                    yield row, match
                else:
                    remaining.append(row)
            kept = remaining + later
