"""Reads files into labelled rows."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sentiq_db.errors import DataError
from sentiq_trainer.inputs import Input, read_input
from sentiq_trainer.labels import SHOWN_LABELS, Naming, canonical, listed, name_classes, order
from sentiq_trainer.settings import Reading
from sentiq_trainer.texts import Rows, Texts

log = logging.getLogger(__name__)

UNLABELLED = -1


@dataclass(frozen=True)
class Corpus:
    """Arrays have a row for each text."""

    texts: Texts
    labels: tuple[str, ...]
    classes: NDArray[np.int64]  # an index into labels, or UNLABELLED
    sources: NDArray[np.int64]  # an index into names
    names: tuple[str, ...]
    first_unlabelled: int  # the rows of files that came without labels stand last

    @property
    def labelled(self) -> Rows:
        return np.flatnonzero(self.classes != UNLABELLED)

    def seen_as(self, labels: Sequence[str]) -> "Corpus":
        """With a model's classes. Rows of any other class lose their label."""
        known = {canonical(label): index for index, label in enumerate(labels)}
        classes = np.array([*(known.get(label, UNLABELLED) for label in self.labels), UNLABELLED])[self.classes]
        if others := [label for label in self.labels if label not in known]:
            if len(self.labels) - len(others) < min(len(self.labels), 2):
                raise DataError(
                    f"The data's classes ({listed(self.labels)}) are not the model's "
                    f"({', '.join(labels)}). Match them with --label-map DATA=MODEL,... or --ratings."
                )
            count = int((classes == UNLABELLED).sum() - (self.classes == UNLABELLED).sum())
            log.info(f"Left out {count:,} rows of classes that the model lacks: {listed(others)}.")
        return replace(self, labels=tuple(labels), classes=classes)


def read_corpus(paths: Sequence[Path], reading: Reading, unlabelled: Sequence[Path] = ()) -> Corpus:
    """Refuses a label option that applies to none of the files: it is a mistake, and the result would not show it."""
    if not paths and reading.label_options:
        raise DataError(f"{reading.label_options[0]} has no effect: no file is read with labels. Leave it out.")
    texts = Texts()
    labelled = [read_input(path, reading, True, texts) for path in paths]
    inputs = labelled + [read_input(path, reading, False, texts) for path in unlabelled]
    class_names = _class_names(labelled, reading)
    labels = order(set(class_names) - {""})
    if (paths and not labels) or not len(texts):
        raise DataError("No row has both a text and a class. Check the columns and the mapping named above.")
    indices, classes = {label: index for index, label in enumerate(labels)}, np.full(len(texts), UNLABELLED)
    classes[: len(class_names)] = [indices.get(name, UNLABELLED) for name in class_names]
    sources = np.repeat(np.arange(len(inputs)), [len(file.labels) for file in inputs])
    names = tuple(path.name for path in (*paths, *unlabelled))
    return Corpus(texts, tuple(labels), classes, sources, names, len(class_names))


def _class_names(inputs: list[Input], reading: Reading) -> list[str]:
    """For each review. An empty name leaves it out."""
    found = {label for file in inputs for label in file.counts}
    for key in reading.label_map:
        if found and canonical(key) not in found:
            raise DataError(
                f"--label-map names {key!r}, but no row has that label. The labels are {listed(order(found))}. "
                "Correct it, or leave its pair out."
            )
    namings = [_name_and_show(file, reading) for file in inputs]
    if (reading.top_rating or reading.ratings != "binary") and not any(naming.rated for naming in namings):
        raise DataError(
            f"{'--top-rating' if reading.top_rating else '--ratings'} has no effect: no label is read as a rating. "
            "Name the ratings' column with --label-column, or leave it out."
        )
    return [naming.classes[label] for file, naming in zip(inputs, namings, strict=True) for label in file.labels]


def _name_and_show(file: Input, reading: Reading) -> Naming:
    source, counts = f"{file.name}, column {file.label_column!r}", file.counts
    if len(counts) > max(counts.total() / 3, SHOWN_LABELS) and not file.holds_ratings:
        raise DataError(f"{source}: {len(counts):,} different values are no set of classes. Use --label-column.")
    naming = name_classes(counts, file.holds_ratings, reading, source)
    log.info(f"{source}:" if counts else f"{source}: no labelled reviews")
    for label in order(counts)[:SHOWN_LABELS]:
        log.info(f"  {label} -> {naming.classes[label] or 'left out'}: {counts[label]:,} rows")
    if len(counts) > SHOWN_LABELS:
        log.info(f"  and {len(counts) - SHOWN_LABELS:,} more")
    return naming
