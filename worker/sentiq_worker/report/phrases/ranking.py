"""Ranks phrases by how well they set negative reviews apart, and tests whether they are rising."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sentiq_worker.report.phrases.sample import Sample
from sentiq_worker.report.phrases.tokens import MULTIPLIER
from sentiq_worker.report.statistics import LEAST_COMPLAINTS, Floats, Integers, discovery_z, find_rises, z_score
from sentiq_worker.report.timeline import NO_PERIOD, Timeline

MAX_NGRAM = 4  # longer phrases are grown from these
LEAST_FOR_RISE = 8  # a rarer phrase is not tested, which leaves more power for the others
FALSE_PHRASES = 0.05  # the share of the n-grams that pass which may do so by chance
LEAST_LIFT = 1.5  # how many times as common a complaint is in negative text as in positive text


class Ranks(NamedTuple):
    strength: Floats  # 0 for a phrase that is no complaint
    clear: NDArray[np.bool_]  # whether its strength is more than chance
    rise: Floats  # 0 for one that is not clearly rising
    since: Integers


class Ngrams(NamedTuple):
    """The n-grams of one length that enough negative reviews use."""

    length: int
    positions: Integers  # one for each n-gram
    ids: Integers  # ids and texts pair each n-gram with each text that uses it
    texts: Integers


def sorted_distinct(numbers: Integers) -> Integers:
    """np.unique, which hashes and is many times slower."""
    numbers = np.sort(numbers)
    return numbers[np.diff(numbers, prepend=-1) > 0]


def common_ngrams(sample: Sample) -> Iterator[Ngrams]:
    tokens, texts = sample.tokens, len(sample.texts)
    positions, hashes = np.arange(len(tokens.hashes)), tokens.hashes
    for length in range(1, MAX_NGRAM + 1):
        distinct, ids = np.unique(hashes, return_inverse=True)
        examples = np.empty(len(distinct), np.intp)
        examples[ids] = positions
        used, users = np.divmod(sorted_distinct(ids * texts + tokens.texts[positions]), texts)
        common = np.bincount(used[users < sample.negatives], minlength=len(distinct)) >= LEAST_COMPLAINTS
        kept = common[used]
        yield Ngrams(length, examples[common], (common.cumsum() - 1)[used[kept]], users[kept])
        longer = common[ids] & tokens.continues[positions + length - 1]
        positions = positions[longer]
        hashes = hashes[longer] * MULTIPLIER + tokens.hashes[positions + length]


class Ranker:
    """Its thresholds allow for how many n-grams had the chance to stand out."""

    def __init__(self, sample: Sample, timeline: Timeline | None, levels: list[Ngrams]) -> None:
        self.sample, self.timeline = sample, timeline
        # Negative reviews are longer, so per review every word is more common in them. Per token, it is not.
        self.size, self.other_size = sample.negative_tokens, len(sample.tokens.hashes) - sample.negative_tokens
        uses, other_uses = np.hstack([self._uses(len(each.positions), each.ids, each.texts) for each in levels])
        self.tested_for_rise = int((uses >= LEAST_FOR_RISE).sum())
        self.least_z = discovery_z(z_score(uses, self.size, other_uses, self.other_size), FALSE_PHRASES)

    def _uses(self, count: int, ids: Integers, texts: Integers) -> Integers:
        """[2, phrases]: how many negative reviews use each phrase, and how many positive ones."""
        return np.bincount(ids + count * (texts >= self.sample.negatives), minlength=2 * count).reshape(2, count)

    def rank(self, count: int, ids: Integers, texts: Integers) -> Ranks:
        """Ranks `count` phrases. `ids` and `texts` pair each phrase with each of the sample's texts that uses it."""
        sample, (uses, other_uses) = self.sample, self._uses(count, ids, texts)
        # Every phrase gets some made-up uses at the same rate on both sides, which shrinks the lift of a rare one.
        prior = 2 + uses / 50
        lift = (uses + prior) / (other_uses * self.size / max(self.other_size, 1) + prior)
        clear = z_score(uses, self.size, other_uses, self.other_size) >= self.least_z
        strength = np.sqrt(uses) * np.log(lift) ** 2 * ((lift >= LEAST_LIFT) & (uses >= LEAST_COMPLAINTS))
        rise, since = np.zeros(count), np.zeros(count, np.intp)
        if timeline := self.timeline:
            periods = timeline.periods[sample.reviews[texts]]
            tested = np.flatnonzero((uses >= LEAST_FOR_RISE) & (lift >= LEAST_LIFT))
            dated = (texts < sample.negatives) & (periods != NO_PERIOD) & np.isin(ids, tested)
            cells = tested.searchsorted(ids[dated]) * len(timeline) + periods[dated]
            counts = np.bincount(cells, minlength=len(tested) * len(timeline)).reshape(-1, len(timeline))
            totals = timeline.count(sample.reviews[: sample.negatives])
            rise[tested], since[tested] = find_rises(counts, totals, self.tested_for_rise)
        return Ranks(strength, clear | (rise > 0), rise, since)
