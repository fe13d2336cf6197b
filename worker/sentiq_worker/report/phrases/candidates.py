"""Turns the best n-grams into whole phrases: "for a ref" is no phrase, but "refund" is."""

from dataclasses import dataclass

import numpy as np

from sentiq_worker.report.phrases.lexicon import lexicon_for
from sentiq_worker.report.phrases.ranking import Ranker, common_ngrams, sorted_distinct
from sentiq_worker.report.phrases.sample import Sample
from sentiq_worker.report.phrases.tokens import is_unspaced
from sentiq_worker.report.statistics import Integers
from sentiq_worker.report.timeline import Timeline

SEEDS = 400  # of each length
MAX_WORDS = 8  # a script without spaces gets twice as many characters
MAX_CHARS = 80
GROWTH_SHARE = 0.7  # a phrase takes in the next word if this share of its uses have it


@dataclass
class Candidate:
    hashes: tuple[int, ...]
    text: str
    stems: frozenset[str]  # of its content words
    positions: Integers  # in negative reviews
    texts: Integers  # all of the sample's texts that use it
    users: set[int]  # the negative ones
    strength: float = 0.0
    clear: bool = False
    rise: float = 0.0
    since: int = 0

    @property
    def negative_share(self) -> float:
        return len(self.users) / len(self.texts)

    @property
    def is_specific(self) -> bool:
        """Two words say more than one: "customer service" is a better find than "customer"."""
        return len(self.hashes) > (2 if is_unspaced(self.text[0]) else 1)


def find_candidates(sample: Sample, timeline: Timeline | None) -> list[Candidate]:
    """The rising ones first, and then the strongest."""
    levels = list(common_ngrams(sample))
    ranker = Ranker(sample, timeline, levels)
    found: dict[tuple[int, ...], Candidate] = {}
    for level in levels:
        ranks = ranker.rank(len(level.positions), level.ids, level.texts)
        best = np.lexsort((-ranks.strength, -ranks.rise))[:SEEDS]
        for position in level.positions[best[(ranks.strength + ranks.rise)[best] > 0]].tolist():
            if candidate := _complete(sample, position, level.length):
                found.setdefault(candidate.hashes, candidate)
    if not (candidates := list(found.values())):
        return []
    ids = np.arange(len(candidates)).repeat([len(each.texts) for each in candidates])
    ranks = ranker.rank(len(candidates), ids, np.concatenate([each.texts for each in candidates]))
    for each, rank in zip(candidates, zip(*(column.tolist() for column in ranks), strict=True), strict=True):
        each.strength, each.clear, each.rise, each.since = rank
        each.strength *= 1.5 if each.is_specific else 1
    return sorted((each for each in candidates if each.strength or each.rise), key=lambda c: (-c.rise, -c.strength))


def _complete(sample: Sample, position: int, length: int) -> Candidate | None:
    positions, length = _grow(sample, sample.in_negative(sample.find(_hashes(sample, position, length))), length)
    words = sample.words(positions[0], length)
    lexicon = lexicon_for([word for at in positions[:4].tolist() for word in _surroundings(sample, at)])
    kept = lexicon.trim(words)
    words = words[kept]
    stems = lexicon.stems(words)
    if not stems or (len(words) == 1 and len(words[0]) == 1) or sum(map(len, words)) > MAX_CHARS:
        return None
    hashes = _hashes(sample, positions[0] + kept.start, len(words))
    everywhere = sample.find(hashes)
    positions, texts = sample.in_negative(everywhere), sorted_distinct(sample.tokens.texts[everywhere].astype(np.intp))
    users = set(texts[texts < sample.negatives].tolist())
    return Candidate(hashes, sample.usual_form(positions, len(words)), stems, positions, texts, users)


def _grow(sample: Sample, positions: Integers, length: int) -> tuple[Integers, int]:
    """Adds the words that nearly always stand next to a phrase."""
    tokens, needed = sample.tokens, max(GROWTH_SHARE * len(positions), 3)
    longest = MAX_WORDS * (2 if is_unspaced(sample.written(positions[0], 1)) else 1)
    for rightwards in (True, False):
        while length < longest:
            joined = positions[tokens.continues[positions + (length - 1 if rightwards else -1)]]
            neighbours = tokens.hashes[joined + (length if rightwards else -1)]
            # A word that most of them share is also their median.
            if len(joined) < needed or (same := neighbours == np.sort(neighbours)[len(joined) // 2]).sum() < needed:
                break
            positions, length = joined[same] - (not rightwards), length + 1
    return positions, length


def _surroundings(sample: Sample, position: int) -> list[str]:
    start, end = sample.tokens.texts.searchsorted(sample.tokens.texts[position] + np.arange(2, dtype=np.int32))
    first = max(int(start), position - 8)
    return sample.words(first, min(int(end), position + 8) - first)


def _hashes(sample: Sample, position: int, length: int) -> tuple[int, ...]:
    return tuple(sample.tokens.hashes[position : position + length].tolist())
