"""Cuts texts into windows between sentences, so that a topic stays in one window with what is said about it."""

import numpy as np
from numpy.typing import NDArray

from sentiq_classifier.compiled.jit import kernel
from sentiq_classifier.models.batching import Windows

_PAUSES = {**dict.fromkeys(".!?。؟", 2), **dict.fromkeys(",;:、،", 1)}  # as the tokeniser spells them
_PAUSE_WORTH = 12  # tokens: a window ends this much earlier for each level of a pause


def pause_levels(subwords: list[str]) -> NDArray[np.uint8]:
    """For each subword: 2 if it ends a sentence, 1 if it ends a clause, and otherwise 0."""
    return np.fromiter((_PAUSES.get(subword, 0) for subword in subwords), np.uint8, len(subwords))


def cut_at_pauses(ids: NDArray[np.int32], lengths: NDArray[np.int64], levels: NDArray[np.uint8], size: int) -> Windows:
    return Windows(*_cut(ids, lengths, levels, size))


@kernel
def _cut(
    ids: NDArray[np.int32], lengths: NDArray[np.int64], levels: NDArray[np.uint8], size: int
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    shortest = size // 4
    starts, sizes, texts = np.empty((3, len(ids) // shortest + len(lengths)), np.int64)
    count, start, end = np.int64(0), np.int64(0), np.int64(0)
    for text in range(len(lengths)):
        end += lengths[text]
        while start < end:
            cut, best = end, np.int64(0)
            if end - start > size:
                for place in range(start + shortest, start + size + 1):
                    worth = place + _PAUSE_WORTH * np.int64(levels[ids[place - 1]])
                    if worth > best:
                        cut, best = place, worth
            starts[count], sizes[count], texts[count] = start, cut - start, text
            count, start = count + 1, cut
    return starts[:count], sizes[:count], texts[:count]
