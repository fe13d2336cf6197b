"""The build of the shipped models, from made-up reviews and a tiny encoder."""

import random

import numpy as np
import pyarrow as pa
import pytest
import torch
from msgspec.structs import replace

from sentiq_classifier import load
from sentiq_classifier.scorer import SENTIMENTS
from sentiq_trainer.shipped.build import build
from sentiq_trainer.shipped.data.examples import build_dataset
from sentiq_trainer.shipped.data.phrases import generate_phrases
from sentiq_trainer.shipped.data.sources import LEFT_OUT, NAMES, SOURCES
from sentiq_trainer.shipped.students import train as students
from sentiq_trainer.shipped.teacher import vectors
from sentiq_trainer.shipped.teacher.knowledge import learn
from tests import toy

WORDS = toy.BAD, toy.PLAIN, toy.GOOD


def made_up(count, seed):
    rng = random.Random(seed)
    labels = [rng.randrange(3) for _ in range(count)]
    return [f"{toy.review(rng, WORDS[label])}. {toy.review(rng, WORDS[label])}" for label in labels], labels


@pytest.fixture(scope="module")
def dataset():
    texts, labels = made_up(1500, seed=0)
    return build_dataset(pa.table({"text": texts, "label": labels, "source": np.arange(1500) % len(SOURCES)}))


def test_nothing_of_a_left_out_source_is_trained_on(dataset):
    left_out = {NAMES.index(source.name) for source in LEFT_OUT}
    assert len(left_out) >= 10
    assert len({source.language for source in LEFT_OUT}) >= 6
    sources, rows = dataset.corpus.sources, dataset.training_rows(leave_out=True)
    assert set(sources[dataset.reviews[rows]]) == set(sources) - left_out
    assert set(sources[dataset.calibration_rows()]) == left_out


def test_the_phrases_are_repeatable_and_fully_expanded():
    texts, labels = generate_phrases()
    assert (texts, labels) == generate_phrases()
    assert [text for text in texts if not text.strip() or set("{|}") & set(text)] == []


def test_the_build_gives_two_models_that_have_learnt(dataset, tiny_base, tmp_path, monkeypatch):
    for name in ("MEANING", "OPINION", "FORM"):
        monkeypatch.setattr(vectors, name, 8)
    mlp = replace(students.MLP, ngrams=20_000)
    settings = {"MLP": mlp, "TRANSFORMER": replace(students.TRANSFORMER, evidence=mlp), "BATCH_SIZE": 64}
    for name, value in (settings | {"TRUE_LABEL_SHARE": 1, "MLP_EPOCHS": 2, "TRANSFORMER_EPOCHS": 2}).items():
        monkeypatch.setattr(students, name, value)
    cpu = torch.device("cpu")
    knowledge = learn(dataset, {word: 0.01 for words in WORDS for word in words}, str(tiny_base), cpu)
    build(dataset, knowledge, cpu, tmp_path / "left-out", tmp_path / "out")
    texts, labels = made_up(200, seed=1)
    for name in ("mlp", "transformer"):
        scorer = load(tmp_path / "out" / name)
        assert scorer.labels == SENTIMENTS
        assert (scorer.score(texts).classes == labels).mean() > 0.8
