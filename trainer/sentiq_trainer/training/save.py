"""Writes a trained model's files."""

from pathlib import Path

import numpy as np
from msgspec.structs import replace

from sentiq_classifier import load
from sentiq_classifier.scorer import Scores
from sentiq_classifier.storage.folder import read_config, write_config
from sentiq_trainer.data.texts import Rows, TextStore
from sentiq_trainer.data.trained_on import read_trained_on, write_trained_on
from sentiq_trainer.evaluation.metrics import drift_baseline
from sentiq_trainer.evaluation.scoring import score_rows
from sentiq_trainer.training.examples import Examples
from sentiq_trainer.training.fit import FittedModel


def save_model(fitted: FittedModel, examples: Examples, folder: Path) -> None:
    fitted.network.save(folder)
    write_config(folder, fitted.config)
    base = examples.base
    inherited = read_trained_on(base.folder) if base and base.knows(examples.corpus.labels) else np.empty(0, np.uint32)
    write_trained_on(folder, np.concatenate([examples.corpus.texts.keys[examples.split.train], inherited]))


def record_drift_baseline(folder: Path, device: str, texts: TextStore, rows: Rows) -> Scores:
    """Scores held-out rows with the model as users will load it, and stores a summary in its config."""
    scores = score_rows(load(folder, device), texts, rows)
    write_config(folder, replace(read_config(folder), baseline=drift_baseline(scores)))
    return scores
