"""Records which texts a model was trained on, so that the trainer can tell them from held-out ones."""

import io
import logging
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sentiq_classifier.storage.folder import locate
from sentiq_classifier.storage.integrity import TRAINED_ON
from sentiq_db.errors import DataError
from sentiq_trainer.data.texts import Rows, TextStore

log = logging.getLogger(__name__)


def write_trained_on(folder: Path, keys: NDArray[np.uint64]) -> None:
    content = io.BytesIO()  # given a path, numpy does not say why a write failed
    short = np.sort(keys.astype(np.uint32))
    np.save(content, np.delete(short, np.flatnonzero(np.diff(short) == 0)))  # np.unique is far slower
    (folder / TRAINED_ON).write_bytes(content.getvalue())


def read_trained_on(*models: str | PathLike[str]) -> NDArray[np.uint32]:
    files = [file for model in models if (folder := locate(model)) for file in folder.rglob(TRAINED_ON)]
    return np.concatenate([np.empty(0, np.uint32), *map(np.load, files)])


def was_trained_on(keys: NDArray[np.uint64], *models: str | PathLike[str]) -> NDArray[np.bool_]:
    # On a shipped model's million hashes, np.isin takes half a second.
    known, short = np.sort(read_trained_on(*models)), keys.astype(np.uint32)
    seen: NDArray[np.bool_] = known.searchsorted(short, "right") > known.searchsorted(short)
    return seen


def leave_out_trained_on(rows: Rows, texts: TextStore, *models: str) -> Rows:
    """The rows that none of the models was trained on. A model is right too often on the others."""
    unseen = rows[~was_trained_on(texts.keys[rows], *models)]
    whose = "the model's" if len(set(models)) == 1 else "one of the models'"
    if len(rows) and not len(unseen):
        raise DataError(
            f"All {len(rows):,} rows were among {whose} training rows, so they cannot show how good a model is. "
            "Give reviews that were not used to train it, or the model that it started from."
        )
    if len(unseen) < len(rows):
        log.info(f"Left out {len(rows) - len(unseen):,} of {len(rows):,} rows that were among {whose} training rows.")
    return unseen
