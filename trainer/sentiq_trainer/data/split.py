"""Splits the rows into training, validation and test sets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from sentiq_db.errors import DataError
from sentiq_trainer.data.texts import Rows


class Split(NamedTuple):
    train: Rows
    validation: Rows  # picks the best epoch, and calibrates
    test: Rows  # used only for the final figures

    @property
    def evaluation(self) -> Rows:
        """The rows that the final figures come from: the test rows, or the validation rows if there are none."""
        return self.test if len(self.test) else self.validation


def split_rows(
    rows: Rows, keys: NDArray[np.uint64], classes: NDArray[np.int64], shares: Sequence[float], seed: int
) -> Split:
    """A text's set depends only on its own hash and the seed.

    So no held-out text moves into training when labels are corrected or rows are added. `classes` is only checked.
    """
    hashes = [xxhash.xxh3_64_intdigest(key.to_bytes(8, "little"), seed) for key in keys[rows].tolist()]
    parts = np.searchsorted(np.cumsum(shares[:2]) / sum(shares), np.array(hashes, np.uint64) / 2**64)
    split = Split(*(rows[parts == part] for part in range(3)))
    if not len(split.validation) or len(np.unique(classes[split.train])) < min(len(np.unique(classes[rows])), 2):
        raise DataError(
            f"{len(np.unique(keys[rows])):,} different texts are too few to train on: the validation set needs a row, "
            "and the training set needs two classes. Give at least 20 different texts of each class."
        )
    return split


def sample_rows(rows: Rows, count: int | None, seed: int) -> Rows:
    """A seeded sample of `count` rows in their original order, or all rows if `count` is None."""
    return rows if count is None else np.sort(np.random.default_rng(seed).permutation(rows)[:count])
