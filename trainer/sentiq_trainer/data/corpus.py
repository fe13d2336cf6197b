"""Reads files and tables into labelled rows."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sentiq_db.errors import DataError
from sentiq_trainer.data.input_file import InputFile, input_places, read_input
from sentiq_trainer.data.labels import (
    SHOWN_LABELS,
    LabelMapping,
    canonical,
    format_labels,
    is_missing,
    map_labels,
    ratings_for,
    sort_labels,
    star_name,
    star_values,
)
from sentiq_trainer.data.replacing import replacements
from sentiq_trainer.data.sheet import refuse_typing_mistakes
from sentiq_trainer.data.texts import Rows, TextStore
from sentiq_trainer.settings import ReadOptions

log = logging.getLogger(__name__)

UNLABELLED = -1


@dataclass(frozen=True)
class Corpus:
    """Arrays have a row for each text."""

    texts: TextStore
    labels: tuple[str, ...]
    classes: NDArray[np.int64]  # an index into labels, or UNLABELLED
    sources: NDArray[np.int64]  # an index into names
    names: tuple[str, ...]
    first_unlabelled: int  # the rows of unlabelled files come last, from this row on
    ids: TextStore = field(default_factory=TextStore)  # as `worker score` and `worker sync` would store them
    replaced: Rows = field(default_factory=lambda: np.empty(0, np.int64))  # by a later file; they have no label
    sheets: tuple[int, ...] = ()  # the sources that are sheets from `trainer review`

    @property
    def labelled(self) -> Rows:
        return np.flatnonzero(self.classes != UNLABELLED)

    def with_labels(self, labels: Sequence[str]) -> "Corpus":
        """The same rows with a model's classes. Rows of any other class lose their label."""
        known = {canonical(label): index for index, label in enumerate(labels)}
        known |= {star_name(value): index for index, value in enumerate(star_values(labels) or [])}
        classes = np.array([*(known.get(label, UNLABELLED) for label in self.labels), UNLABELLED])[self.classes]
        if others := [label for label in self.labels if label not in known]:
            if len(self.labels) - len(others) < min(len(self.labels), 2):
                raise DataError(
                    f"The data's classes ({format_labels(self.labels)}) are not the model's "
                    f"({', '.join(labels)}). Match them with --label-map DATA=MODEL,... or --ratings."
                )
            count = int((classes == UNLABELLED).sum() - (self.classes == UNLABELLED).sum())
            log.info(f"Left out {count:,} rows of classes that the model does not have: {format_labels(others)}.")
        return replace(self, labels=tuple(labels), classes=classes)


def read_corpus(
    paths: Sequence[Path],
    read_options: ReadOptions,
    unlabelled: Sequence[Path] = (),
    *,
    model_labels: Sequence[str] = (),
    table_has_labels: bool = True,
) -> Corpus:
    """Ratings follow `model_labels`. A label option that applies to no file is refused, since it would go unseen."""
    with_labels = input_places(paths, read_options) if table_has_labels else [*paths]
    without_labels = [*unlabelled] if table_has_labels else input_places(unlabelled, read_options)
    if not with_labels and read_options.label_options:
        raise DataError(f"{read_options.label_options[0]} has no effect: no file is read with labels. Leave it out.")
    texts, ids = TextStore(), TextStore()
    labelled = [read_input(path, read_options, True, texts, ids) for path in with_labels]
    inputs = labelled + [read_input(path, read_options, False, texts, ids) for path in without_labels]
    sources = np.repeat(np.arange(len(inputs)), [len(file.labels) for file in inputs])
    class_names = _class_names(labelled, read_options, model_labels)
    replaced = _replace_earlier(labelled, class_names, texts, sources)
    labels = sort_labels(set(class_names) - {""})
    sheets = tuple(source for source, file in enumerate(inputs) if file.offered is not None)
    if (with_labels and not labels) or not len(texts):
        raise DataError("No row has both a text and a class. Check the columns and the mapping named above.")
    indices, classes = {label: index for index, label in enumerate(labels)}, np.full(len(texts), UNLABELLED)
    classes[: len(class_names)] = [indices.get(name, UNLABELLED) for name in class_names]
    # These names go into the model's folder, so they hold no folder, host or user.
    names = tuple(path.name if path else str(read_options.table) for path in with_labels + without_labels)
    return Corpus(texts, tuple(labels), classes, sources, names, len(class_names), ids, replaced, sheets)


def _class_names(inputs: list[InputFile], read_options: ReadOptions, model_labels: Sequence[str]) -> list[str]:
    """The class of each review. An empty name means that the review is left out."""
    found = {label for file in inputs for label in file.counts}
    for key in read_options.label_map:
        if found and canonical(key) not in found:
            raise DataError(
                f"--label-map names {key!r}, but no row has that label. "
                f"The labels are {format_labels(sort_labels(found))}. Correct it, or remove it from --label-map."
            )
    mapped = {canonical(old): canonical(new) for old, new in read_options.label_map.items()}
    words = {mapped.get(label, label) for label in found if any(map(str.isalpha, label)) and not is_missing(label)}
    ratings = read_options.ratings or ratings_for(model_labels or words - {""})
    mappings = [_map_and_log(file, replace(read_options, ratings=ratings)) for file in inputs]
    if (read_options.top_rating or read_options.ratings not in (None, "binary")) and not any(
        mapping.rated for mapping in mappings
    ):
        option = "--top-rating" if read_options.top_rating else "--ratings"
        raise DataError(
            f"{option} has no effect: no label is read as a rating. "
            "Name the ratings' column with --label-column, or leave it out."
        )
    known = {*map(canonical, model_labels), *mapped.values()}
    for file, mapping in zip(inputs, mappings, strict=True):
        if file.offered is not None:
            refuse_typing_mistakes(file.name, filter(None, mapping.classes.values()), known | file.offered)
        known.update(mapping.classes.values())
    return [mapping.classes[label] for file, mapping in zip(inputs, mappings, strict=True) for label in file.labels]


def _replace_earlier(
    inputs: list[InputFile], class_names: list[str], texts: TextStore, sources: NDArray[np.int64]
) -> Rows:
    """Clears the class of each row whose review is also in a later file, and returns those rows."""
    if len(inputs) < 2:
        return np.empty(0, np.int64)
    judged = [not is_missing(label, file.holds_ratings) for file in inputs for label in file.labels]
    ids = np.concatenate([np.array(file.id_keys, np.uint64) for file in inputs])
    pairs = list(replacements(np.flatnonzero(judged), texts.keys, ids, sources))
    outcomes = Counter((int(sources[later]), class_names[row] != class_names[later]) for row, later in pairs)
    for source, file in enumerate(inputs):
        if outcomes[source, True] or outcomes[source, False]:
            log.info(
                f"{file.name} replaced {outcomes[source, True]:,} earlier labels, "
                f"and agrees with {outcomes[source, False]:,}."
            )
    for row, _ in pairs:
        class_names[row] = ""
    return np.array([row for row, _ in pairs], np.int64)


def _map_and_log(file: InputFile, read_options: ReadOptions) -> LabelMapping:
    source, counts = f"{file.name}, column {file.label_column!r}", file.counts
    if len(counts) > max(counts.total() / 3, SHOWN_LABELS) and not file.holds_ratings:
        raise DataError(
            f"{source}: {len(counts):,} different values are too many for a set of classes. "
            "Name the column that holds the labels with --label-column."
        )
    mapping = map_labels(counts, file.holds_ratings, read_options, source)
    log.info(f"{source}:" if counts else f"{source}: no labelled reviews")
    for label in sort_labels(counts)[:SHOWN_LABELS]:
        log.info(f"  {label} -> {mapping.classes[label] or 'left out'}: {counts[label]:,} rows")
    if len(counts) > SHOWN_LABELS:
        log.info(f"  and {len(counts) - SHOWN_LABELS:,} more")
    return mapping
