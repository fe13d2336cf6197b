"""The texts that the topic model learns from and is tested on, with what is known of their topics.

- The public aspect sets have people's labels.
- model_labelled.parquet holds a language model's labels for parts of public reviews. It names each part by its source,
  row and span, and holds no text. guide.md is the instruction that the language model followed.
- written.tsv holds sentences that a language model wrote and labelled, for languages and topics that the others lack.
- Reviews of films and books count as having no topic.
"""

import csv
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.parquet as pq

from sentiq_classifier.scorer import NEGATIVE, NEUTRAL, POSITIVE
from sentiq_trainer.shipped.data.sources import SOURCES

TOPICS = (
    *("food", "service", "price", "atmosphere", "delivery", "quality", "cleanliness"),
    *("room", "location", "reliability", "usability", "ads", "billing", "account"),
)
OWN_SOURCES = MODEL_LABELLED, WRITTEN, OFF_TOPIC, CONTRAST = "model-labelled", "written", "off-topic", "contrast"
LEFT_OUT = ("phone", "airlines")  # domains that are only tested on
MIXED = "mixed"  # both praised and faulted, so there is no one right sentiment

_HERE = Path(__file__).parent
_DOMAINS = tomllib.loads((_HERE / "categories.toml").read_text(encoding="utf-8"))
_SAME_DOMAIN = {"hotels": "hotel", "amazon_ff": "food"}
_OFF_TOPIC_REVIEWS = 2_500  # from each source, at most
_SIGNS = {"-": NEGATIVE, "=": NEUTRAL, "+": POSITIVE}


class Example(NamedTuple):
    text: str
    source: str  # an aspect set, or one of OWN_SOURCES
    domain: str
    language: str
    split: str  # "train", "dev" or "test"
    topics: dict[str, str]  # each topic that the text speaks of, with its sentiment
    unknown: frozenset[str] = frozenset()  # topics that it may or may not speak of
    terms: tuple[tuple[str, str], ...] = ()  # words of the text that name anything it judges, with their sentiments
    categories: tuple[tuple[str, str], ...] = ()  # the source's own, with their sentiments


def read_examples(data: Path) -> list[Example]:
    """The sets share sentences, and split them differently. A text stays only in the last split that holds it.

    A test text that an aspect set trains on is dropped. The default model saw it, and we train on its translations.
    """
    aspects = [each for path in sorted(data.glob("aspects/*.parquet")) for each in _read_aspects(path)]
    seen = {key(each.text) for each in aspects if each.split != "test"}
    others = [each._replace(split="test") if each.domain in LEFT_OUT else each for each in _read_model_labelled(data)]
    examples = [*aspects, *others, *_read_written(), *_read_off_topic(data)]
    keyed = [(key(each.text), each) for each in examples if each.split == "test" or each.domain not in LEFT_OUT]
    last = {text: split for split in ("train", "dev", "test") for text, each in keyed if each.split == split}
    kept = {text: each for text, each in reversed(keyed) if last[text] == each.split}
    return [each for text, each in kept.items() if each.split != "test" or text not in seen]


def key(text: str) -> str:
    """The same for the copies of a sentence that different sets tokenised differently."""
    return re.sub(r"\W", "", text.lower())


def _read_aspects(path: Path) -> Iterator[Example]:
    language, _, source = path.stem.split("-")
    by_text: dict[str, list[dict[str, Any]]] = {}
    for row in pq.read_table(path).to_pylist():
        by_text.setdefault(row["text"], []).append(row)
    for text, rows in by_text.items():
        # MAMS splits its categories and its terms differently. The categories' split decides.
        categorised = [row for row in rows if row["category"]]
        split = max((row["split"] for row in categorised or rows), key=("train", "dev", "test").index)
        domain = rows[0].get("domain") or source
        domain = _SAME_DOMAIN.get(domain, domain)
        categories = tuple((row["category"].lower(), row["polarity"]) for row in categorised)
        terms = tuple({(row["term"], row["polarity"]): None for row in rows if row["term"]})
        topics, unknown = _map_categories(categories, _DOMAINS[domain]) if categories else ({}, frozenset(TOPICS))
        yield Example(text, source, domain, language, split, topics, unknown, terms, categories)


def _map_categories(
    categories: tuple[tuple[str, str], ...], rules: dict[str, Any]
) -> tuple[dict[str, str], frozenset[str]]:
    topics, unsure = (find_topics(categories, rules.get(kind, {})) for kind in ("topics", "unsure"))
    return topics, frozenset(rules["unlabelled"]) | (unsure.keys() - topics.keys())


def find_topics(categories: tuple[tuple[str, str], ...], patterns: dict[str, str]) -> dict[str, str]:
    """The topics whose pattern matches a category, each with the one sentiment of those categories, or MIXED."""
    topics = {}
    for topic, pattern in patterns.items():
        if found := {sentiment for category, sentiment in categories if re.fullmatch(pattern, category)}:
            opinions = (found - {NEUTRAL}) or found
            topics[topic] = min(opinions) if len(opinions) == 1 and "conflict" not in opinions else MIXED
    return topics


def _read_model_labelled(data: Path) -> Iterator[Example]:
    rows = pq.read_table(_HERE / "model_labelled.parquet").to_pylist()
    for source in SOURCES:
        if own := [row for row in rows if row["source"] == source.name]:
            reviews = pq.read_table(data / f"{source.file}.parquet")["text"].to_pylist()
            for row in own:
                text = reviews[row["row"]][row["start"] : row["end"]]
                yield Example(text, MODEL_LABELLED, source.kind, source.language, row["split"], _parse(row["topics"]))


def _read_written() -> Iterator[Example]:
    with (_HERE / "written.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            yield Example(row["text"], WRITTEN, WRITTEN, row["language"], "train", _parse(row["topics"]))


def _read_off_topic(data: Path) -> Iterator[Example]:
    for source in SOURCES:
        if source.kind in ("movies", "books") and source.name not in ("sst5", "imdb-unsup"):
            reviews = pq.read_table(data / f"{source.file}.parquet")["text"].to_pylist()
            for text in reviews[:: len(reviews) // _OFF_TOPIC_REVIEWS + 1]:
                yield Example(text[:1000], OFF_TOPIC, source.kind, source.language, "train", {}, frozenset(["price"]))


def _parse(labels: str) -> dict[str, str]:
    """Such as "service+ price-"."""
    return {label[:-1]: _SIGNS[label[-1]] for label in labels.split()}
