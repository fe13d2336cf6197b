"""A random sample of the negative and the positive reviews, in which phrases are looked for. It bounds the memory."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from sentiq_worker.report.phrases.lexicon import spelling
from sentiq_worker.report.phrases.tokens import tokenize_batches
from sentiq_worker.report.reviews import Reviews, plain_text
from sentiq_worker.report.statistics import Integers

SAMPLE_BYTES = 4 << 20  # of each label
SAMPLE_REVIEWS = 100_000


class Sample:
    """The negative reviews come first, so their tokens do too."""

    def __init__(self, reviews: Reviews) -> None:
        negative, positive = (_draw(reviews, chosen) for chosen in (reviews.negative, reviews.positive))
        self.reviews, self.negatives = np.concatenate([negative, positive]), len(negative)
        batches = [list(map(plain_text, texts)) for texts in reviews.spool.batches(reviews.rows["text"][self.reviews])]
        self.texts = [text for texts in batches for text in texts]
        self.tokens = tokenize_batches(batches)
        self.negative_tokens = int(self.tokens.texts.searchsorted(self.negatives))
        self._order = self.tokens.hashes.argsort(kind="stable")
        self._sorted = self.tokens.hashes[self._order]

    def find(self, phrase: tuple[int, ...]) -> Integers:
        """The positions at which a phrase starts, in order."""
        hashes = np.array(phrase, np.uint64)
        starts, ends = self._sorted.searchsorted(hashes), self._sorted.searchsorted(hashes, "right")
        rarest = (ends - starts).argmin()
        positions = self._order[starts[rarest] : ends[rarest]] - rarest
        positions = positions[positions >= 0]
        return self.tokens.matches(positions[self.tokens.hashes[positions] == phrase[0]], phrase)

    def in_negative(self, positions: Integers) -> Integers:
        return positions[: positions.searchsorted(self.negative_tokens)]

    def written(self, position: int, length: int) -> str:
        text = self.texts[int(self.tokens.texts[position])]
        return text[self.tokens.starts[position] : self.tokens.ends[position + length - 1]]

    def words(self, position: int, length: int) -> list[str]:
        return [
            spelling(self.written(at, 1)) for at in range(max(position, 0), min(position + length, len(self._order)))
        ]

    def usual_form(self, positions: Integers, length: int) -> str:
        """How most people write the phrase. A capital letter stays only where nearly all of them use it."""
        forms = Counter(self.written(position, length) for position in positions[:100].tolist())
        form = forms.most_common(1)[0][0]
        return form.lower() if form.lower() in forms else form


def _draw(reviews: Reviews, chosen: NDArray[np.bool_]) -> Integers:
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(chosen))[:SAMPLE_REVIEWS]
    return shuffled[reviews.sizes(shuffled).cumsum() <= SAMPLE_BYTES]
