"""Finds the example words of the user's topics in texts, together with their synonyms, inflections and translations."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from sentiq_classifier.compiled.jit import inline, kernel
from sentiq_classifier.errors import ModelError
from sentiq_classifier.models.transformer import UNKNOWN
from sentiq_classifier.text.subwords import SubwordTokenizer
from sentiq_classifier.topics.vectors import SubwordVectors

SIMILAR = 0.75  # the cosine from which two subwords count as the same
MOST_SUBWORDS = 2_000  # in all examples together; each takes 32 kB


class ExampleMatcher:
    """An example is a run of subwords. It matches wherever each of them is followed by one that is like the next."""

    def __init__(self, examples: list[tuple[int, str]], tokenizer: SubwordTokenizer, vectors: SubwordVectors) -> None:
        """Each example comes with its topic's index."""
        tokens = tokenizer.tokenize([text for _, text in examples])
        ids, self._offsets = tokenizer.ids(tokens), tokens.offsets
        if len(ids) > MOST_SUBWORDS:
            raise ModelError(f"The topic file has over {MOST_SUBWORDS:,} subwords. Use fewer or shorter examples.")
        for (_, text), own in zip(examples, np.split(ids, self._offsets[1:-1]), strict=True):
            if not len(own) or UNKNOWN in own:
                raise ModelError(f"The model cannot read the example {text!r} in the topic file. Use another word.")
        self._topics = np.array([topic for topic, _ in examples])
        self._alike = _alike(torch.from_numpy(ids).long(), vectors)
        self._starts = np.bitwise_or.reduce(self._alike[self._offsets[:-1]])

    def find(self, ids: NDArray[np.int32], lengths: NDArray[np.int64]) -> NDArray[np.int64]:
        """[3, matches]: each match's text, last token and topic."""
        return _match(ids, lengths, self._starts, self._alike, self._offsets, self._topics).T


def _alike(ids: torch.Tensor, vectors: SubwordVectors) -> NDArray[np.uint8]:
    """For each of `ids`, one bit for every subword."""
    wanted = functional.normalize(vectors[ids])
    bits = (wanted @ functional.normalize(chunk).T >= SIMILAR for _, chunk in vectors.chunks())
    return np.concatenate([np.packbits(each.numpy(), axis=1, bitorder="little") for each in bits], axis=1)


@inline
def _has(bits: NDArray[np.uint8], id: int) -> bool:
    return bool(bits[id >> 3] >> (id & 7) & 1)


@kernel
def _match(
    ids: NDArray[np.int32],
    lengths: NDArray[np.int64],
    starts: NDArray[np.uint8],
    alike: NDArray[np.uint8],
    offsets: NDArray[np.int64],
    topics: NDArray[np.int64],
) -> NDArray[np.int64]:
    found, end = [np.int64(0) for _ in range(0)], np.int64(0)
    for text in range(len(lengths)):
        end += lengths[text]
        for token in range(end - lengths[text], end):
            if not _has(starts, ids[token]):
                continue
            for example in range(len(topics)):
                at, word = token, offsets[example]
                while word < offsets[example + 1] and at < end and _has(alike[word], ids[at]):
                    at, word = at + 1, word + 1
                if word == offsets[example + 1]:
                    found.extend([np.int64(text), np.int64(at - 1), topics[example]])
    return np.array(found).reshape(-1, 3)
