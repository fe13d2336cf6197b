"""The build of the topic model, from made-up sentences."""

import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

from sentiq_classifier import load
from sentiq_classifier.scorer import Topics
from sentiq_classifier.topics.finder import FusedTopicFinder
from sentiq_classifier.topics.folder import read_topic_model, read_vectors, write_topic_model
from sentiq_classifier.topics.vectors import SubwordVectors
from sentiq_trainer.shipped.topics import data
from sentiq_trainer.shipped.topics.build import build
from sentiq_trainer.shipped.topics.compress import compress
from sentiq_trainer.shipped.topics.data import MIXED, MODEL_LABELLED, Example
from sentiq_trainer.shipped.topics.measure import Answer, measure

NOUNS = {"food": ["soup", "pasta", "salad"], "service": ["waiter", "staff", "manager"]}
ADJECTIVES = {"positive": ["great", "lovely", "superb"], "negative": ["awful", "poor", "terrible"]}


def made_up(count, split, seed):
    rng = random.Random(seed)
    for _ in range(count):
        topic, sentiment = rng.choice([*NOUNS]), rng.choice([*ADJECTIVES])
        noun = rng.choice(NOUNS[topic])
        text = f"the {noun} was {rng.choice(ADJECTIVES[sentiment])}"
        yield Example(text, MODEL_LABELLED, "toy", "en", split, {topic: sentiment}, terms=((noun, sentiment),))


def test_a_built_model_is_saved_and_reads_words_that_it_never_saw(tmp_path):
    base = load().network
    model = build([*made_up(2560, "train", 0), *made_up(50, "dev", 1)], read_vectors(), base, "base", epochs=4)
    write_topic_model(tmp_path, model)
    finder = FusedTopicFinder(read_topic_model(base, tmp_path), {})
    answers = Topics(finder.names, finder(base.encode(["the waitress was horrible", "the soups were wonderful"])))
    assert answers.to_dicts() == [{"service": "negative"}, {"food": "positive"}]
    (tmp_path / "weights.safetensors").write_bytes((tmp_path / "weights.safetensors").read_bytes()[:-2] + b"ab")
    with pytest.raises(ValueError, match="checksum"):
        read_topic_model(base, tmp_path)


def test_compressed_vectors_keep_their_direction():
    rng = np.random.default_rng(0)
    common = rng.normal(0, 16, (400, 192))
    vectors = np.concatenate([common, common[rng.integers(400, size=600)] + rng.normal(0, 4, (600, 192))]).astype(
        np.int8
    )
    decoded = SubwordVectors.from_tensors(compress(vectors, anchor_count=400).to_tensors())[torch.arange(1000)]
    assert torch.cosine_similarity(decoded, torch.from_numpy(vectors[:, :112]).float()).min() > 0.9


def test_no_sentence_is_both_learnt_and_tested_and_unlabelled_topics_are_unknown(tmp_path, monkeypatch):
    monkeypatch.setattr(data, "SOURCES", [])
    (tmp_path / "aspects").mkdir()
    sets = {
        "acos": [("It 's cheap .", "train", "restaurant", "FOOD#PRICES", "positive")],
        "mabsa": [
            ("It's cheap.", "test", "restaurant", "food prices", "positive"),
            ("A dear phone", "train", "phone", "Price#Price", "negative"),
            ("Dear soup, kind and rude staff", "test", "restaurant", "food prices", "negative"),
            ("Dear soup, kind and rude staff", "test", "restaurant", "service general", "positive"),
            ("Dear soup, kind and rude staff", "test", "restaurant", "service general", "negative"),
        ],
    }
    for name, rows in sets.items():
        records = [
            dict(zip(("text", "split", "domain", "category", "polarity"), row, strict=True), term=None) for row in rows
        ]
        pq.write_table(pa.Table.from_pylist(records), tmp_path / "aspects" / f"en-aspects-{name}.parquet")
    (kept,) = [each for each in data.read_examples(tmp_path) if each.source in sets]
    assert (kept.split, kept.topics) == ("test", {"price": "negative", "service": MIXED})
    assert "food" in kept.unknown
    assert "atmosphere" not in kept.unknown


def test_the_figures_count_only_what_is_known():
    def answer(text, truth, found, unknown=()):
        return Answer(Example(text, "set", "toy", "en", "test", truth, frozenset(unknown)), found, "negative")

    answers = [
        answer("tasty, costly", {"food": "positive", "price": "negative"}, {"food": "positive"}),
        answer("hm", {}, {"food": "neutral", "price": "neutral"}, unknown=["price"]),
    ]
    assert measure(answers, ["food", "price"]) == (2, 0.5, 1.0, 1.0, 0.0)
