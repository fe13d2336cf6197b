"""Finds the labels that are most likely wrong.

A model repeats the labels that it was trained on, wrong ones too. So each row is judged by a model that was trained
on other rows.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from sentiq_classifier.errors import ModelError
from sentiq_db.errors import DataError
from sentiq_trainer.data.corpus import Corpus
from sentiq_trainer.data.split import Split
from sentiq_trainer.data.trained_on import was_trained_on
from sentiq_trainer.review.picks import Picks
from sentiq_trainer.settings import Settings
from sentiq_trainer.training.adaptation.sample import FOLDS
from sentiq_trainer.training.base import load_base
from sentiq_trainer.training.examples import REGRESSION_BYTES, Examples, prepare
from sentiq_trainer.training.fit import fit
from sentiq_trainer.training.processes import ProcessGroup

log = logging.getLogger(__name__)

MIN_TEXTS = 30
_GROUP_ROWS = 3_000  # more rows are judged in groups of this size, so that memory stays flat
_NONE = np.empty(0, np.int64)


def pick_wrong(corpus: Corpus, model: str, count: int) -> Picks:
    """Each pair of a text and a label is listed once. Rows that a person has checked in a sheet are not listed."""
    rows, keys = corpus.labelled, corpus.texts.keys
    if (distinct := len(np.unique(keys[rows]))) < MIN_TEXTS:
        raise DataError(
            f"Finding wrong labels needs at least {MIN_TEXTS} different labelled texts, but there are {distinct}. "
            "Check those by eye, or use --pick unsure to choose more rows to label."
        )
    logits = _held_out_logits(corpus, model)
    rows = rows[~np.isin(corpus.sources[rows], corpus.sheets)]
    pairs = np.stack([keys[rows], corpus.classes[rows].astype(np.uint64)], axis=1)
    rows = rows[np.sort(np.unique(pairs, axis=0, return_index=True)[1])]
    is_own = np.eye(len(corpus.labels), dtype=np.bool_)[corpus.classes[rows]]
    leads = logits[rows][is_own] - np.where(is_own, -np.inf, logits[rows]).max(axis=1)
    picked = rows[np.argsort(leads, kind="stable")[:count]]
    return Picks(picked, torch.from_numpy(logits[picked]).softmax(dim=1).numpy(), corpus.labels, len(rows))


def _held_out_logits(corpus: Corpus, model: str) -> NDArray[np.float32]:
    logits, settings = np.zeros((len(corpus.texts), len(corpus.labels)), np.float32), _settings(corpus, model)
    with _without_progress():
        examples = prepare(corpus, settings, split=Split(corpus.labelled, _NONE, _NONE))
        settings = settings if examples.base else replace(settings, arch="mlp")  # from nothing, it is much faster
        for split in tqdm(_splits(examples), "cross-validating", unit=" parts", leave=False, disable=None):
            part = replace(examples, split=split)
            fitted = fit(part, settings, ProcessGroup())
            bias = np.array(fitted.config.bias or 0, np.float32)
            logits[part.calibration_rows] = fitted.held_out_logits.numpy() / fitted.config.temperature + bias
    return logits


def _settings(corpus: Corpus, model: str) -> Settings:
    """Starts from `model` if training can, unless that model has learnt these very labels."""
    keys = corpus.texts.keys[corpus.labelled]
    try:
        arch = "transformer" if load_base(model, "mlp").transformer else "mlp"
    except ModelError:
        return Settings()
    learnt = was_trained_on(keys, model) & ~was_trained_on(keys, Settings().base_name)
    return Settings() if learnt.mean() > 0.01 else Settings(arch, base=model)


def _splits(examples: Examples) -> list[Split]:
    """Copies of a text stay together. From a base model, `fit` makes the folds itself."""
    rows, texts = examples.split.train, examples.corpus.texts
    count = FOLDS
    if examples.base:
        count = int(np.ceil(max(len(rows) / _GROUP_ROWS, texts.sizes[rows].sum() / REGRESSION_BYTES)))
    groups = np.unique(texts.keys[rows], return_inverse=True)[1] % count
    if examples.base:
        return [Split(rows[groups == group], _NONE, _NONE) for group in np.unique(groups)]
    return [Split(rows[groups != group], rows[groups == group], _NONE) for group in range(count)]


@contextmanager
def _without_progress() -> Iterator[None]:
    """Training's messages would suggest that a model is being made."""
    training = logging.getLogger("sentiq_trainer.training")
    training.setLevel(logging.WARNING)
    try:
        yield
    finally:
        training.setLevel(logging.NOTSET)
