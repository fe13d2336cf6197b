"""The slow half of the build: all that the small models take from the teacher, kept in the work folder."""

import logging
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray

from sentiq_classifier.models.encoder import Encoder
from sentiq_classifier.models.transformer import SPECIAL_WORDS
from sentiq_classifier.scorer import SENTIMENTS
from sentiq_trainer.shipped.data.examples import Dataset
from sentiq_trainer.shipped.teacher.fine_tune import label, train_teacher
from sentiq_trainer.shipped.teacher.vectors import subword_vectors
from sentiq_trainer.shipped.teacher.vocabulary import choose_subwords

log = logging.getLogger(__name__)


class Knowledge(NamedTuple):
    subwords: list[str]
    vectors: NDArray[np.int8]  # [subwords, dimensions]
    probabilities: NDArray[np.float16]  # [rows of the corpus, classes]

    def save(self, work: Path) -> None:
        np.save(work / "vectors.npy", self.vectors)
        np.save(work / "probabilities.npy", self.probabilities)
        (work / "subwords.json").write_bytes(msgspec.json.encode(self.subwords))

    @staticmethod
    def read(work: Path) -> "Knowledge | None":
        if not (work / "subwords.json").exists():
            return None
        subwords = msgspec.json.decode((work / "subwords.json").read_bytes())
        return Knowledge(subwords, np.load(work / "vectors.npy"), np.load(work / "probabilities.npy"))


def learn(dataset: Dataset, frequencies: dict[str, float], base: str, device: torch.device) -> Knowledge:
    corpus, teacher = dataset.corpus, train_teacher(dataset, base, device)
    log.info(f"The teacher labels {len(corpus.texts):,} rows.")
    probabilities = label(teacher, corpus.texts[np.arange(len(corpus.texts))], device)
    log.info("Choosing the subwords.")
    rows = dataset.training_rows(leave_out=True)
    reviews = corpus.texts[rows[rows < corpus.first_unlabelled]]
    spellings = choose_subwords(frequencies, reviews, teacher.tokenizer, partial(label, teacher, device=device))
    log.info(f"Making vectors for {len(spellings):,} subwords.")
    vectors = subword_vectors(spellings, Encoder(base, labels=SENTIMENTS), teacher, device)
    return Knowledge([*SPECIAL_WORDS, *spellings], vectors, probabilities.astype(np.float16))
