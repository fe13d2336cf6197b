"""How well topics are found on test rows, beside keyword lists and beside the review's own label."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sentiq_classifier.scorer import NEGATIVE, POSITIVE, Scorer
from sentiq_trainer.shipped.topics.data import MIXED, Example

Keywords = dict[str, dict[str, list[str]]]  # by language, then by topic
KEYWORDS: Keywords = tomllib.loads(Path(__file__).with_name("keywords.toml").read_text(encoding="utf-8"))


class Answer(NamedTuple):
    truth: Example
    topics: dict[str, str]
    label: str  # of the whole text


class Figures(NamedTuple):
    mentions: int  # of the topics, according to the true labels
    f1: float | None  # micro-averaged
    keyword_f1: float | None
    sentiment: float | None  # the accuracy on topics that were rightly found
    own_label: float | None  # the same, if each of those topics is given the whole text's label


def answer(scorer: Scorer, examples: list[Example]) -> list[Answer]:
    scores = scorer.score([each.text for each in examples])
    assert scores.topics
    labels = [scores.labels[index] for index in scores.classes]
    return [Answer(*each) for each in zip(examples, scores.topics.to_dicts(), labels, strict=True)]


def measure(answers: list[Answer], topics: Sequence[str], keywords: Keywords = KEYWORDS) -> Figures:
    pairs = [(each, topic) for each in answers for topic in topics if topic not in each.truth.unknown]
    truth = [topic in each.truth.topics for each, topic in pairs]
    judged = [(each, topic) for each, topic in pairs if topic in each.topics]
    judged = [(each, topic) for each, topic in judged if each.truth.topics.get(topic, MIXED) != MIXED]
    has_keywords = all(topic in keywords.get(each.truth.language, {}) for each, topic in pairs)
    return Figures(
        sum(truth),
        _f1(truth, [topic in each.topics for each, topic in pairs]),
        _f1(truth, [_has_keyword(each.truth, topic, keywords) for each, topic in pairs]) if has_keywords else None,
        _share([each.topics[topic] == each.truth.topics[topic] for each, topic in judged]),
        _share([each.label == each.truth.topics[topic] for each, topic in judged]),
    )


def praises_and_faults(example: Example) -> bool:
    return {NEGATIVE, POSITIVE} <= set(example.topics.values())


def _has_keyword(example: Example, topic: str, keywords: Keywords) -> bool:
    words = "|".join(map(re.escape, keywords[example.language][topic]))
    return bool(re.search(f"(?<![a-zß-ÿ])({words})", example.text.lower() + " "))


def _f1(truth: list[bool], found: list[bool]) -> float | None:
    return (
        2 * sum(a and b for a, b in zip(truth, found, strict=True)) / (sum(truth) + sum(found)) if any(truth) else None
    )


def _share(right: list[bool]) -> float | None:
    return sum(right) / len(right) if right else None
