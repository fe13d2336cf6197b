"""Which rows make each step, and each process's share of them."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from sentiq_trainer.team import Team
from sentiq_trainer.texts import Rows

_BUCKET = 32  # batches whose rows are sorted by length together

Item = TypeVar("Item")
Result = TypeVar("Result")


class Share(NamedTuple):
    """One process's rows in one forward and backward pass."""

    rows: Rows
    weight: float  # of each row's loss, so that a step follows the mean over its batch
    step: int
    ends_step: bool


def draw_batches(rows: Rows, size: int, random: np.random.Generator, lengths: NDArray[np.int64] | None) -> list[Rows]:
    """Shuffled. With `lengths`, a batch's rows are of like length: a GPU pads a batch as a whole."""
    if size >= len(rows):
        return [rows]
    rows = random.permutation(rows)
    if lengths is not None:
        rows = rows[np.lexsort((lengths[rows], np.arange(len(rows)) // (size * _BUCKET)))]
    starts = np.arange(0, len(rows), size)
    return [rows[start : start + size] for start in (starts if lengths is None else random.permutation(starts))]


def share_out(batches: list[Rows], rows_a_pass: int, team: Team) -> Iterator[Share]:
    for step, batch in enumerate(batches):
        passes = np.array_split(batch, -(-len(batch) // (rows_a_pass * team.size)))
        for rows in passes:
            own, last = rows[team.rank :: team.size], rows is passes[-1]
            if len(own):
                yield Share(own, team.size / len(batch), step, last)
            else:  # every process must take part in every pass, so it repeats a row at no weight
                yield Share(rows[:1], 0.0, step, last)


def one_ahead(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Tokenises the next batch while the model works on this one."""
    with ThreadPoolExecutor(1) as thread:
        waiting = []
        for item in items:
            waiting.append(thread.submit(work, item))
            if len(waiting) > 1:
                yield waiting.pop(0).result()
        yield from (future.result() for future in waiting)
