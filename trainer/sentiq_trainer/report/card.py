"""The model card. It holds no review text, so it can travel with the model."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from sentiq_classifier.storage.folder import read_config, version
from sentiq_trainer.report.templates import TEMPLATES
from sentiq_trainer.training.result import TrainingResult

CARD = "README.md"


def write_card(folder: Path, result: TrainingResult, credits: Mapping[str, str] | None = None) -> None:
    """`credits` gives each data file's authors and terms."""
    corpus, train = result.examples.corpus, result.examples.split.train
    card = TEMPLATES.get_template("card.md").render(
        result=result,
        version=version(folder),
        config=read_config(folder),
        files=zip(corpus.names, np.bincount(corpus.sources[train], minlength=len(corpus.names)), strict=True),
        credits=credits or {},
        base=public_name(result.settings.base_name),
    )
    (folder / CARD).write_text(card, encoding="utf-8")


def public_name(model: str) -> str:
    """A model's name without the folders that it is in, which may name a user or a customer."""
    return Path(model).resolve().name if Path(model).exists() else model
