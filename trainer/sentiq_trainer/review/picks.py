from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sentiq_trainer.data.texts import Rows


class Picks(NamedTuple):
    """Rows for a person to label, the most useful first, and what a model makes of them."""

    rows: Rows
    probabilities: NDArray[np.float32]  # [rows, labels]
    labels: tuple[str, ...]
    candidates: int  # how many rows they were picked from
