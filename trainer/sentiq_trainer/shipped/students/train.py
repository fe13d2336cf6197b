"""Trains the shipped Transformer, and the MLP inside it, on the teacher's answers and the true labels."""

import re
import unicodedata
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from sentiq_classifier.config import MlpConfig, TransformerConfig
from sentiq_classifier.models.mlp import Mlp
from sentiq_classifier.models.network import Encoded
from sentiq_classifier.models.transformer import UNKNOWN, Passage, Transformer
from sentiq_classifier.text.ngrams import ngram_keys
from sentiq_classifier.text.subwords import SubwordTokenizer
from sentiq_classifier.text.tokenizer import Tokens
from sentiq_trainer.data.corpus import UNLABELLED
from sentiq_trainer.data.texts import Rows
from sentiq_trainer.shipped.data.examples import Dataset, class_weights, make_examples, one_hot
from sentiq_trainer.shipped.data.sources import PHRASES, SOURCES
from sentiq_trainer.shipped.students import projection
from sentiq_trainer.shipped.teacher.knowledge import Knowledge
from sentiq_trainer.shipped.teacher.vectors import nearest_subwords
from sentiq_trainer.training.examples import Examples
from sentiq_trainer.training.loop import TrainingLoop
from sentiq_trainer.training.processes import ProcessGroup
from sentiq_trainer.training.recipe import Recipe, warm_up_then_decay
from sentiq_trainer.training.recipes.mlp import scale_gradient
from sentiq_trainer.training.recipes.ngram_counts import NgramCounts, count_ngrams, frequent_ngrams
from sentiq_trainer.training.recipes.transformer import assign_folds, set_evidence

MLP = MlpConfig(ngrams=720_000, hidden=4)  # with three classes, a row is eight numbers
TRANSFORMER = TransformerConfig(layers=1, heads=4, feed_forward=128, evidence=MLP)
BATCH_SIZE = 1024
MLP_EPOCHS, MLP_RATE, TABLE_RATE, TABLE_EPSILON = 4, 5e-3, 0.08, 1e-4
TRANSFORMER_EPOCHS, TRANSFORMER_RATE = 4, 5e-3

# The share of a labelled row's target that is its true label. The rest is the teacher's answer.
TRUE_LABEL_SHARE, FILM_LABEL_SHARE = 0.2, 0.5  # the teacher reads only part of a long film review
FRAGMENT_WEIGHT, PHRASE_WEIGHT, LONG_REVIEW_WEIGHT, NOT_ENGLISH_WEIGHT = 0.6, 3.0, 2.0, 1.5
MLP_FILM_WEIGHT, TRANSFORMER_FILM_WEIGHT = 5.0, 2.0

WORD_DROPOUT, MISSPELT_SHARE = 0.05, 0.08
EVIDENCE_DROPOUT = 0.35  # the share of texts that the Transformer reads as if it had never seen their language
SWAPPED_SHARE = 0.3  # of those texts' subwords are swapped for one of like meaning, in any language


def train_students(dataset: Dataset, knowledge: Knowledge, rows: Rows, processes: ProcessGroup) -> Transformer:
    examples = student_examples(dataset, knowledge, rows, TRANSFORMER_FILM_WEIGHT)
    model, counts = init_students(dataset, knowledge, examples)
    assert model.mlp
    train_mlp(model.mlp, counts, knowledge, student_examples(dataset, knowledge, rows, MLP_FILM_WEIGHT), processes)
    train_transformer(model, counts, knowledge, examples, processes)
    return model


def student_examples(dataset: Dataset, knowledge: Knowledge, rows: Rows, film_weight: float) -> Examples:
    corpus, is_phrase = dataset.corpus, dataset.of_sources(PHRASES)
    is_film = dataset.of_sources("imdb-train", "imdb-unsup") & dataset.is_whole
    share = np.select([is_phrase, is_film], [1, FILM_LABEL_SHARE], TRUE_LABEL_SHARE) * (corpus.classes != UNLABELLED)
    targets = share[:, None] * one_hot(corpus) + (1 - share[:, None]) * knowledge.probabilities
    # A long review holds more to learn from than a short one.
    length = np.clip(np.sqrt(corpus.texts.sizes / 300), 1, LONG_REVIEW_WEIGHT)
    weights = class_weights(corpus) * np.select(
        [is_phrase, is_film, dataset.is_whole], [PHRASE_WEIGHT, film_weight * length, length], FRAGMENT_WEIGHT
    )
    weights[dataset.of_sources(*(source.name for source in SOURCES if source.language != "en"))] *= NOT_ENGLISH_WEIGHT
    return make_examples(corpus, rows, targets.astype(np.float32), weights.astype(np.float32))


def init_students(dataset: Dataset, knowledge: Knowledge, examples: Examples) -> tuple[Transformer, NgramCounts]:
    """The untrained Transformer, and the n-gram counts that it and its MLP learn from."""
    torch.manual_seed(0)
    tokenizer, train = SubwordTokenizer(knowledge.subwords), examples.split.train
    whole = replace(examples, split=examples.split._replace(train=train[dataset.is_whole[train]]))
    # Every subword has a row, which is its id. Frequent pairs and triples fill the rest of the table.
    tokens = tokenizer.tokens.astype(np.uint64)
    singles = ngram_keys(Tokens(tokens, np.arange(len(tokens) + 1)))[:, 0]
    frequent = frequent_ngrams(whole, tokenizer, MLP.ngrams)
    keys = np.concatenate([singles[1:], frequent[~np.isin(frequent, singles)]])[: MLP.ngrams]  # <unk> gets no key
    model = Transformer(TRANSFORMER, tokenizer, knowledge.subwords, keys, 3)
    assert model.mlp
    return model, count_ngrams(whole, tokenizer, model.mlp.vocabulary, assign_folds(whole)[dataset.reviews])


def train_mlp(
    model: Mlp, counts: NgramCounts, knowledge: Knowledge, examples: Examples, processes: ProcessGroup
) -> None:
    assert isinstance(model.tokenizer, SubwordTokenizer)
    learner = projection.ProjectedMlp(MLP, model.tokenizer, model.vocabulary.keys, knowledge.vectors)
    with torch.no_grad():
        learner.ngram_table[1:, 0] = torch.from_numpy(_scales(counts)[1:]).square()
        learner.hidden_bias.fill_(0.1)
    table = learner.to(processes.device).ngram_table
    table.register_hook(partial(scale_gradient, table.detach()[:, :1].clone()))
    groups = [
        # With a large epsilon, Adam is plain gradient descent for rare n-grams, and damps only the frequent ones.
        {"params": [table], "lr": TABLE_RATE, "eps": TABLE_EPSILON, "betas": (0.0, 0.999)},
        {"params": [value for value in learner.parameters() if value is not table], "lr": MLP_RATE},
    ]
    recipe = Recipe(
        learner,
        MLP,
        torch.optim.Adam(groups, fused=True),
        MLP_EPOCHS,
        BATCH_SIZE,
        lambda rows, random: learner.encode(_misspell(examples.corpus.texts[rows], random)),
        examples.targets,
        warm_up_then_decay,
    )
    TrainingLoop(recipe, examples, processes, seed=0).fit()
    learner.cpu().fold_into(model)


def _scales(counts: NgramCounts) -> NDArray[np.float32]:
    """Each n-gram's input value. Being rare among neutral reviews earns nothing: some sources have no such class."""
    negative, neutral, positive = counts.log_ratios(counts.reviews.sum(axis=0)).T
    strength = np.abs(positive - negative) + np.maximum(neutral, 0)
    return np.asarray((strength + 0.05) * counts.presence_ratio**4, np.float32)


def train_transformer(
    model: Transformer, counts: NgramCounts, knowledge: Knowledge, examples: Examples, processes: ProcessGroup
) -> None:
    tables, first_rows = set_evidence(model, counts)
    # One more table, in which training has met no n-gram.
    tables, empty = np.concatenate([tables, np.zeros_like(model.ngram_evidence)]), np.int32(len(tables))
    neighbours = nearest_subwords(knowledge.vectors, processes.device)

    def encode(rows: Rows, random: np.random.Generator) -> Encoded[Passage]:
        unseen = random.random(len(rows)) < EVIDENCE_DROPOUT
        texts = _misspell(examples.corpus.texts[rows], random)
        encoded = model.encode(texts, (tables, np.where(unseen, empty, first_rows[rows])))
        ids, draws = encoded.inputs.ids, random.random(len(encoded.inputs.ids), np.float32)
        swapped = np.flatnonzero(np.repeat(unseen, encoded.tokens) & (draws < SWAPPED_SHARE) & (ids != UNKNOWN))
        ids[swapped] = neighbours[ids[swapped], random.integers(neighbours.shape[1], size=len(swapped))]
        ids[draws > 1 - WORD_DROPOUT] = UNKNOWN
        return encoded

    mlp, learner = model.mlp, projection.Projection(knowledge.vectors, TRANSFORMER.width, projection.COMMON)
    assert mlp
    mlp.requires_grad_(False)
    model.set_submodule("embedding", learner)
    trained = [value for value in model.to(processes.device).parameters() if value.requires_grad]
    optimizer = torch.optim.AdamW(trained, TRANSFORMER_RATE, weight_decay=0.03, fused=True)
    recipe = Recipe(
        model,
        TRANSFORMER,
        optimizer,
        TRANSFORMER_EPOCHS,
        BATCH_SIZE,
        encode,
        examples.targets,
        warm_up_then_decay,
        clip=1,
    )
    TrainingLoop(recipe, examples, processes, seed=0).fit()
    model.cpu().embedding = nn.Embedding.from_pretrained(learner.table())


def _misspell(texts: list[str], random: np.random.Generator) -> list[str]:
    """Damages the apostrophes of a few texts and drops their accents, as keyboards and exports do."""
    for row in np.flatnonzero(random.random(len(texts)) < MISSPELT_SHARE):
        text = re.sub("['’]", str(random.choice(["", "", " ", "?", '"', ";", " '"])), texts[row])
        texts[row] = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text)))
    return texts
